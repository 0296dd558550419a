COLUMNS: int
KERNELS: dict[str, dict[str, int]]  # by dtype, then by operation
