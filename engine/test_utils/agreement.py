"""Checking that two ways to compute something agree."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from engine import autograd
from engine import ndarray as nd
from engine._ops.calls import as_tuple
from engine._ops.errors import require_dense
from engine.test_utils.comparing import Tolerance, assert_almost_equal, compare_ndarray_tuple

__all__ = ["check_consistency", "check_gluon_hybridize_consistency", "compare_optimizer", "same_symbol_structure"]


def check_consistency(
    sym: Any,
    ctx_list: Sequence[dict[str, Any]],
    scale: float = 1.0,
    grad_req: Any = "write",
    arg_params: dict[str, Any] | None = None,
    aux_params: dict[str, Any] | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    raise_on_err: bool = True,
    ground_truth: dict[str, Any] | None = None,
    equal_nan: bool = False,
    use_uniform: bool = False,
    rand_type: Any = np.float64,
) -> dict[str, Any]:
    """Raise AssertionError, or else warn, unless results and gradients agree across contexts and dtypes.

    Each dict in `ctx_list` holds arguments of `simple_bind`, for the one symbol or for its own. Arguments that
    `arg_params` lacks are random numbers of `rand_type`, and states are 0. Each result is its own gradient. The
    reference, which is returned by name, is `ground_truth`, or else what the executor with the widest dtype gives.
    """
    symbols = list(sym) if isinstance(sym, (list, tuple)) else [sym] * len(ctx_list)
    if not len(symbols) == len(ctx_list) > 1:
        raise ValueError(f"expected two or more bindings and as many symbols, not {len(ctx_list)} and {len(symbols)}")
    executors = [each.simple_bind(grad_req=grad_req, **how) for each, how in zip(symbols, ctx_list, strict=True)]

    def sample(shape: Any) -> Any:
        values = np.random.uniform(-0.92, 0.92, shape) if use_uniform else np.random.standard_normal(shape)
        return np.asarray(values * scale).astype(rand_type)

    start = {name: sample(x.shape) for name, x in executors[0].arg_dict.items()} | (arg_params or {})
    start |= dict.fromkeys(executors[0].aux_dict, 0) | (aux_params or {})
    widest = max(executors, key=lambda executor: np.dtype(executor.outputs[0].dtype).itemsize)
    names = symbols[0].list_outputs()
    for is_train in (False, True)[: 1 + (grad_req != "null")]:
        found = {}
        for executor in executors:
            for name, array in (executor.arg_dict | executor.aux_dict).items():
                array[...] = start[name]
            found[executor] = dict(zip(names, executor.forward(is_train), strict=True))
            if is_train:
                executor.backward(executor.outputs)
                found[executor] |= {name: x for name, x in executor.grad_dict.items() if x is not None}
        reference = found[widest] if ground_truth is None else ground_truth
        for position, arrays in enumerate(found.values()):
            for name, array in arrays.items():
                try:
                    labels = f"{name} of binding {position}", "reference"
                    assert_almost_equal(array, reference[name], rtol, atol, labels, equal_nan)
                except AssertionError as error:
                    if raise_on_err:
                        raise
                    warnings.warn(str(error), stacklevel=2)
    return reference


def check_gluon_hybridize_consistency(
    net_builder: Callable[[], Any],
    data_l: Sequence[Any],
    numpy_func: Callable[..., Any] | None = None,
    test_grad: bool = True,
    rtol: Tolerance = 1e-4,
    atol: Tolerance = 1e-4,
) -> None:
    """Raise AssertionError unless a new block gives the same hybridized and not, and what `numpy_func` gives."""
    net, runs = net_builder(), []
    net.initialize()
    for hybridized in (False, True):
        net.hybridize(hybridized)
        inputs = [x.copy() for x in data_l]
        for x in inputs if test_grad else ():
            x.attach_grad()
        with autograd.record() if test_grad else autograd.pause():
            results = as_tuple(net(*inputs))
        if test_grad:
            autograd.backward(results)
        runs.append((results, [x.grad for x in inputs]))
    compare_ndarray_tuple(runs[0], runs[1], rtol, atol)
    if numpy_func is not None:
        compare_ndarray_tuple(runs[0][0], as_tuple(numpy_func(*[x.asnumpy() for x in data_l])), rtol, atol)


def compare_optimizer(
    opt1: Any,
    opt2: Any,
    shape: Any,
    dtype: Any,
    w_stype: str = "default",
    g_stype: str = "default",
    rtol: Tolerance = 1e-4,
    atol: Tolerance = 1e-5,
    compare_states: bool = True,
    ntensors: int = 1,
) -> None:
    """Raise AssertionError unless one update of random weights gives the same with both optimizers.

    Given a list of `ntensors` shapes, the second optimizer updates them in one call, and the first one by one.
    """
    require_dense(w_stype)
    require_dense(g_stype)
    together = isinstance(shape, list)
    shapes = shape if together else [shape]
    if len(shapes) != ntensors:
        raise ValueError(f"ntensors is {ntensors}, so shape must be a list of as many shapes, not {shape}")
    start, gradient = [[nd.array(np.random.uniform(size=each), dtype=dtype) for each in shapes] for _ in range(2)]
    outcomes = []
    for optimizer, at_once in ((opt1, False), (opt2, together)):
        weights, gradients = [x.copy() for x in start], [x.copy() for x in gradient]
        states = [optimizer.create_state_multi_precision(*pair) for pair in enumerate(weights)]
        columns = list(range(ntensors)), weights, gradients, states
        for arguments in [columns] if at_once else zip(*columns, strict=True):
            optimizer.update_multi_precision(*arguments)
        outcomes.append((weights, states if compare_states else None))
    compare_ndarray_tuple(outcomes[0], outcomes[1], rtol, atol)


def same_symbol_structure(sym1: Any, sym2: Any) -> bool:
    """Whether two graphs have the same operators in the same order."""
    return [node.op for node in sym1._graph.nodes] == [node.op for node in sym2._graph.nodes]
