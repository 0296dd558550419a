"""Calling an operator that is written in Python: its description is checked at the call, and its work is a task."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from engine._core.handles import Array, Handle, Var
from engine._ops.autodiff.nodes import Leaf, bare, node_of
from engine._ops.autodiff.tape import STORE, attach, copy_as, filled
from engine._ops.calls import as_tuple
from engine._ops.dtypes import as_dtype
from engine._ops.errors import OperatorTypeError, OperatorValueError
from engine._runtime.context import Context, kind_of, usable
from engine._runtime.frontend import abi, invoke
from engine._runtime.pushing import OVERWRITES, push_job
from engine._runtime.random_keys import next_key, seed_task
from engine._runtime.scopes import numpy_arrays, recording, training

REGISTRY: dict[str, Any] = {}


def describe(op_type: str, attributes: dict[str, Any]) -> Any:
    """A new CustomOpProp of this registered type."""
    if op_type not in REGISTRY:
        known = ", ".join(sorted(REGISTRY)) or "none"
        raise OperatorValueError(f"Custom: no operator is registered as op_type={op_type!r} (registered: {known})")
    return REGISTRY[op_type](**(attributes and {name: str(value) for name, value in attributes.items()}))


def apply(
    array_class: Any, data: tuple[Any, ...], op_type: str, out: Any, name: str | None, kwargs: dict[str, Any]
) -> Any:
    """`nd.Custom`. The results are of the first array's class and context, or of `array_class` if there is none."""
    named = kwargs and {key: kwargs.pop(key) for key, value in tuple(kwargs.items()) if isinstance(value, Array)}
    prop = describe(op_type, kwargs)
    arguments = prop.list_arguments()
    arrays = _in_order(op_type, [*arguments, *prop.list_auxiliary_states()], data, named)
    inputs, aux = arrays[: len(arguments)], arrays[len(arguments) :]
    shapes, dtypes = [list(x.shape) for x in inputs], [x._spec.kind.dtype.type for x in inputs]
    context, array_class = (arrays[0]._spec.kind.context, type(arrays[0])) if arrays else (usable(None), array_class)
    outputs = [
        abi.new_array(kind_of(as_dtype(dtype), context, array_class).spec(tuple(shape)))
        for shape, dtype in _infer(op_type, prop, shapes, dtypes, arrays)
    ]
    operator = prop.create_operator(context, shapes, dtypes)

    # Backward may use what forward left on the instance, which no array stands for.
    state = [Var()] if recording.get() and any(map(node_of, inputs)) else []
    label = name or op_type
    options = {"is_train": training.get(), "req": ["write"] * len(outputs)}
    groups = {"in_data": inputs, "out_data": outputs, "aux": aux}
    _push(label, context, operator.forward, options, groups, inputs + aux, [*outputs, *aux, *state])
    if state:
        outputs = _put_on_tape(label, prop, operator, inputs, outputs, aux, state[0])
    if out is not None:
        outputs = _store(op_type, outputs, as_tuple(out))
    return outputs[0] if len(outputs) == 1 else outputs


def _in_order(op_type: str, names: list[str], data: tuple[Any, ...], named: dict[str, Array]) -> list[Array]:
    arrays = [*data, *(named and [named.pop(name) for name in names[len(data) :] if name in named])]
    if named or len(arrays) != len(names):
        unexpected = f", and the unexpected {', '.join(named)}" if named else ""
        raise OperatorTypeError(f"{op_type}: takes the arrays {', '.join(names)}, but got {len(arrays)}{unexpected}")
    for position, array in enumerate(arrays):
        if not isinstance(array, Array):
            raise OperatorTypeError(f"{op_type}: {names[position]} must be an array, not {type(array).__name__}")
    return arrays


def _infer(op_type: str, prop: Any, shapes: list[Any], dtypes: list[Any], arrays: list[Array]) -> Iterable[Any]:
    """Each result's shape and dtype, once the arrays are known to be as the description expects."""
    count = len(prop.list_outputs())
    in_shapes, out_shapes, *aux_shapes = prop.infer_shape([*map(list, shapes)])
    in_dtypes, out_dtypes, *aux_dtypes = prop.infer_type(list(dtypes))
    if not 0 < count == len(out_shapes) == len(out_dtypes):
        found = f"{len(out_shapes)} shapes and {len(out_dtypes)} dtypes"
        raise OperatorValueError(f"{op_type}: it lists {count} outputs, but infers {found}")
    if {*prop.infer_storage_type(["default"] * len(shapes))[1]} - {"default"}:
        raise OperatorValueError(f"{op_type}: sparse storage is not supported")
    in_shapes = [*in_shapes, *(aux_shapes and aux_shapes[0])]
    in_dtypes = [*in_dtypes, *(aux_dtypes and aux_dtypes[0])]
    for position, array in enumerate(arrays):
        shape, dtype = array.shape, array._spec.kind.dtype
        if position < len(in_shapes) and (expected := tuple(in_shapes[position])) != shape:
            raise OperatorValueError(f"{op_type}: array {position} must have shape {expected}, not {shape}")
        if position < len(in_dtypes) and in_dtypes[position] != dtype:
            raise OperatorTypeError(f"{op_type}: array {position} must be {as_dtype(in_dtypes[position])}, not {dtype}")
    return zip(out_shapes, out_dtypes, strict=True)


def _push(
    label: str,
    context: Context,
    method: Callable[..., None],
    options: dict[str, Any],
    groups: dict[str, Any],
    reads: Sequence[Handle],
    writes: Sequence[Handle],
) -> None:
    push_job(_call_with_lent_arrays, (next_key(context), method, options, groups), reads, writes, label, OVERWRITES)


def _call_with_lent_arrays(key: int, method: Callable[..., None], options: Any, groups: Any) -> None:
    seed_task(key)
    # Lent arrays act for this task on any thread, so the method may hand them to threads of its own.
    ticket, numpy = abi.running_ticket(), numpy_arrays.get()
    for name, group in groups.items():
        options[name] = [None if x is None else abi.lend(x.as_np_ndarray() if numpy else x, ticket) for x in group]
    method(**options)


def _put_on_tape(
    label: str, prop: Any, operator: Any, inputs: list[Array], outputs: list[Array], aux: list[Array], state: Var
) -> list[Array]:
    heads, values = len(outputs), inputs + outputs
    numbers = list(range(heads + len(values)))
    needed = prop.declare_backward_dependency(numbers[:heads], numbers[heads:-heads], numbers[-heads:])
    kept = [bare(value) if number in needed else None for number, value in enumerate(values, heads)]
    watched = [value for value in kept if value is not None]
    # `forward` may have kept these, and an update must not get between it and `backward`.
    parameters = [bare(x) for x in inputs if type(x._node) is Leaf]
    specs = [x._spec for x in inputs]
    req = ["write" if node_of(x) else "null" for x in inputs]

    def backward(*out_grad: Array) -> list[Array]:
        in_grad = [filled(spec, 0) for spec in specs]
        # Copies, because a loss may turn its result into the gradient in place, here or through what `forward` kept.
        in_data, out_data = kept[:-heads], [None if y is None else copy_as(y._spec, y) for y in kept[-heads:]]
        groups = {"out_grad": out_grad, "in_data": in_data, "out_data": out_data, "in_grad": in_grad, "aux": aux}
        changed: list[Handle] = [*out_grad, *[y for y in out_data if y is not None], *in_grad, *aux, state]
        reads = [*[x for x in in_data if x is not None], *parameters, *changed]
        _push(f"{label} backward", specs[0].kind.context, operator.backward, {"req": list(req)}, groups, reads, changed)
        return in_grad

    return attach(label, inputs, outputs, backward, watched)


def _store(op_type: str, outputs: list[Array], targets: tuple[Any, ...]) -> list[Array]:
    wanted, given = [y.shape for y in outputs], [getattr(target, "shape", target) for target in targets]
    if wanted != given:
        raise OperatorValueError(f"{op_type}: out must have the shapes {wanted}, not {given}")
    return [invoke(STORE, (output,), target) for output, target in zip(outputs, targets, strict=True)]
