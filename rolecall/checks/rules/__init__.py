"""One module per rule. Its docstring says what and why, and has a bad and a good example."""
