KERNELS: dict[str, int]  # by the results' dtype
