JOIN: int
