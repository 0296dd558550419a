"""CPU kernels and elementwise loops. Plans name them by address; kernel.pxd is their contract."""
