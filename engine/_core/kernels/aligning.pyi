CHANNELS: int
ALIGN: dict[str, tuple[int, int]]
SAMPLES: int
