MODES: tuple[str, ...]
INDEX_TYPES: tuple[str, ...]
SHARE: int
RESOLVE: int
GATHER: dict[int, int]  # by the size of a cell, or 0 for any
ASSIGN: dict[int, int]
ADD: dict[str, int]  # by dtype
