"""Rules about what Metal and the integer types allow."""
