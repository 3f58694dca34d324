"""Rules about what a template does only for some input, or keeps from its reader."""
