KERNELS: dict[str, dict[str, int]]
