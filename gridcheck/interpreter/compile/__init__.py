"""Turns IR into Python closures, each of which does one node's work for all lanes."""
