"""Models of the C, C++ and Foundation libraries."""
