LOOPS: dict[str, dict[str, tuple[int, int]]]
