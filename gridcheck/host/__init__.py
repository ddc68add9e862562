"""Evaluates host code down to the Metal API and records each launch."""
