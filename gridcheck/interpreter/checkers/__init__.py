"""Observers that watch a run from outside, and say what is wrong with it."""
