"""Integer terms, the evaluator that both sides use, and the solver."""
