MARGIN_PIXELS: int
KERNELS: dict[str, dict[str, int]]
