"""The backward operator of one operator call, and what that operator needs to be given."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from engine._core.handles import Array, Kind
from engine._ops.autodiff.nodes import Port, bare
from engine._ops.autodiff.pullback import pullback, taped
from engine._ops.calls import ANY_SHAPE, coerce, evaluate, symbolic
from engine._ops.declare import Op, Operator, bind
from engine._ops.dtypes import DType
from engine._ops.errors import REFUSALS
from engine._ops.families import recalled
from engine._ops.layout import getitem, reshape
from engine._ops.outlines import described
from engine._ops.shapes import Shape
from engine._ops.tracing.fusion import live_effects
from engine._ops.tracing.lowering import deliver
from engine._ops.tracing.record import Elementwise, Trace, assign, copied, empty
from engine._ops.tracing.value import Value

_MAX_DERIVATIVES = 1024  # for each operator

# Stands for an array that the backward pass never reads.
_unsaved = Op(lambda *, shape, dtype: empty(shape, dtype), name="unsaved", differentiable=False)


class _Recipe(NamedTuple):
    """All that a backward pass depends on but the call's attributes and shapes. See Derivative for the terms."""

    op: Op
    zero_dim: bool
    numpy_semantics: bool
    flat: bool  # it serves every shape
    dtypes: tuple[DType, ...]  # of the values
    inputs: int
    wanted: tuple[int, ...]
    saved: tuple[int, ...]
    selects_window: bool = False
    updated: tuple[int, ...] = ()
    computed: tuple[int, ...] = ()
    passed: tuple[int, ...] = ()


class Derivative:
    """How to get the gradients of the `wanted` inputs, for calls like this one.

    A call's *values* are its inputs and then its results. `operator` takes one gradient for each result (0.0 if there
    is none) and then the `saved` values, and returns the gradients at the positions `computed` of `wanted`. Those at
    the positions `passed` are the result's gradient itself, and the rest are zero. The forward call changes the inputs
    that are `updated`. A compiled graph's Program has the same members.
    """

    saved: tuple[int, ...] = ()
    taken = 0  # how many of the saved values `operator` takes
    updated: tuple[int, ...] = ()
    computed: tuple[int, ...] = ()
    passed: tuple[int, ...] = ()
    selects_window = False  # the call only slices its one input
    failure: str | None = None  # why there is no gradient; it matters only if one is asked for
    _accumulator: Operator | None = None

    def __init__(
        self, forward: Operator, values: tuple[Any, ...], inputs: int, wanted: Sequence[int], flat: bool
    ) -> None:
        self.name = forward.name
        self.wanted = wanted = tuple(wanted)
        self.inputs = inputs
        self.results = len(values) - inputs
        self._flat = flat

        kinds, shapes = described(values, ANY_SHAPE if flat else None)
        call = forward.op, forward.zero_dim, flat, kinds, inputs, wanted
        try:
            recipe = recalled(forward.families, call, forward.attributes, shapes, partial(_analysed, *call))
        except REFUSALS as error:
            self.failure = str(error)
            return
        self.saved, self.selects_window, self.updated, self.computed, self.passed = recipe[-5:]
        self.taken = len(self.saved)
        self._specs = [values[wanted[position]]._spec for position in self.computed]
        first: Kind = values[wanted[0]]._spec.kind
        attributes = {"recipe": recipe, "attributes": forward.attributes, "shapes": shapes}
        home = first.context, first.array_class
        self.operator = bind(_backward_op(self.name, flat), attributes, True, home, forward.families)

    def spec(self, index: int, head: Array) -> Any:
        """The Spec of one of `operator`'s results."""
        return self._specs[index].kind.spec(head.shape) if self._flat else self._specs[index]

    def accumulator(self) -> Operator:
        """If it `selects_window`: given a gradient of the input and one of the result, it adds the second in place."""
        if self._accumulator is None:
            own = self.operator
            self._accumulator = bind(_add_to_window, own.attributes, True, own.home, own.families)
        return self._accumulator

    def differentiable(self, node: Any, saved: list[Any], versions: list[Any], edges: list[Any]) -> tuple[Any, ...]:
        """For a recorded backward pass: the operator, its saved values with the nodes they had, and their versions."""
        nodes = dict(zip(self.wanted, edges, strict=True))
        for index in range(self.results):
            nodes[self.inputs + index] = node if self.results == 1 else Port(node, index)
        saved = [bare(x, nodes[slot]) if slot in nodes else x for slot, x in zip(self.saved, saved, strict=True)]
        return self.operator, saved, versions


def _analysed(
    op: Op,
    zero_dim: bool,
    flat: bool,
    kinds: Sequence[Any],
    inputs: int,
    wanted: tuple[int, ...],
    attributes: dict[str, Any],
    shapes: Sequence[Shape],
    updated: tuple[int, ...] = (),
) -> _Recipe:
    """Trace the backward pass with every value at hand, to see what it computes and which values it reads."""
    operands = symbolic(kinds, shapes)
    numpy_semantics, dtypes = kinds[wanted[0]].array_class._numpy_semantics, tuple([x.dtype for x in operands])
    every_slot = tuple(range(len(kinds)))
    recipe = _Recipe(op, zero_dim, numpy_semantics, flat, dtypes, inputs, wanted, every_slot, updated=updated)
    computed, passed = [], []
    with Trace() as trace:
        heads = [empty(y.shape, y.dtype, slot=-1) for y in operands[inputs:]]
        gradients = _gradients([*heads, *operands], recipe, attributes, shapes)
        targets = [v for e in trace.effects for v in ([e.target] if isinstance(e, Elementwise) else e.writes)]
        if written := {value.buffer.slot for value in targets if value.buffer.slot is not None}:
            if updated:
                raise TypeError("its gradient rule writes to an argument")
            return _analysed(op, zero_dim, flat, kinds, inputs, wanted, attributes, shapes, tuple(sorted(written)))
        for position, (slot, gradient) in enumerate(zip(wanted, gradients, strict=True)):
            if gradient is None:
                continue
            is_head = len(heads) == 1 and gradient.buffer is heads[0].buffer and gradient.is_contiguous
            if is_head and kinds[slot] is kinds[-1] and shapes[slot] == shapes[-1]:
                passed.append(position)
            else:
                computed.append(position)
                deliver(gradient, -1)
    live_effects(trace.effects)
    saved = tuple([slot for slot, value in enumerate(operands) if value.weak or value.buffer.uses])
    window = inputs == 1 == len(heads) and bool(computed) and _selects_window(operands[0], recipe, attributes)
    return recipe._replace(saved=saved, selects_window=window, computed=tuple(computed), passed=tuple(passed))


def _selects_window(like: Value, recipe: _Recipe, attributes: dict[str, Any]) -> bool:
    if recipe.flat:
        return False
    with Trace():
        x = empty(like.shape, like.dtype, 0)
        (y,), tape = taped(lambda: evaluate(bind(recipe.op, attributes, recipe.zero_dim), [x], recipe.numpy_semantics))
    ops = {entry[0] for entry in tape}
    return y.buffer is x.buffer and getitem in ops and ops <= {getitem, reshape}


def _accumulate(total: Value, dy: Value, *, recipe: _Recipe, attributes: dict[str, Any], shapes: object) -> None:
    (window,) = evaluate(bind(recipe.op, attributes, recipe.zero_dim), [total], recipe.numpy_semantics)
    assign(window, window + dy)


_add_to_window = Op(_accumulate, name="slice_backward", own_dtype=True)


def _gradients(
    operands: Sequence[Value], recipe: _Recipe, attributes: dict[str, Any], shapes: Sequence[Shape]
) -> list[Value | None]:
    any_shape = next(value.shape for value in operands if not value.weak)
    layouts = [(any_shape if recipe.flat else shape, dtype) for shape, dtype in zip(shapes, recipe.dtypes, strict=True)]
    given = dict(zip(recipe.saved, operands[len(shapes) - recipe.inputs :], strict=True))
    inputs = [
        given[slot] if slot in given else _unsaved(shape=shape, dtype=dtype)
        for slot, (shape, dtype) in enumerate(layouts[: recipe.inputs])
    ]
    # The forward pass is traced again only for what the rules read of it, and must not repeat its updates.
    inputs = [copied(x) if slot in recipe.updated else x for slot, x in enumerate(inputs)]
    forward = bind(recipe.op, attributes, recipe.zero_dim)
    results, tape = taped(lambda: evaluate(forward, inputs, recipe.numpy_semantics))
    heads, stored, own = [], {}, set(inputs)
    for slot, (y, dy) in enumerate(zip(results, operands, strict=False), recipe.inputs):
        shape, dtype = layouts[slot]
        heads.append((y, dy.astype(dtype).broadcast_to(shape)))
        if slot in given and y not in own and (y.shape, y.dtype) == (shape, dtype):
            stored[y] = given[slot]
    return pullback(tape, heads, inputs, recipe.wanted, stored)


def _backward(*operands: Value, recipe: _Recipe, attributes: dict[str, Any], shapes: Sequence[Shape]) -> list[Any]:
    gradients = _gradients(operands, recipe, attributes, shapes)
    return [gradients[position] for position in recipe.computed]


@lru_cache(maxsize=1024)
def _backward_op(name: str, flat: bool) -> Op:
    return Op(_backward, name=f"{name}_backward", elementwise=flat, view=not flat, own_dtype=True)


def derive(
    operator: Operator, key: object, values: tuple[Any, ...], inputs: int, wanted: list[int], flat: bool
) -> Derivative:
    """The Derivative for this call, which is then cached under `key`."""
    cache = operator.derivatives
    if len(cache) >= _MAX_DERIVATIVES:
        cache.popitem(last=False)  # a cache that grew again and again would keep waking the cycle collector
    derivative = cache[key] = Derivative(operator, coerce(operator, values), inputs, wanted, flat)
    return derivative
