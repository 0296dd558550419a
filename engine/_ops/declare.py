"""Declaring an operator. docs/operators.md has the whole story.

    @op(nd="sigmoid", npx="sigmoid", method=True, elementwise=True)
    def sigmoid(x: Value) -> Value:
        '''The logistic function.'''
        return 1 / (1 + exp(-x))

    @sigmoid.gradient                 # optional: without a rule, the body's own Ops are differentiated
    def _(dy: Value, y: Value, x: Value) -> Value:
        return dy * y * (1 - y)

Positional parameters are inputs: arrays, or Python numbers whose values are not part of the plan. Keyword-only ones are
attributes, and each combination of them has its own plans. The body follows NumPy's conventions, and refuses a call by
raising ValueError, TypeError or IndexError, to which the operator's name and inputs are added.
"""

from __future__ import annotations

import sys
from ast import literal_eval
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import index
from typing import Any

from numpy import generic, ndarray

from engine._core import handles
from engine._ops.errors import OperatorTypeError
from engine._ops.tracing.record import active, constant
from engine._ops.tracing.value import OPS, Value
from engine._runtime.context import Context, usable
from engine._runtime.frontend import invoke
from engine._runtime.memo import Memo
from engine._runtime.scopes import numpy_shapes

# For each namespace, the Op behind each of its names.
SPELLINGS: dict[str, dict[str, Op]] = {"nd": {}, "np": {}, "npx": {}}

Home = tuple[Context, Any]  # and an array class


class Operator(handles.Operator):
    """An Op with its attributes fixed, and whatever else its plans depend on."""

    op: Op
    attributes: dict[str, Any]
    zero_dim: bool  # mx.nd may return a 0-d array
    home: Home | None  # where the results go when no operand is an array
    flat_plans: dict[object, Any]  # by the operands' kinds
    derivatives: OrderedDict[object, Any]  # autograd's cache
    families: dict[object, Any]  # see `families`; Operators may share the table
    defers = False  # it is a special method, which answers an operand of a foreign type with NotImplemented


def bind(
    op: Op,
    attributes: dict[str, Any],
    zero_dim: bool = True,
    home: Home | None = None,
    families: dict[object, Any] | None = None,
) -> Operator:
    """A new Operator. Its attributes must be hashable."""
    operator = Operator(op.label)
    operator.op, operator.attributes, operator.zero_dim, operator.home = op, attributes, zero_dim, home
    operator.flat_plans, operator.derivatives = {}, OrderedDict()
    operator.families = op.families if families is None else families
    return operator


class Op:
    """An operator. Called with arrays it runs; called with Values, inside another operator, it is traced.

    Parameters
    ----------
    name : its key in OPS; by default the function's name
    nd, np, npx : its names in each namespace, separated by spaces
    method : whether its first name in nd and in np is also a method of the arrays
    elementwise : the inputs are broadcast together, and each element of a result depends only on the same element of
        each input; so one trace serves all shapes
    view : a result that is a contiguous window of an input shares its memory
    indices : names of inputs, such as indices and masks, that get no gradient and whose dtype is their own affair
    own_dtype : the body alone decides about dtypes. Otherwise mx.nd requires one dtype of all array inputs, and casts
        scalar inputs and the results to it
    fills_out : the result is broadcast and cast to fit `out`
    skips_none : inputs after one that is None move up, and the attributes tell the body which it got
    keeps_axis : in mx.nd, a single number has shape (1,) even when NumPy shapes are on
    differentiable : False makes the results constants to autograd
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        nd: str = "",
        np: str = "",
        npx: str = "",
        method: bool = False,
        elementwise: bool = False,
        view: bool = False,
        indices: str = "",
        own_dtype: bool = False,
        fills_out: bool = False,
        skips_none: bool = False,
        keeps_axis: bool = False,
        differentiable: bool = True,
    ) -> None:
        self.function = self.__wrapped__ = function
        self.__doc__ = function.__doc__
        self.name = name or function.__name__.rstrip("_")
        self.names = {"nd": nd.split(), "np": np.split(), "npx": npx.split()}
        self.label = (f"{nd} {np} {npx}".split() or [self.name])[0]  # what messages call it
        self.method = method
        self.elementwise = elementwise
        self.view = view
        self.indices = frozenset(map(function.__code__.co_varnames.index, indices.split()))
        self.own_dtype = own_dtype
        self.fills_out = fills_out
        self.skips_none = skips_none
        self.keeps_axis = keeps_axis
        self.differentiable = differentiable
        self.rule: Callable[..., Any] | None = None
        # What a recorded call on arrays runs in its place, to save more for the backward pass than it returns.
        self.when_recorded: Callable[..., Any] | None = None
        # Given an Operator and its inputs' kinds and shapes in main memory: a plan that needed no trace, or None.
        self.shortcut: Callable[..., Any] | None = None
        self.defaults: dict[str, Any] = function.__kwdefaults__ or {}
        # Public functions supply these two themselves: a first input `key`, and an attribute `training`.
        self.takes_key = function.__code__.co_varnames[: function.__code__.co_argcount][:1] == ("key",)
        self.follows_training = "training" in self.defaults
        self.families: dict[object, Any] = {}
        # operator(attributes, home=None) is the Operator for them, and the same one each time.
        self.operator = Memo(self._bound, None if elementwise else numpy_shapes, largest=sys.maxsize)

    def gradient(self, rule: Callable[..., Any]) -> Callable[..., Any]:
        """Declare `rule(dy, y, *inputs, **attributes)`, which returns a gradient or None for each input.

        With several results, `dy` and `y` are tuples. Trailing Nones may be left out. A gradient is summed over the
        axes along which its input was broadcast, and cast to its dtype. Unwanted gradients are never computed, and only
        the arrays that the wanted ones read are kept for the backward pass. A rule that uses only Ops has a gradient
        itself.
        """
        self.rule = rule
        return rule

    def __call__(self, *inputs: Any, out: Any = None, **attributes: Any) -> Any:
        if self.skips_none:
            inputs = tuple([x for x in inputs if x is not None])
        while inputs and inputs[-1] is None:
            inputs = inputs[:-1]
        for operand in inputs:
            if isinstance(operand, Value):
                break
            if isinstance(operand, handles.Array):
                return invoke(self.operator(attributes), inputs, out)
        if out is not None:
            return invoke(self.operator(attributes), inputs, out)
        return self.trace([x if isinstance(x, Value) else constant(x) for x in inputs], attributes)

    def create(
        self, array_class: type[handles.Array], ctx: Context | None, *inputs: Any, out: Any = None, **attributes: Any
    ) -> Any:
        """Run with inputs that may all be scalars, making arrays of this class on this context."""
        return invoke(self.operator(attributes, (usable(ctx), array_class)), inputs, out)

    def trace(self, inputs: Sequence[Value], attributes: dict[str, Any]) -> Any:
        trace = active.get()
        if trace is None:
            raise OperatorTypeError(f"{self.label}: at least one input must be an array")
        if not trace.origin:
            trace.origin = self.label
            result = self.trace(inputs, attributes)
            trace.origin = ""
            return result
        tape = trace.tape
        if tape is None or (self.rule is None and self.differentiable):
            return self.function(*inputs, **attributes)
        trace.tape = None
        result = self.function(*inputs, **attributes)
        trace.tape = tape
        # The tape tells Values apart by identity, and a body may return one of its inputs.
        if isinstance(result, Value):
            result = result.restrided(result.shape, result.strides)
        elif result is not None:
            result = tuple([value.restrided(value.shape, value.strides) for value in result])
        tape.append((self, attributes, inputs, result))
        trace.origins[result] = trace.origin
        return result

    def _bound(self, attributes: dict[str, Any], home: Home | None = None) -> Operator:
        meant = {name: self._meant(name, value) for name, value in attributes.items()}
        return bind(self, meant, self.elementwise or numpy_shapes.get(), home)

    def _meant(self, name: str, value: Any) -> Any:
        """MXNet passes attributes as text, so programs may write "(3, 3)" or "True" wherever no string is expected."""
        if isinstance(value, str) and "str" not in str(self.function.__annotations__.get(name, "str")):
            value = from_text(value)
        return _frozen(value)

    def __repr__(self) -> str:
        return f"<operator {self.name}>"


_declared_in: dict[Op, Any] = {}


def _module_being_imported() -> Any:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_globals.get("__spec__")


def op(**options: Any) -> Callable[[Callable[..., Any]], Op]:
    """Declare the decorated function as an Op with these options, and register its names."""

    def declare(function: Callable[..., Any]) -> Op:
        declared = Op(function, **options)
        claims = [(OPS, declared.name)]
        claims += [(SPELLINGS[space], name) for space, names in declared.names.items() for name in names]
        module = _declared_in[declared] = _module_being_imported()
        for table, name in claims:
            other = table.get(name, declared)
            # An import that Ctrl-C or a fork cut short runs again, with a new spec of the same name.
            if other is not declared and (_declared_in[other] is module or _declared_in[other] != module):
                raise ValueError(f"the operator name {name!r} is declared twice")
            table[name] = declared
        return declared

    return declare


def from_text(text: str) -> Any:
    """The number, truth value, None or sequence that the text spells, or else the text."""
    for parse in (int, float, literal_eval, lambda word: literal_eval(word.capitalize())):
        with suppress(ValueError, SyntaxError, TypeError):
            return parse(text)
    return text


def _frozen(value: Any) -> Any:
    """Lists as tuples, since the caller may change them later, and NumPy's scalars and arrays as Python's."""
    kind = type(value)
    if isinstance(value, generic):
        return value.item()
    if isinstance(value, ndarray):
        return _frozen(value.tolist())
    if isinstance(value, (tuple, list)):
        return tuple(map(_frozen, value))
    if kind is slice:
        return slice(*[None if bound is None else index(bound) for bound in (value.start, value.stop, value.step)])
    if isinstance(value, handles.Array) or kind.__hash__ is None:
        raise OperatorTypeError(f"an attribute must be a number, a string or a tuple of them, not {kind.__name__}")
    return value
