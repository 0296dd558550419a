"""Any function of NumPy's, on our arrays.

A function whose results' shapes follow from its arguments' shapes runs as a task, and the call returns at once. Those
shapes are learnt by running it on zeros, once for each combination of arguments. Any other call waits for its inputs,
and so does one that returns a plain number. No gradient passes through either kind.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from numbers import Number
from typing import Any

import numpy as np

from engine._arrays import making
from engine._core.handles import Array, Spec
from engine._ops.autodiff.nodes import node_of
from engine._ops.autodiff.recorder import refuse_in_place
from engine._ops.dtypes import DTYPES
from engine._ops.errors import OperatorTypeError, OperatorValueError
from engine._runtime.errors import MXNetError, lacking
from engine._runtime.frontend import abi
from engine._runtime.host import run_on_host
from engine._runtime.scopes import capturing, recording
from engine.numpy.multiarray import ndarray

Function = Callable[..., Any]

_FIXED_SHAPE = """argpartition choose convolve corrcoef correlate cov cross cumprod digitize gradient i0 interp isclose
isin lexsort median nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian nanmin nanpercentile nanquantile
nanstd nanvar packbits pad partition ptp real searchsorted select sinc trapezoid unpackbits unwrap vander"""
_FIXED_SHAPE_FUNCTIONS = {getattr(np, name) for name in _FIXED_SHAPE.split()}
_FIXED_SHAPE_FUNCTIONS |= {np.linalg.cond, np.linalg.matrix_rank, np.linalg.pinv, np.linalg.qr, np.linalg.svd}
# These change their first argument.
_IN_PLACE_FUNCTIONS = {np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask}
_PLAIN = (Number, np.generic, str, type, np.dtype, type(None))


def fixed_shape(function: Function) -> Function:
    """Declare that the shapes and dtypes of a function's results do not depend on its arrays' elements."""
    _FIXED_SHAPE_FUNCTIONS.add(function)
    return function


def leaves(tree: Any) -> Iterator[Any]:
    """What nested lists and tuples hold."""
    if isinstance(tree, (list, tuple)):
        for branch in tree:
            yield from leaves(branch)
    else:
        yield tree


def _mapped(function: Function, tree: Any) -> Any:
    if isinstance(tree, list):
        return [_mapped(function, branch) for branch in tree]
    if isinstance(tree, tuple):
        return getattr(tree, "_make", tuple)([_mapped(function, branch) for branch in tree])
    return function(tree)


class _Call:
    """A function and its arguments, with a Spec for each array. Calls that must give the same shapes are equal."""

    def __init__(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.function, self._names = function, tuple(kwargs)
        self._values = _mapped(lambda x: x._spec if isinstance(x, Array) else x, (args, tuple(kwargs.values())))

    def on(self, memories: Any) -> Any:
        """Run with these NumPy arrays in place of ours."""
        remaining = iter(memories)
        args, values = _mapped(lambda x: next(remaining) if isinstance(x, Spec) else x, self._values)
        with np.errstate(all="ignore"):
            return self.function(*args, **dict(zip(self._names, values, strict=True)))

    def specs(self) -> list[Spec]:
        return [x for x in leaves(self._values) if isinstance(x, Spec)]

    def _key(self) -> tuple[Any, ...]:
        # The text of the plain values tells 1 from 1.0, and a list from a tuple.
        plain = repr(_mapped(lambda x: ... if isinstance(x, Spec) else x, self._values))
        return self.function, self._names, plain, *self.specs()

    def __hash__(self) -> int:
        return hash(self._key())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Call) and self._key() == other._key()


def _fits(result: Any) -> bool:
    return isinstance(result, np.ndarray) and result.dtype in DTYPES


def _read_only(values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """A write to what only stands for an array would be lost, so it has to raise."""
    values.flags.writeable = False
    return values


@lru_cache(maxsize=256)
def _forecast(call: _Call) -> Any:
    """The results with a Spec in place of each, or None if they are not all arrays or zeros do not suit the call."""
    specs = call.specs()
    try:
        results = call.on([_read_only(np.zeros(spec.shape, spec.kind.dtype)) for spec in specs])
    except (ValueError, TypeError, IndexError, ArithmeticError):
        return None
    if not all(map(_fits, leaves(results))):
        return None
    return _mapped(lambda y: making.spec_of(ndarray, y.shape, y.dtype, specs[0].kind.context), results)


def _fill(call: _Call, inputs: int, *memories: Any) -> None:
    for result, memory in zip(leaves(call.on(memories[:inputs])), memories[inputs:], strict=True):
        if result.shape != memory.shape:
            raise ValueError(f"the result has shape {result.shape}, where other values gave {memory.shape}")
        np.copyto(memory, result, casting="safe")


def refuse_lost_gradient(name: str, inputs: Any, results: Any) -> None:
    """Raise if a gradient should flow from the results, which are arrays, Specs or numbers, to one of the inputs."""
    if recording.get() and any(map(node_of, inputs)):
        for result in leaves(results):
            dtype = result.kind.dtype if isinstance(result, Spec) else getattr(result, "dtype", None)
            if isinstance(result, (float, complex)) or (isinstance(dtype, np.dtype) and dtype.kind in "fc"):
                raise MXNetError(
                    f"{name} runs in NumPy, so it has no gradient, but it was called while recording on an array that "
                    "needs one; detach() that array, or call it under autograd.pause()"
                )


def _snapshot(array: Any) -> np.ndarray[Any, Any]:
    return _read_only(array.asnumpy())


def _store(name: str, target: Any, result: Any) -> Any:
    if np.shape(result) != target.shape:
        raise OperatorValueError(f"{name}: the result has shape {np.shape(result)}, but out has {target.shape}")
    dtype = result.dtype if hasattr(result, "dtype") else np.result_type(result)
    if not np.can_cast(dtype, target.dtype, "same_kind"):
        raise OperatorTypeError(f"{name}: the result is {dtype}, but out is {np.dtype(target.dtype)}")
    target[...] = result
    return target


def call(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any], as_numpy: bool = False) -> Any:
    """`function(*args, **kwargs)`, with our arrays in and out. With `as_numpy`, its own results are returned."""
    name, owner = getattr(function, "__name__", "").lstrip("_"), getattr(function, "__self__", function)
    out = kwargs.get("out")
    if any(isinstance(target, Array) for target in leaves(out)):
        if "where" in kwargs:
            raise OperatorTypeError(f"{name}: out cannot go with where; use np.where")
        results = call(function, args, {key: value for key, value in kwargs.items() if key != "out"})
        stored = [y if x is None else _store(name, x, y) for x, y in zip(leaves(out), leaves(results), strict=True)]
        return stored[0] if len(stored) == 1 else tuple(stored)

    arguments = list(leaves((args, tuple(kwargs.values()))))
    arrays = [x for x in arguments if isinstance(x, Array)]
    if arrays and (capture := capturing.get()) is not None:
        capture.refuse()  # the graph then runs this call by itself
    frozen = _Call(function, args, kwargs)
    of_ufunc = isinstance(owner, np.ufunc)
    if args and isinstance(args[0], Array) and (function in _IN_PLACE_FUNCTIONS or (of_ufunc and name == "at")):
        if recording.get() and any(map(node_of, arrays)):
            raise refuse_in_place(name)
        target: Any = args[0]
        changed = target.asnumpy()
        frozen.on([changed, *map(_snapshot, arrays[1:])])
        target[...] = changed
        return None

    # An argument that is not plain may be changed by the caller before a task would run.
    deferrable = arrays and not as_numpy and all(isinstance(x, (Array, *_PLAIN)) for x in arguments)
    if deferrable and (of_ufunc or function in _FIXED_SHAPE_FUNCTIONS) and (specs := _forecast(frozen)) is not None:
        refuse_lost_gradient(name, arrays, specs)
        results = _mapped(abi.new_array, specs)
        run_on_host(name, partial(_fill, frozen, len(arrays)), arrays, list(leaves(results)))
        return results

    results = frozen.on(map(_snapshot, arrays))
    refuse_lost_gradient(name, arrays, results)
    if as_numpy:
        return results
    context = arrays[0]._spec.kind.context if arrays else None
    return _mapped(lambda y: making.converted(ndarray, y, y.dtype, context) if _fits(y) else y, results)


def through_numpy(function: Function, name: str) -> Function:
    """The public function that stands for one of NumPy's."""

    def public(*args: Any, **kwargs: Any) -> Any:
        return call(function, args, kwargs)

    public.__name__ = public.__qualname__ = name
    public.__wrapped__ = function  # type: ignore[attr-defined]  # gives it NumPy's signature
    public.__doc__ = f"NumPy's `{name}`, on mx.np arrays. It has no gradient. The rest is NumPy's own description.\n\n"
    public.__doc__ += function.__doc__ or ""
    return public


def extend(module: dict[str, Any], source: Any) -> None:
    """Give a module, by its `globals()`, each function of a module of NumPy's that it lacks."""
    own, own_names = module.get("__getattr__"), set(module.get("__all__", ()))
    names = {x for x in source.__all__ if callable(y := vars(source).get(x)) and not isinstance(y, type)}
    names -= {"test", *own_names}

    def find(name: str) -> Any:
        if name in names:
            function = module[name] = through_numpy(getattr(source, name), name)
            return function
        if own and name in own_names:
            return own(name)
        raise lacking(module["__name__"], name)

    module["__getattr__"] = find
    module["__dir__"] = lambda: sorted(names.union(own_names, module))
    module["__all__"] = sorted(names | own_names)
