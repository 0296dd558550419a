"""What the core asks on a call that it has no plan for, and the conventions that set mx.nd apart from mx.np."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from engine._core import hooks
from engine._core.handles import Array, Kind
from engine._core.plan import FlatPlan, Output, Place, Plan, Strided
from engine._core.tiles import strided_step
from engine._ops.declare import Home, Operator, from_text
from engine._ops.dtypes import BOOL, SCALAR_DTYPES, DType, as_dtype
from engine._ops.errors import REFUSALS, OperatorTypeError, refusal
from engine._ops.shapes import Shape, broadcast_shapes, broadcast_strides, dense_strides
from engine._ops.tracing.lowering import deliver, lower, lower_flat
from engine._ops.tracing.record import Trace, assign, empty, scalar_operand
from engine._ops.tracing.value import Value
from engine._runtime.context import Context, kind_of

# An elementwise operator is traced over this shape to get its plan for every shape.
ANY_SHAPE = (2,)
# Nanoseconds per element below which it is no loss to repeat work on an operand that is broadcast.
_CHEAP = 0.6


def coerce(operator: Operator, inputs: tuple[Any, ...]) -> Any:
    """The inputs as arrays and plain Python numbers."""
    coerced: list[Any] = []
    for operand in inputs:
        if isinstance(operand, np.ndarray) and operand.ndim == 0:
            operand = operand[()]
        elif isinstance(operand, str) and coerced and not operator.defers:
            operand = from_text(operand)  # what is an input here may be an attribute in MXNet
        if isinstance(operand, Array):
            coerced.append(operand)
        elif isinstance(operand, (bool, np.bool_)):
            coerced.append(bool(operand))
        elif isinstance(operand, Integral) and -(2**63) <= int(operand) < 2**63:
            coerced.append(int(operand))
        elif isinstance(operand, Real):
            coerced.append(float(operand))
        elif operator.defers and not isinstance(operand, (np.ndarray, list, tuple)):
            return NotImplemented
        else:
            hint = "; convert it with array()" if isinstance(operand, (np.ndarray, list, tuple)) else ""
            kind = f"{type(operand).__module__}.{type(operand).__name__}".removeprefix("builtins.")
            raise OperatorTypeError(f"{operator.name}: an input must be an array or a number, not {kind}{hint}")
    return tuple(coerced)


def as_tuple(results: Any) -> tuple[Any, ...]:
    """None, one result or several, as a tuple."""
    if isinstance(results, (tuple, list)):
        return tuple(results)
    return () if results is None else (results,)


def symbolic(operands: Sequence[Any], shape: Shape | None = None) -> list[Value]:
    """A Value for each operand, in its slot. Arrays take `shape` if it is given."""
    return [
        empty(x.shape if shape is None else shape, as_dtype(x._spec.kind.dtype), slot)
        if isinstance(x, Array)
        else scalar_operand(SCALAR_DTYPES[type(x)], slot)
        for slot, x in enumerate(operands)
    ]


def evaluate(operator: Operator, inputs: Sequence[Value], numpy_semantics: bool) -> tuple[Value, ...]:
    """Trace an operator as mx.np or as mx.nd applies it."""
    op = operator.op
    dtype = None if numpy_semantics or op.own_dtype else _sole_dtype(inputs, op.indices)
    if dtype is not None:
        inputs = [x.astype(dtype) if x.weak and i not in op.indices else x for i, x in enumerate(inputs)]
    results = as_tuple(op.trace(inputs, operator.attributes))
    if dtype is not None:
        results = tuple([y.astype(dtype) for y in results])
    if not (numpy_semantics or operator.zero_dim):
        results = tuple([y if y.shape else y.reshape((1,)) for y in results])
    return results


def _sole_dtype(inputs: Sequence[Value], exempt: frozenset[int]) -> DType | None:
    dtype = None
    for position, value in enumerate(inputs):
        if not value.weak and position not in exempt:
            if dtype is not None and value.dtype is not dtype:
                raise TypeError(f"the inputs must have one dtype, not {dtype} and {value.dtype}; convert with astype")
            dtype = value.dtype
    return None if dtype is BOOL else dtype  # a count or a product of booleans is no boolean


def home_of(operator: Operator, arrays: Sequence[Array]) -> Home:
    """The context and class of the results: those of the first array, but in memory that is not shared."""
    if not arrays:
        if operator.home is None:
            raise TypeError("at least one input must be an array")
        return operator.home
    kind = arrays[0]._spec.kind
    for array in arrays[1:]:
        if array._spec.kind.array_class._numpy_semantics != kind.array_class._numpy_semantics:
            raise TypeError("mx.nd and mx.np arrays cannot be mixed; convert with as_np_ndarray or as_nd_ndarray")
    return operator.home or (
        Context("cpu") if kind.context.device_type == "cpu_shared" else kind.context,
        kind.array_class,
    )


def has_one_shape(arrays: Sequence[Array]) -> bool:
    return len({array.shape for array in arrays}) == 1


def plan_miss(operator: Operator, inputs: tuple[Any, ...], out: Any) -> Plan | FlatPlan:
    outs = as_tuple(out)
    try:
        if not all(isinstance(array, Array) for array in outs):
            raise TypeError(f"out must be an array or several, not {type(out).__name__}")
        arrays = [x for x in inputs + outs if isinstance(x, Array)]
        home = home_of(operator, arrays)
        plan = _elementwise_plan(operator, inputs, outs, arrays, home) if operator.op.elementwise and arrays else None
        return plan or _build(operator, inputs, outs, home, None)
    except REFUSALS as error:
        described = f" (inputs: {', '.join(map(repr, symbolic(inputs)))})" if inputs else ""
        raise refusal(error, f"{operator.name}: {error}{described}") from None


def _elementwise_plan(
    operator: Operator, inputs: tuple[Any, ...], outs: tuple[Array, ...], arrays: list[Array], home: Home
) -> Plan | FlatPlan | None:
    """A plan from the one trace that serves all shapes, if that will do. Much quicker than a trace of its own."""
    operands = inputs + outs
    kinds = (len(inputs), *[x._spec.kind if isinstance(x, Array) else type(x) for x in operands])
    if kinds not in operator.flat_plans:
        operator.flat_plans[kinds] = _build(operator, inputs, outs, home, ANY_SHAPE)
    flat: FlatPlan | None = operator.flat_plans[kinds]
    if flat is None or has_one_shape(arrays):
        return flat
    if flat.updated or flat.program.cost > _CHEAP:
        return None
    shape = broadcast_shapes([x.shape for x in inputs if isinstance(x, Array)])
    if 0 in shape or any(array.shape != shape for array in outs):
        return None
    outputs = [Output(kind.spec(shape)) for kind in flat.outputs]
    shapes = [getattr(x, "shape", ()) for x in operands] + [shape] * len(outputs)
    memory = [
        Strided(Place(slot), broadcast_strides(own, dense_strides(own, itemsize), shape))
        for slot, (own, itemsize) in enumerate(zip(shapes, flat.program.itemsizes, strict=False))
    ]
    may_alias = [slot for slot in flat.may_alias if shapes[slot] == shape]
    return Plan(outputs, [strided_step(flat.program, shape, memory)], (), may_alias)


def _build(
    operator: Operator, inputs: tuple[Any, ...], outs: tuple[Array, ...], home: Home, shape: Shape | None
) -> Any:
    """The plan for these operands or, given a stand-in `shape`, the flat plan if there is one."""
    operands = symbolic(inputs + outs, shape)
    count, numpy_semantics = len(inputs), home[1]._numpy_semantics
    outputs: list[Output] = []
    kinds: list[Kind] = []
    delivered: list[Value] = []
    with Trace() as trace:
        results = evaluate(operator, operands[:count], numpy_semantics)
        if shape is not None and not operator.op.fills_out and any(y.shape != shape for y in results):
            return None
        if outs:
            if len(outs) != len(results):
                raise ValueError(f"out has {len(outs)} arrays for {len(results)} results")
            for slot, result in enumerate(results, count):
                operands[slot] = _fill(operator, operands[slot], result, numpy_semantics)
        else:
            for slot, result in enumerate(results, count):
                kind, source = kind_of(result.dtype, *home), result.buffer.slot
                shared = source is not None and source < count and not result.buffer.weight
                if operator.op.view and shape is None and shared and result.is_contiguous:
                    kind = kind_of(result.dtype, inputs[source]._spec.kind.context, home[1])  # type: ignore[index]
                    outputs.append(Output(kind.spec(result.shape), source, result.offset if result.size else 0))
                else:
                    kinds.append(kind)
                    outputs.append(Output(kind.spec(result.shape)))
                    delivered.append(deliver(result, slot))
    if shape is None:
        return lower(trace, count, len(operands), outputs)
    return lower_flat(trace, count, operands, delivered, kinds)


def _fill(operator: Operator, target: Value, result: Value, numpy_semantics: bool) -> Value:
    """Put a result in an `out` array, and return the Value that now stands for that array."""
    if result.shape == target.shape and result.dtype is target.dtype:
        assert target.buffer.slot is not None
        return deliver(result, target.buffer.slot)
    if not operator.op.fills_out:
        if result.shape != target.shape:
            raise ValueError(f"the result has shape {result.shape}, but the array to hold it has {target.shape}")
        if not (numpy_semantics and np.can_cast(result.dtype, target.dtype, "same_kind")):
            raise TypeError(f"the result is {result.dtype}, but the array to hold it is {target.dtype}")
    assign(target, result)
    return target


hooks.coerce = coerce
hooks.plan_miss = plan_miss
