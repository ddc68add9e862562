"""Runs one call of a host function on given values and arrays, and judges what its kernels leave."""
