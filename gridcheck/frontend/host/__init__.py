"""Parses host code on demand, as one program."""
