"""Rows to drafts. A render process runs this, so it imports neither numpy nor a tokenizer."""
