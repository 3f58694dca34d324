"""Conversations that are made from a template's own source, to trigger each of its behaviours.

A render process runs all of this, so it loads no tokenizer.
"""
