LINE_BYTES: int
PANEL_BYTES: int
PANEL_DEPTH: int
STAGE_BITS: int
MOST_STAGES: int
OPERATIONS: dict[str, int]
OPERANDS: dict[str, int]
