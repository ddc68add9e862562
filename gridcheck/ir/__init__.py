"""A small typed tree that both host and kernel code are lowered to."""
