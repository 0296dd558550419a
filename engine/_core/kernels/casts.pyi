CASTS: dict[str, dict[str, int]]  # by source and target
COPY_LOOPS: frozenset[int]
LOOPS: dict[str, dict[str, tuple[int, int]]]  # by dtype and name: the address and the last argument
