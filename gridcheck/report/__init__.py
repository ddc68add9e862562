"""Report models and their output formats."""
