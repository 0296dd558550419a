LOOPS: dict[str, tuple[int, int]]  # the address and the last argument
