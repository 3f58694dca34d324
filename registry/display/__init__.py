"""Versions as pages show them. Nothing here writes or renders."""
