"""Parses host and Metal sources with libclang and lowers them to the IR."""
