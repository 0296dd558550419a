"""The effects of an operator's function, listed in program order. Nothing here decides what gets memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import wraps
from math import prod
from typing import Any, ParamSpec, TypeVar

import numpy as np

from engine._core.plan import MAX_REGISTERS
from engine._ops.dtypes import SCALAR_DTYPES, DType, as_dtype
from engine._ops.loops import Loop, cast_loop
from engine._ops.shapes import Shape, broadcast_shapes, dense_strides
from engine._ops.tracing.transposing import transposition
from engine._ops.tracing.unknowns import deferred, known
from engine._ops.tracing.value import Buffer, Value
from engine._runtime.nesting import exit_scope
from engine._runtime.scopes import Setting, enter_scope

# Three formulas this heavy and a result still fit one tile program.
_MAX_WEIGHT = (MAX_REGISTERS - 1) // 3

# A call of an Op that has a gradient rule or is not differentiable: (op, attributes, inputs, result).
TapeEntry = tuple[Any, dict[str, Any], Sequence[Value], Any]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Elementwise:
    """`target[...] = loop(*reads)`, with the reads broadcast to the target's shape."""

    __slots__ = ("loop", "reads", "target")

    def __init__(self, loop: Loop, reads: Sequence[Value], target: Value) -> None:
        self.loop = loop
        self.reads = reads
        self.target = target


class KernelCall:
    """A Step whose operands have no addresses yet."""

    __slots__ = ("kernel", "reads", "settings", "writes")

    def __init__(self, kernel: int, reads: Sequence[Value], writes: Sequence[Value], settings: tuple[Any, ...]) -> None:
        self.kernel = kernel
        self.reads = reads
        self.writes = writes
        self.settings = settings  # the Step's fields from `params` on


class Trace:
    """Collects the effects of the code in its `with` block."""

    __slots__ = ("effects", "forms", "origin", "origins", "tape")

    def __init__(self, forms: Any = None) -> None:
        self.forms = forms  # in a trace for a GPU, what stands in for native code: see engine._gpu.forms
        self.effects: list[Elementwise | KernelCall] = []
        self.tape: list[TapeEntry] | None = None  # only while a function is being differentiated
        self.origin = ""  # the outermost operator being traced, after which the profiler names its kernels
        self.origins: dict[Any, str] = {}  # the same for each result on the tape

    @property
    def _settings(self) -> list[Setting]:
        return [(active, self)]

    __enter__ = enter_scope
    __exit__ = exit_scope


active: ContextVar[Trace] = ContextVar("engine.trace", default=None)  # type: ignore[arg-type]


def empty(shape: Shape, dtype: DType, slot: int | None = None) -> Value:
    """A contiguous Value for `emit` or `assign` to fill, or the array operand in `slot`."""
    itemsize = dtype.itemsize
    return Value(Buffer(prod(shape) * itemsize, slot), dtype, shape, dense_strides(shape, itemsize))


def scalar_operand(dtype: DType, slot: int | None) -> Value:
    buffer = Buffer(dtype.itemsize, slot)
    buffer.weight = 1
    return Value(buffer, dtype, (), (), 0, True)


def constant(data: Any, dtype: DType | None = None) -> Value:
    """A number or a small table that is known now. A Python number without a dtype is weak."""
    weak = dtype is None and data.__class__ in SCALAR_DTYPES
    array = np.asarray(known(data), dtype)
    buffer = Buffer(array.nbytes)
    buffer.data = deferred(_encoded, data, array.dtype)
    buffer.weight = int(array.size == 1)
    return Value(buffer, as_dtype(array.dtype), array.shape, dense_strides(array.shape, array.itemsize), 0, weak)


def _encoded(data: Any, dtype: DType) -> bytes:
    return np.asarray(data, dtype).tobytes()


@np.errstate(all="ignore")
def _recoded(data: bytes, source: DType, target: DType) -> bytes:
    return np.frombuffer(data, source).astype(target).tobytes()


def native(primitive: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Marks a primitive that a GPU does in another way altogether, and not kernel by kernel."""

    @wraps(primitive)
    def choose(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        forms = active.get().forms
        result = NotImplemented if forms is None else forms.trace(choose, *args, **kwargs)
        return primitive(*args, **kwargs) if result is NotImplemented else result

    return choose


def emit(
    kernel: Any,
    reads: Sequence[Value],
    writes: Sequence[Value],
    params: Sequence[int],
    extent: int,
    cost: float,
    scratch: int = 0,
    uses_blas: bool = False,
) -> None:
    """Run a Kernel, whose `data` are the first elements of `reads` and then of `writes`. See `Step` for the rest.

    A Value that the kernel both reads and writes is listed in `writes`. The step is dropped if `extent` is zero or if
    nothing needs what it writes.
    """
    trace = active.get()
    for value in writes:
        _claim(trace, value)
    if extent and trace.forms is not None and isinstance(kernel, int):
        trace.forms.emit(kernel, reads, writes, params)
    elif extent:
        settings = params, extent, cost, scratch, uses_blas, trace.origin or "other"
        trace.effects.append(KernelCall(kernel, reads, writes, settings))


def apply(loop: Loop, reads: Sequence[Value], dtype: DType, weak: bool = False) -> Value:
    """The result of an elementwise loop, whose inputs already have the dtypes that it takes."""
    shape = reads[0].shape if len(reads) == 1 else broadcast_shapes([value.shape for value in reads])
    for value in reads:
        if value.shape == shape and shape and 0 not in value.strides:
            result = empty(shape, dtype)
            if result.buffer.nbytes:
                active.get().effects.append(Elementwise(loop, reads, result))
            return result
    if 0 in shape:
        return empty(shape, dtype)

    # Along an axis where every input repeats, compute one element and repeat that.
    strides = [value.strides_over(shape) for value in reads]
    varying = tuple([length if any(along) else 1 for length, *along in zip(shape, *strides, strict=True)])
    if varying != shape:
        reads = [value.restrided(varying, own) for value, own in zip(reads, strides, strict=True)]
    target = empty(varying, dtype)
    target.weak = weak
    effect = Elementwise(loop, reads, target)
    active.get().effects.append(effect)
    weights = [value.buffer.weight for value in reads]
    if all(weights) and sum(weights) < _MAX_WEIGHT:
        # The formula's own target is left out, or it and the buffer would form a cycle.
        target.buffer.formula = Elementwise(loop, reads, reads[0])
        target.buffer.weight = sum(weights) + 1
    return target if varying == shape else target.restrided(shape, target.strides_over(shape))


def converted(value: Value, dtype: DType) -> Value:
    """`value` with this dtype; itself if it has it already."""
    if value.dtype is dtype:
        return value
    data = value.buffer.data
    if data is not None and not value.shape and value.buffer.weight:
        result = constant(0, dtype)
        result.buffer.data = deferred(_recoded, data, value.dtype, dtype)
        return result
    return apply(cast_loop(value.dtype, dtype), (value,), dtype)


def assign(target: Value, value: Value | float) -> None:
    """`target[...] = value`, broadcast and cast. Assigning to an input, or to a view of one, changes it in place."""
    if not isinstance(value, Value):
        value = constant(value)
    shape = target.shape
    if value.shape != shape:
        extra = max(value.ndim - len(shape), 0)  # leading axes, which must have length 1
        room = (1,) * extra + shape
        if any(n not in (1, m) for n, m in zip(value.shape[::-1], room[::-1], strict=False)):
            raise ValueError(f"cannot assign shape {value.shape} to shape {shape}")
        value = value.restrided(value.shape[extra:], value.strides[extra:])
    trace = active.get()
    _claim(trace, target)
    if value.buffer is target.buffer:
        if value.offset == target.offset and value.strides_over(shape) == target.strides:
            return
        value = copied(value)
    itemsize = target.dtype.itemsize
    if (
        value.dtype is target.dtype
        and trace.forms is None
        and len(shape) > 1
        and value.shape == shape
        and (step := transposition(shape, value.strides, target.strides, itemsize))
    ):
        emit(step[0], [value], [target], *step[1:])
    elif 0 not in shape:
        trace.effects.append(Elementwise(cast_loop(value.dtype, target.dtype), (value,), target))


def copied(value: Value) -> Value:
    """A contiguous copy, which may be written to."""
    result = empty(value.shape, value.dtype)
    assign(result, value)
    return result


def contiguous(value: Value) -> Value:
    return value if value.is_contiguous else copied(value)


def _claim(trace: Trace, target: Value) -> None:
    """Check that `target` may be written, and tell a tape that it has been."""
    buffer = target.buffer
    repeats = 0 in target.strides and any(n > 1 and not s for n, s in zip(target.shape, target.strides, strict=True))
    if buffer.weight or buffer.data is not None or (repeats and 0 not in target.shape):
        raise TypeError("cannot write to a scalar, a constant or a broadcast value")
    if trace.tape is not None:
        buffer.opaque = True
