KERNELS: dict[str, dict[str, int]]
MODES: dict[str, int]
