LOOPS: dict[str, dict[str, tuple[int, int]]]  # by dtype and name: the address and the last argument
