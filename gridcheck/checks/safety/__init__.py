"""The rules that run a launch: stray and unset reads, races and barriers."""
