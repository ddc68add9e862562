"""Runs the shipped kernels, launched as their own dispatch code launches them, against a float32 reference."""
