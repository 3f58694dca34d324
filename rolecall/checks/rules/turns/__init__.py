"""Rules about how turns open and end."""
