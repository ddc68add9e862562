"""Rules about the grid against the output."""
