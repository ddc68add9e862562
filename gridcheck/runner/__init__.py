"""Runs concrete launches."""
