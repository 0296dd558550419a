CHANNELS: int
LOCATE: dict[str, int]
