"""Rules about stop IDs and stop strings."""
