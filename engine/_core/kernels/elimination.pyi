VECTOR_BYTES: int
SOLVE: dict[str, dict[str, int]]  # by dtype, then by the form of the matrices
