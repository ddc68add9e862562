"""What a function launches for given values, over a sweep, or for each layer of a model file."""
