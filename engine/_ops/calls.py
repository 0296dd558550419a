"""What the core asks on a call that it has no plan for, and the conventions that set mx.nd apart from mx.np."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from engine._core import hooks
from engine._core.handles import Array, Kind
from engine._core.plan import FlatPlan, GpuPlan, Output, Plan
from engine._ops.declare import Home, Operator, bind, from_text
from engine._ops.dtypes import BOOL, SCALAR_DTYPES, DType, as_dtype
from engine._ops.errors import REFUSALS, OperatorTypeError, refusal
from engine._ops.families import recalled
from engine._ops.outlines import described
from engine._ops.shapes import Shape
from engine._ops.tracing.lowering import deliver, lower, lower_flat
from engine._ops.tracing.record import Trace, assign, empty, scalar_operand
from engine._ops.tracing.unknowns import deferred
from engine._ops.tracing.value import Value
from engine._runtime import gpus
from engine._runtime.collector import collector_paused
from engine._runtime.context import for_results, kind_of

# An elementwise operator is traced over this shape to get its plan for every shape.
ANY_SHAPE = (2,)


def coerce(operator: Operator, inputs: tuple[Any, ...]) -> Any:
    """The inputs as arrays and plain Python numbers."""
    coerced: list[Any] = []
    for operand in inputs:
        if isinstance(operand, Array):
            coerced.append(operand)
            continue
        if isinstance(operand, np.ndarray) and operand.ndim == 0:
            operand = operand[()]
        elif isinstance(operand, str) and coerced and not operator.defers:
            operand = from_text(operand)  # what is an input here may be an attribute in MXNet
        if isinstance(operand, (bool, np.bool_)):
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


def symbolic(kinds: Sequence[Any], shapes: Sequence[Shape]) -> list[Value]:
    """A Value for each operand, in its slot. A number's kind is its type."""
    return [
        empty(shape, as_dtype(kind.dtype), slot)
        if isinstance(kind, Kind)
        else scalar_operand(SCALAR_DTYPES[kind], slot)
        for slot, (kind, shape) in enumerate(zip(kinds, shapes, strict=True))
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
    if not numpy_semantics and (op.keeps_axis or not operator.zero_dim):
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


def home_of(operator: Operator, kinds: Sequence[Any]) -> Home:
    """The context and class of the results: those of the first array, but in memory that is not shared."""
    arrays = [kind for kind in kinds if isinstance(kind, Kind)]
    if len({kind.array_class._numpy_semantics for kind in arrays}) > 1:
        raise TypeError("mx.nd and mx.np arrays cannot be mixed; convert with as_np_ndarray or as_nd_ndarray")
    if operator.home is not None:
        return operator.home
    if not arrays:
        raise TypeError("at least one input must be an array")
    return for_results(arrays[0].context), arrays[0].array_class


def has_one_shape(arrays: Sequence[Array]) -> bool:
    return len({array.shape for array in arrays}) == 1


def plan_miss(operator: Operator, inputs: tuple[Any, ...], out: Any) -> Plan | FlatPlan | GpuPlan:
    operands, count = inputs if out is None else inputs + as_tuple(out), len(inputs)
    kinds, shapes = described(operands)
    on_gpu = out is None and operator.home is not None and operator.home[0].device_type == "gpu"
    for kind in kinds:
        on_gpu = on_gpu or (type(kind) is Kind and kind.gpu is not None)
    try:
        if out is not None and not all(isinstance(kind, Kind) for kind in kinds[count:]):
            raise TypeError(f"out must be an array or several, not {type(out).__name__}")
        if on_gpu:
            trace = partial(_build, operator, count, kinds, False, operator.attributes, shapes)
            return gpus.backend().plan(operator, count, kinds, shapes, trace)
        shortcut = operator.op.shortcut
        if shortcut and out is None and operator.home is None and (plan := shortcut(operator, kinds, shapes)):
            return plan
        key = operator.op, operator.zero_dim, operator.home, count, kinds
        if operator.op.elementwise and has_one_shape([x for x in operands if isinstance(x, Array)]):
            if key not in operator.flat_plans:
                build, stand_ins = partial(_build, operator, count, kinds, True), [ANY_SHAPE] * len(kinds)
                operator.flat_plans[key] = recalled(operator.families, (key,), operator.attributes, stand_ins, build)
            if flat := operator.flat_plans[key]:
                return flat
        build = partial(_build, operator, count, kinds, False)
        return recalled(operator.families, key, operator.attributes, shapes, build)
    except REFUSALS as error:
        given = f" (inputs: {', '.join(map(repr, symbolic(kinds[:count], shapes[:count])))})" if inputs else ""
        raise refusal(error, f"{operator.name}: {error}{given}") from None


@collector_paused()
def _build(
    operator: Operator,
    count: int,
    kinds: Sequence[Any],
    flat: bool,
    attributes: dict[str, Any],
    shapes: Sequence[Shape],
    forms: Any = None,
) -> Any:
    """The plan for `count` inputs and then the `out` arrays. Given `flat`, the plan for any one shape, or None."""
    home = home_of(operator, kinds)
    operands, numpy_semantics = symbolic(kinds, shapes), home[1]._numpy_semantics
    outputs: list[Output] = []
    made: list[Kind] = []
    delivered: list[Value] = []
    with Trace(forms) as trace:
        results = evaluate(bind(operator.op, attributes, operator.zero_dim), operands[:count], numpy_semantics)
        if flat and not operator.op.fills_out and any(y.shape != ANY_SHAPE for y in results):
            return None
        if len(operands) > count:
            if len(operands) - count != len(results):
                raise ValueError(f"out has {len(operands) - count} arrays for {len(results)} results")
            for slot, result in enumerate(results, count):
                operands[slot] = _fill(operator, operands[slot], result, numpy_semantics)
        else:
            for slot, result in enumerate(results, count):
                source = result.buffer.slot
                shared = source is not None and source < count and not result.buffer.weight
                if source is not None and operator.op.view and not flat and shared and result.is_contiguous:
                    spec = deferred(kind_of(result.dtype, kinds[source].context, home[1]).spec, result.shape)
                    outputs.append(Output(spec, source, result.offset if result.size else 0))
                else:
                    made.append(kind_of(result.dtype, *home))
                    outputs.append(Output(deferred(made[-1].spec, result.shape)))
                    delivered.append(deliver(result, slot))
    return lower_flat(trace, count, operands, delivered, made) if flat else lower(trace, count, len(operands), outputs)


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
