KERNELS: dict[str, int]
STRIP_LENGTH: int
