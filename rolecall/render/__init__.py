"""Rendering: Jinja as transformers runs it, with the origin of every character."""
