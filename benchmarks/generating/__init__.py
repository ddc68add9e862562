"""Host and kernel pairs from a grammar, and the truth about each."""
