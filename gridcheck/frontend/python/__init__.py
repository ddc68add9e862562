"""Lowers Python host code to the IR. The code is parsed, and never imported or run."""
