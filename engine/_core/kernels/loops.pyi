import numpy as np

LOOPS: dict[str, dict[str, tuple[int, int]]]  # by dtype and name: the address and the last argument

def of_ufunc(ufunc: np.ufunc, position: int) -> tuple[int, int]: ...
