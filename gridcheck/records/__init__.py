"""What the evaluators hand on: launches and footprints."""
