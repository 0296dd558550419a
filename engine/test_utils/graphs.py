"""Checking a Symbol's results and gradients.

A `location` holds the arguments' values, as NumPy arrays or NDArrays: a dict by name, or a list in the order of
`list_arguments`. `aux_states` and expected results are given in the same way.
"""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from engine import ndarray as nd
from engine._ops.dtypes import FLOAT16, FLOAT32, FLOAT64, DType
from engine._ops.errors import require_dense
from engine._runtime.context import Context, usable
from engine.test_utils.comparing import Tolerance, assert_almost_equal

__all__ = [
    "check_numeric_gradient",
    "check_speed",
    "check_symbolic_backward",
    "check_symbolic_forward",
    "default_numeric_eps",
    "numeric_grad",
    "simple_forward",
]


def default_numeric_eps() -> dict[DType, float]:
    """The step of a finite difference, for each dtype."""
    return {FLOAT16: 2**-6, FLOAT32: 2**-9, FLOAT64: 2**-14}


def _by_name(values: Any, names: list[str]) -> dict[str, Any]:
    return dict(values) if isinstance(values, dict) else dict(zip(names, values, strict=False))


def _arrays(values: Any, names: list[str], ctx: Context, dtype: Any) -> dict[str, nd.NDArray]:
    """Copies as NDArrays. An NDArray keeps its dtype, and so does anything if `dtype` is "asnumpy"."""
    given = _by_name(() if values is None else values, names)
    if set(given) != set(names):
        raise ValueError(f"expected values for {names}, but got them for {list(given)}")
    keeps = isinstance(dtype, str) and dtype == "asnumpy"
    return {k: nd.array(x, ctx, x.dtype if keeps or isinstance(x, nd.NDArray) else dtype) for k, x in given.items()}


def _bound(sym: Any, location: Any, aux_states: Any, ctx: Context | None, dtype: Any, grad_req: Any = "null") -> Any:
    """An executor whose gradients start as random numbers, which shows up a request that is not honoured."""
    ctx, names = usable(ctx), sym.list_arguments()
    arguments = _arrays(location, names, ctx, dtype)
    requests = dict.fromkeys(names, "null") | _requests(grad_req, names)
    gradients = {k: nd.array(np.random.standard_normal(x.shape), ctx, x.dtype) for k, x in arguments.items()}
    gradients = {name: x for name, x in gradients.items() if requests[name] != "null"}
    states = _arrays(aux_states, sym.list_auxiliary_states(), ctx, dtype)
    return sym.bind(ctx, args=arguments, args_grad=gradients or None, grad_req=requests, aux_states=states)


def _requests(grad_req: Any, names: list[str]) -> dict[str, str]:
    return dict.fromkeys(names, grad_req) if isinstance(grad_req, str) else _by_name(grad_req, names)


def _backward(executor: Any, heads: Any) -> dict[str, Any]:
    """Each gradient that was asked for, and what its array held before."""
    gradients = {name: x for name, x in executor.grad_dict.items() if x is not None}
    before = {name: x.asnumpy() for name, x in gradients.items()}
    executor.backward([nd.array(x, y.context, y.dtype) for x, y in zip(heads, executor.outputs, strict=True)] or None)
    return {name: (x, before[name]) for name, x in gradients.items()}


def simple_forward(sym: Any, ctx: Context | None = None, is_train: bool = False, **inputs: Any) -> Any:
    """The result as a NumPy array, or a list of several."""
    results = [y.asnumpy() for y in _bound(sym, inputs, None, ctx, None).forward(is_train=is_train)]
    return results[0] if len(results) == 1 else results


def check_symbolic_forward(
    sym: Any,
    location: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    ctx: Context | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> list[nd.NDArray]:
    """Raise AssertionError unless the results are as expected, and return them."""
    results = _bound(sym, location, aux_states, ctx, dtype).forward(is_train=False)
    actual = _by_name(results, sym.list_outputs())
    for name, wanted in _by_name(expected, sym.list_outputs()).items():
        assert_almost_equal(wanted, actual[name], rtol, atol, (f"expected {name}", name), equal_nan)
    return results


def check_symbolic_backward(
    sym: Any,
    location: Any,
    out_grads: Any,
    expected: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Any = None,
    grad_req: Any = "write",
    ctx: Context | None = None,
    grad_stypes: Any = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> dict[str, nd.NDArray]:
    """Raise AssertionError unless the gradients, given those of the results, are as expected; and return them."""
    names = sym.list_arguments()
    for stype in _by_name(grad_stypes or (), names).values():
        require_dense(stype)
    executor, requests = _bound(sym, location, aux_states, ctx, dtype, grad_req), _requests(grad_req, names)
    results = executor.forward(is_train=True)
    heads = _by_name(
        () if out_grads is None else [out_grads] if hasattr(out_grads, "shape") else out_grads, sym.list_outputs()
    )
    gradients = _backward(
        executor, [heads.get(name, np.ones(y.shape)) for name, y in zip(sym.list_outputs(), results, strict=True)]
    )
    for name, wanted in _by_name(expected, names).items():
        if name in gradients:
            gradient, before = gradients[name]
            actual = gradient.asnumpy() - before if requests[name] == "add" else gradient
            assert_almost_equal(wanted, actual, rtol, atol, (f"expected {name}", name), equal_nan)
    return {name: gradient for name, (gradient, _) in gradients.items()}


def check_numeric_gradient(
    sym: Any,
    location: Any,
    aux_states: Any = None,
    numeric_eps: float | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    grad_nodes: Any = None,
    use_forward_train: bool = True,
    ctx: Context | None = None,
    grad_stype_dict: dict[str, str] | None = None,
    dtype: Any = np.float32,
) -> None:
    """Raise AssertionError unless the gradients of a random mix of the results agree with central differences.

    `grad_nodes` names the arguments to check, or maps them to "write", "add" or "null".
    """
    for stype in (grad_stype_dict or {}).values():
        require_dense(stype)
    names = sym.list_arguments() if grad_nodes is None else grad_nodes
    requests = names if isinstance(names, dict) else dict.fromkeys(names, "write")
    executor = _bound(sym, location, aux_states, ctx, dtype, requests)
    states = {name: x.copy() for name, x in executor.aux_dict.items()}
    weights = [np.random.uniform(0.1, 1.1, y.shape) for y in executor.forward(is_train=True)]
    gradients = _backward(executor, weights)

    checked = [name for name in gradients if np.dtype(executor.arg_dict[name].dtype).kind == "f"]
    for name, slopes in _differences(executor, checked, states, weights, numeric_eps, use_forward_train).items():
        gradient, before = gradients[name]
        actual = gradient.asnumpy() - before if requests[name] == "add" else gradient
        assert_almost_equal(slopes, actual, rtol, atol, (f"numeric {name}", name))


def _differences(
    executor: Any, names: list[str], states: dict[str, Any], weights: list[Any], eps: float | None, is_train: bool
) -> dict[str, Any]:
    """The slopes of the weighted sum of the first results, for each element of these arguments."""

    def mixed(argument: nd.NDArray, values: Any) -> float:
        argument[...] = values
        for name, state in states.items():
            executor.aux_dict[name][...] = state
        return sum((y.asnumpy() * w).sum() for y, w in zip(executor.forward(is_train), weights, strict=False))

    slopes = {}
    for name in names:
        argument = executor.arg_dict[name]
        values = argument.asnumpy()
        step, slopes[name] = eps or default_numeric_eps()[values.dtype], np.empty_like(values)
        for place in np.ndindex(values.shape):
            above, below = values.copy(), values.copy()
            above[place] += step / 2
            below[place] -= step / 2
            slopes[name][place] = (mixed(argument, above) - mixed(argument, below)) / float(above[place] - below[place])
        argument[...] = values
    return slopes


def numeric_grad(
    executor: Any,
    location: dict[str, Any],
    aux_states: dict[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: Any = np.float32,
) -> dict[str, Any]:
    """Central differences of the sum of the first result, as a NumPy array for each argument in `location`."""
    for name, values in location.items():
        executor.arg_dict[name][...] = values
    slopes = _differences(executor, list(location), aux_states or {}, [np.float64(1)], eps, use_forward_train)
    return {name: values.astype(dtype) for name, values in slopes.items()}


def check_speed(
    sym: Any,
    location: dict[str, Any] | None = None,
    ctx: Context | None = None,
    N: int = 20,
    grad_req: Any = None,
    typ: str = "whole",
    **shapes: Any,
) -> float:
    """The mean seconds of `N` passes, "forward" or "whole", over `location` or random arguments of these shapes."""
    if typ not in ("whole", "forward"):
        raise ValueError(f"typ must be 'whole' or 'forward', not {typ!r}")
    shapes |= {name: x.shape for name, x in (location or {}).items()}
    executor = sym.simple_bind(usable(ctx), grad_req or "write", **shapes)
    for name, array in executor.arg_dict.items():
        array[...] = (location or {}).get(name, np.random.standard_normal(array.shape))
    for count in (1, N):  # the first pass makes the plans
        began = time.perf_counter()
        for _ in range(count):
            results = executor.forward(typ == "whole")
            if typ == "whole":
                executor.backward(results)
        nd.waitall()
    return (time.perf_counter() - began) / N
