"""Reading what a model wrote: reply formats, the parser, and rollouts."""
