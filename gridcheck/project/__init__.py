"""The checked tree: its sources, configuration and profiles."""
