CONVOLVE: int
STAGES: dict[str, int]
FILTER_STRIP_BYTES: int
