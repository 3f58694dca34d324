"""Rules about reading back what the model writes."""
