"""The elementwise loops that plans may name: ours, and those of NumPy's that are safe without the GIL."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from engine._core.kernels import activations, casts, comparisons, special
from engine._core.kernels import loops as native
from engine._ops.dtypes import FLOAT16, FLOAT32, FLOAT64, DType


class Loop(NamedTuple):
    address: int
    extra: int
    cost: float  # nanoseconds per element, roughly
    copies: bool = False


CPU_FEATURES: dict[str, bool] = __cpu_features__

# The allow-list, by rough cost in float32. A listed loop never allocates, fails or takes the GIL.
_NUMPY_COSTS = {
    0.1: "add subtract multiply negative absolute square sign maximum minimum fmax fmin floor ceil trunc rint "
    "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not "
    "isnan isinf isfinite signbit bitwise_and bitwise_or bitwise_xor invert left_shift right_shift",
    0.25: "divide reciprocal sqrt",
    0.6: "exp log tanh",
    2.0: "exp2 expm1 log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh arcsinh arccosh arctanh cbrt copysign",
    6.0: "power arctan2 hypot floor_divide remainder fmod logaddexp gcd lcm",
}
_OWN_COSTS = {"divide": 0.25, "truncated_divide": 2.0, "power": 4.0, "erf": 1.5, "erfinv": 2.0, "gammaln": 2.0}
_OWN_COSTS |= {"decay": 0.2, "sigmoid": 0.2, "softrelu": 0.2, "elu": 0.2, "gelu": 0.3, "gelu_slope": 0.3}
_OWN_COSTS |= {"remainder": 0.5} | dict.fromkeys(("gamma", "digamma", "trigamma"), 30.0)
_COSTS = {name: cost for cost, names in _NUMPY_COSTS.items() for name in names.split()}
if CPU_FEATURES.get("AVX512_SKX"):  # NumPy has vector forms of these only there, ten times quicker
    _VECTORISED = (
        "exp log tanh exp2 expm1 log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh arcsinh arccosh arctanh "
        "cbrt power arctan2"
    )
    _FLOAT_COSTS = dict.fromkeys(_VECTORISED.split(), 0.35)
else:
    _FLOAT_COSTS = {}

# What the loops found so far do, by address and last argument: (name, the inputs' dtype, a cast's target).
MEANINGS: dict[tuple[int, int], tuple[str, DType, DType | None]] = {}


@cache
def cast_loop(source: DType, target: DType) -> Loop:
    if source is target:
        return find_loop("copy", source)._replace(copies=True)
    address = casts.CASTS[source.name][target.name]
    MEANINGS.setdefault((address, 0), ("cast", source, target))
    return Loop(address, 0, 1.0 if FLOAT16 in (source, target) else 0.1)


@cache
def find_loop(name: str, dtype: DType) -> Loop:
    """The loop of this name whose inputs have this dtype."""
    loop = _search(name, dtype)
    MEANINGS.setdefault((loop.address, loop.extra), (name, dtype, None))
    return loop


def _search(name: str, dtype: DType) -> Loop:
    vector_cost = _FLOAT_COSTS.get(name, 0) * {FLOAT32: 1, FLOAT64: 3}.get(dtype, 0)
    for module in (native, casts, comparisons, activations, special):
        if own := module.LOOPS.get(dtype.name, {}).get(name):
            address, extra = own
            return Loop(address, extra, vector_cost or _OWN_COSTS.get(name, 0.1))
    # NumPy's integer power takes the GIL on a negative exponent; ours was found above.
    if name in _COSTS:
        ufunc = getattr(np, name)
        # The first match is the tuned one.
        for position, signature in enumerate(ufunc.types):
            if all(np.dtype(code) == dtype for code in signature[: ufunc.nin]):
                cost = vector_cost or _COSTS[name] * (2 if dtype is FLOAT64 else 1)
                return Loop(*native.of_ufunc(ufunc, position), cost)
    raise TypeError(f"{name} is not defined for {dtype}")
