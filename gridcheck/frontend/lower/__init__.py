"""Lowers clang's syntax tree to the IR."""
