"""Joins a launch to the kernels that it can name."""
