"""Rows to drafts. A render process runs this, so it imports no numpy and loads no tokenizer."""
