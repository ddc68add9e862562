"""Runs kernels on the CPU, compiled as C++."""
