"""Proves that Metal launches cover their output, or finds an input that breaks them."""
