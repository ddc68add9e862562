"""One module per command. These parse arguments and nothing else."""
