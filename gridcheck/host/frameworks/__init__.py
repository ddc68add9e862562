"""Models of Python, and of the frameworks through which it launches kernels."""
