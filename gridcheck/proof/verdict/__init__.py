"""What all rules share: the launch under judgement, witnesses and outcomes."""
