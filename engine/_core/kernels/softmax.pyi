KERNELS: dict[str, dict[str, int]]  # by dtype, then by operation
GRADIENTS: dict[str, dict[str, int]]
