from typing import Any

import numpy as np

SORT: int
KERNELS: dict[str, dict[str, int]]  # by dtype, then by operation

def quicksort(dtype: np.dtype[Any]) -> int: ...
