CHANNELS: int
ALIGN: dict[str, tuple[int, int]]
SAMPLES: int
TAP_BYTES: int
