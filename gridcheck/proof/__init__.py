"""Decides, for all inputs, what a launch writes."""
