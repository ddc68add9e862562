"""Parses with libclang, and reads its syntax tree."""
