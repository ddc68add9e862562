"""Runs the launches that the proof reasons about, on the inputs of a model."""
