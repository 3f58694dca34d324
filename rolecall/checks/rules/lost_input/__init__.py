"""Rules about input that does not reach the model as it was given."""
