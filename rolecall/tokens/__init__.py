"""Tokenizers: loading, the control set, encoding and decoding."""
