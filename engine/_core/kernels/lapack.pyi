CALL_EACH: int
KINDS: dict[str, int]
FAILURES: dict[str | None, int]
