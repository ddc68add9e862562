"""Runs the shipped kernels against a reference, on a GPU or on the CPU."""
