KERNELS: dict[str, dict[str, int]]
PAD: int
