UNIT: int
STANDARD: dict[str, dict[str, int]]  # by dtype, then by law
INTEGERS: int
PERMUTATION: int
GAMMA: int
POISSON: int
DISTINCT: int
CATEGORICAL: dict[str, tuple[int, int]]
REQUIRE: int
