"""Keeps answers between runs, each for as long as what it looked at is unchanged."""
