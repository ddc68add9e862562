"""Runs the analysis over a project: tasks, workers and the cache."""
