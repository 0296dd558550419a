BATCH: int
SUPPRESS: int
MATCH: int
MATCH_ANCHORS: dict[str, int]
