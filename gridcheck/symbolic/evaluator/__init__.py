"""The symbolic evaluator that both sides extend, one layer in each module."""
