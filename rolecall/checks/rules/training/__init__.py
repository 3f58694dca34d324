"""Rules about loss masks."""
