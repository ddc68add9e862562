"""Which findings the user sees, and which fail the run."""
