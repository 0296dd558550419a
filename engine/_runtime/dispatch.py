"""What both frontends do when the core answers an operator call with anything but its result."""

from __future__ import annotations

from typing import Any

from engine._core import hooks
from engine._core.handles import Operator, Ticket
from engine._core.scheduler import Status
from engine._runtime.explain import deadlock_error
from engine._runtime.frontend import abi
from engine._runtime.waiting import await_urgent, block

_MISS, _FULL, _COERCE = int(Status.MISS), int(Status.FULL), int(Status.COERCE)


def settle(answer: Any, operator: Operator, inputs: tuple[Any, ...], out: Any) -> Any:
    while type(answer) is int:
        if answer == _MISS:
            abi.register_plan(operator, inputs, out, hooks.plan_miss(operator, inputs, out))
        elif answer == _FULL:
            block(abi.wait_for_room)
        elif answer == _COERCE:
            inputs = hooks.coerce(operator, inputs)
            if inputs is NotImplemented:
                return NotImplemented
        else:
            raise deadlock_error(operator.name)
        answer = abi.invoke(operator, inputs, out)
    if type(answer) is Ticket:
        await_urgent(answer)
        return answer.result
    return answer


hooks.settle = settle
