"""The backward operator of one operator call, and what that operator needs to be given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from engine._core.handles import Array, Kind
from engine._ops.autodiff.pullback import pullback, taped
from engine._ops.calls import ANY_SHAPE, coerce, evaluate, has_one_shape, symbolic
from engine._ops.declare import Op, Operator, bind
from engine._ops.dtypes import DType
from engine._ops.errors import REFUSALS
from engine._ops.shapes import Shape
from engine._ops.tracing.fusion import live_effects
from engine._ops.tracing.lowering import deliver
from engine._ops.tracing.record import Elementwise, Trace, copied, empty
from engine._ops.tracing.value import Value

_MAX_DERIVATIVES = 1024  # for each operator

# Stands for an array that the backward pass never reads.
_unsaved = Op(lambda *, shape, dtype: empty(shape, dtype), name="unsaved", differentiable=False)


class Derivative:
    """How to get the gradients of the `wanted` inputs, for calls like this one.

    A call's *values* are its inputs and then its results. `operator` takes one gradient for each result (0.0 if there
    is none) and then the `saved` values, and returns the gradients at the positions `computed` of `wanted`. Those at
    the positions `passed` are the result's gradient itself, and the rest are zero.
    """

    def __init__(
        self, forward: Operator, values: Sequence[Any], inputs: int, wanted: Sequence[int], flat: bool
    ) -> None:
        self.name = forward.name
        self.wanted = wanted
        self.inputs = inputs
        self.results = len(values) - inputs
        self.saved: Sequence[int] = range(len(values))
        self.computed: list[int] = []
        self.passed: list[int] = []
        self.updated: set[int] = set()  # inputs that the forward call changes
        self.failure: str | None = None  # why there is no gradient; it matters only if one is asked for
        self._forward = forward
        self._flat = flat  # it serves every shape

        first: Kind = values[wanted[0]]._spec.kind
        self._numpy_semantics = first.array_class._numpy_semantics
        try:
            self._analyse(values)
        except REFUSALS as error:
            self.failure, self.saved = str(error), ()
        self._specs = [values[wanted[position]]._spec for position in self.computed]
        op = Op(self._backward, name=f"{self.name}_backward", elementwise=flat, view=not flat, own_dtype=True)
        self.operator = bind(op, {}, home=(first.context, first.array_class))

    def spec(self, index: int, head: Array) -> Any:
        """The Spec of one of `operator`'s results."""
        return self._specs[index].kind.spec(head.shape) if self._flat else self._specs[index]

    def _analyse(self, values: Sequence[Any]) -> None:
        """Trace the backward pass with every value at hand, to see what it computes and which values it reads."""
        operands = symbolic(values, ANY_SHAPE if self._flat else None)
        self._layouts: list[tuple[Shape, DType]] = [(value.shape, value.dtype) for value in operands]
        with Trace() as trace:
            heads = [empty(*layout, slot=-1) for layout in self._layouts[self.inputs :]]
            gradients = self._gradients([*heads, *operands])
            targets = [v for e in trace.effects for v in ([e.target] if isinstance(e, Elementwise) else e.writes)]
            if updated := {value.buffer.slot for value in targets if value.buffer.slot is not None}:
                if self.updated:
                    raise TypeError("its gradient rule writes to an argument")
                self.updated = updated
                return self._analyse(values)
            for position, gradient in enumerate(gradients):
                if gradient is None:
                    continue
                same_spec = self.results == 1 and values[self.wanted[position]]._spec is values[-1]._spec
                if same_spec and gradient.buffer is heads[0].buffer and gradient.is_contiguous:
                    self.passed.append(position)
                else:
                    self.computed.append(position)
                    deliver(gradient, -1)
        live_effects(trace.effects)
        self.saved = [slot for slot, value in enumerate(operands) if value.weak or value.buffer.uses]

    def _gradients(self, operands: Sequence[Value]) -> list[Value | None]:
        any_shape = next(value.shape for value in operands if not value.weak)
        layouts = [(any_shape if self._flat else shape, dtype) for shape, dtype in self._layouts]
        given = dict(zip(self.saved, operands[self.results :], strict=True))
        inputs = [
            given[slot] if slot in given else _unsaved(shape=shape, dtype=dtype)
            for slot, (shape, dtype) in enumerate(layouts[: self.inputs])
        ]
        # The forward pass is traced again only for what the rules read of it, and must not repeat its updates.
        inputs = [copied(x) if slot in self.updated else x for slot, x in enumerate(inputs)]
        results, tape = taped(lambda: evaluate(self._forward, inputs, self._numpy_semantics))
        heads, stored, own = [], {}, set(inputs)
        for slot, (y, dy) in enumerate(zip(results, operands, strict=False), self.inputs):
            shape, dtype = layouts[slot]
            heads.append((y, dy.astype(dtype).broadcast_to(shape)))
            if slot in given and y not in own and (y.shape, y.dtype) == (shape, dtype):
                stored[y] = given[slot]
        return pullback(tape, heads, inputs, self.wanted, stored)

    def _backward(self, *operands: Value) -> list[Value | None]:
        gradients = self._gradients(operands)
        return [gradients[position] for position in self.computed]


def derive(
    operator: Operator, key: object, inputs: tuple[Any, ...], results: tuple[Array, ...], wanted: list[int]
) -> Derivative:
    """The Derivative for this call, which is then cached under `key`."""
    cache = operator.derivatives
    if len(cache) >= _MAX_DERIVATIVES:
        cache.clear()
    values = coerce(operator, inputs) + results
    flat = operator.op.elementwise and has_one_shape([x for x in values if isinstance(x, Array)])
    shared = (*[x._spec.kind if isinstance(x, Array) else type(x) for x in values], *wanted) if flat else key
    derivative = cache.get(shared) or Derivative(operator, values, len(inputs), wanted, flat)
    cache[key] = cache[shared] = derivative
    return derivative
