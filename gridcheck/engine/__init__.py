"""Finds the launches of a tree and has each one judged."""
