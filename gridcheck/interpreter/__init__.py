"""Runs a kernel's IR on real values, with one numpy lane for each thread. It shares nothing with the proof."""
