LOCATE: dict[str, int]
