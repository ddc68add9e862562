"""Which kernels a name can mean."""
