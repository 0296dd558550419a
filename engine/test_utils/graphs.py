"""Checking a Symbol's results and gradients.

A `location` holds the arguments' values, as NumPy arrays or NDArrays: a dict by name, or a list in the order of
`list_arguments`. `aux_states` and expected results are given in the same way.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from engine import ndarray as nd
from engine._arrays.base import require_dense
from engine._ops.dtypes import FLOAT16, FLOAT32, FLOAT64, DType
from engine._runtime.context import Context, usable
from engine.test_utils.comparing import Tolerance, assert_almost_equal

__all__ = [
    "check_numeric_gradient",
    "check_symbolic_backward",
    "check_symbolic_forward",
    "default_numeric_eps",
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
    heads = _by_name([np.ones(y.shape) for y in results] if out_grads is None else out_grads, sym.list_outputs())
    gradients = _backward(executor, [heads[name] for name in sym.list_outputs()])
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

    def mixed(argument: nd.NDArray, values: Any) -> float:
        argument[:] = values
        for name, state in states.items():
            executor.aux_dict[name][:] = state
        results = executor.forward(is_train=use_forward_train)
        return sum((y.asnumpy() * w).sum() for y, w in zip(results, weights, strict=True))

    for name, (gradient, before) in gradients.items():
        argument = executor.arg_dict[name]
        values = argument.asnumpy()
        if values.dtype.kind != "f":
            continue
        step, slopes = numeric_eps or default_numeric_eps()[values.dtype], np.empty_like(values)
        for place in np.ndindex(values.shape):
            above, below = values.copy(), values.copy()
            above[place] += step / 2
            below[place] -= step / 2
            slopes[place] = (mixed(argument, above) - mixed(argument, below)) / float(above[place] - below[place])
        argument[:] = values
        actual = gradient.asnumpy() - before if requests[name] == "add" else gradient
        assert_almost_equal(slopes, actual, rtol, atol, (f"numeric {name}", name))
