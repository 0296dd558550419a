"""Plans for calls that involve a GPU."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

from engine._core.handles import Kind
from engine._core.plan import GpuPlan, Plan
from engine._gpu import copies, cuda, forms
from engine._gpu.calls import new_job
from engine._gpu.cells import Span
from engine._gpu.devices import Device
from engine._gpu.routines import Routine
from engine._ops.autodiff.tape import STORE
from engine._ops.declare import Operator
from engine._ops.shapes import Shape
from engine._runtime.frontend import abi

# Only an assignment, which is what `copyto` is, and its gradients may take values from one context to another.
_MOVES = re.compile(rf"{STORE.name}(_backward)*")


def plan(
    operator: Operator, inputs: int, kinds: Sequence[Any], shapes: Sequence[Shape], trace: Callable[[Any], Plan]
) -> Plan | GpuPlan:
    """`kinds` and `shapes` are the operands'. `trace` lowers the call with the given forms."""
    arrays = [kind for kind in kinds if isinstance(kind, Kind)]
    contexts = dict.fromkeys([kind.context for kind in arrays])
    if operator.home is not None and len(kinds) == inputs:  # `out` decides where the results go, if it is given
        contexts[operator.home[0]] = None
    if len(contexts) > 1 and not _MOVES.fullmatch(operator.name):
        places = " and ".join(map(str, contexts))
        raise ValueError(f"the arrays must be on one context, not on {places}; move them with as_in_context")
    lowered = trace(forms)
    if not lowered.steps:
        return lowered

    specs = [kind.spec(shape) if isinstance(kind, Kind) else None for kind, shape in zip(kinds, shapes, strict=True)]
    specs += [output.spec if output.view_of is None else None for output in lowered.outputs]
    device: Device = next(spec.kind.gpu for spec in reversed(specs) if spec and spec.kind.gpu)
    routine = Routine(operator.name, device, lowered, inputs, [spec.nbytes if spec else None for spec in specs])
    run = routine.run_briefly if routine.is_brief else routine.run
    if len(contexts) > 1:
        source, target = specs[0], specs[-1]
        plain = operator.op is STORE.op and source and target and source.kind.dtype == target.kind.dtype
        if plain and prod(shapes[0]) == prod(shapes[-1]):
            run = partial(_move_only, specs[0].nbytes)  # type: ignore[union-attr]
        else:
            away = {slot: spec.nbytes for slot, spec in enumerate(specs) if spec and spec.kind.gpu is not device}
            run = partial(_run_abroad, run, device, inputs, away)
    return GpuPlan(lowered.outputs, partial(new_job, cuda, operator.name, run), lowered.updated, lowered.may_alias)


def _move(source: Any, target: Any, nbytes: int) -> None:
    """Each is a Span or an array in main memory."""
    if type(source) is not tuple:
        copies.upload(abi.expose(source, False), target, _is_pinned(source))
    elif type(target) is not tuple:
        copies.download(source, abi.expose(target, False), _is_pinned(target))
    else:
        copies.cross(source, target, nbytes)


def _is_pinned(array: Any) -> bool:
    return array._spec.kind.context.device_type == "cpu_pinned"


def _move_only(nbytes: int, operands: list[Any], overlapping: list[int]) -> None:
    _move(operands[0], operands[1], nbytes)


def _run_abroad(
    run: Callable[..., None],
    device: Device,
    inputs: int,
    away: dict[int, int],
    operands: list[Any],
    overlapping: list[int],
) -> None:
    """Cast or broadcast on the device, with stand-ins for the operands that are `away`."""
    stand_ins: dict[int, Span] = {slot: (device.new_cell(nbytes), 0) for slot, nbytes in away.items()}
    for slot, nbytes in away.items():
        if slot < inputs:
            _move(operands[slot], stand_ins[slot], nbytes)
    run([stand_ins.get(slot, operand) for slot, operand in enumerate(operands)], overlapping)
    for slot, nbytes in away.items():
        if slot >= inputs:
            _move(stand_ins[slot], operands[slot], nbytes)
