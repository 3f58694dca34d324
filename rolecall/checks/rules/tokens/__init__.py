"""Rules about the tokens that a template's own text becomes."""
