"""The double's `cupy.linalg` always raises, as CuPy's does in the one state that the engine asks for."""

from contextlib import nullcontext


def errstate(*, linalg):
    assert linalg == "raise"
    return nullcontext()
