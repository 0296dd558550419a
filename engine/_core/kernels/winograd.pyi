CONVOLVE: int
JOBS: dict[str, int]
FILTER_STRIP_BYTES: int
FEW_CHUNK: int
FEW_TILES: int
