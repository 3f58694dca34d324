"""Rules about other Jinja engines."""
