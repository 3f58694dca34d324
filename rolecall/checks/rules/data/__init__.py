"""Rules about failures, and about how tools and values are written."""
