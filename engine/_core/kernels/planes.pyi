KERNELS: dict[str, int]
FORMS: dict[str, int]
