COUNT: dict[str, int]  # by the values' dtype
