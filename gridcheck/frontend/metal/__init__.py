"""Makes Metal source parse as C++, and lists and instantiates its kernels."""
