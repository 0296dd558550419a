SIDE: int
BLOCK: int
KERNELS: dict[int, int]  # by item size
