"""Faults to plant in a running process. Each makes the real core misbehave; none forges a trace."""

import ctypes
import sys

from engine._core import abi as core
from engine._core import plan_cache, scheduler
from engine._ctypes_fallback.entries import _address_of, _signature_of
from engine._runtime.frontend import abi


def exported(module, name, result, *parameters):
    """A C function of the core, called with the GIL held."""
    capsule = module.__pyx_capi__[name]
    return ctypes.PYFUNCTYPE(result, *parameters)(_address_of(capsule, _signature_of(capsule)))


def rebind(name, replacement):
    """Replaces an entry of the loaded frontend, also where a module has given it a name of its own."""
    original = getattr(abi, name)
    for namespace in [abi, *[module for path, module in sys.modules.items() if path.startswith("engine.")]]:
        for alias in [alias for alias, value in vars(namespace).items() if value is original]:
            setattr(namespace, alias, replacement)


def gil_held_in_a_wait():
    parameters = ctypes.py_object, ctypes.py_object, ctypes.c_int, ctypes.c_double
    rebind("wait_for_task", exported(core, "wait_for_task", ctypes.c_int, *parameters))


def write_declared_as_a_read():
    push = abi.push
    rebind("push", lambda job, reads, writes, *rest: push(job, reads + writes[:1], writes[1:], *rest))


def lost_release_of_a_variable():
    rebind("answer", lambda ticket, report: True)


def lost_release_of_an_array():
    view = abi.view

    def view_and_leak(array, *rest):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(array))
        return view(array, *rest)

    rebind("view", view_and_leak)


def inverted_lock_order():
    lock_scheduler = exported(scheduler, "enter_if_free", ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
    unlock_scheduler = exported(scheduler, "leave", None)
    look_up_plan = exported(plan_cache, "find", ctypes.py_object, ctypes.c_char_p, ctypes.c_int)
    horizon = abi.horizon

    def horizon_after_inversion():
        lock_scheduler(None, 0, None)
        look_up_plan(bytes(8), 1)
        unlock_scheduler()
        return horizon()

    rebind("horizon", horizon_after_inversion)


def ignored_priority():
    push = abi.push
    rebind("push", lambda job, reads, writes, priority, flags: push(job, reads, writes, 0, flags))


def wait_that_returns_early():
    rebind("wait_for_scope", lambda *arguments: 0)


def decision_in_a_frontend():
    """Harmless, so only the comparison with the other frontend can notice."""
    failure = abi.failure
    rebind("failure", lambda ticket, observe: (abi.state(ticket), failure(ticket, observe))[1])


FAULTS = {
    fault.__name__: fault
    for fault in (
        gil_held_in_a_wait,
        write_declared_as_a_read,
        lost_release_of_a_variable,
        lost_release_of_an_array,
        inverted_lock_order,
        ignored_priority,
        wait_that_returns_early,
        decision_in_a_frontend,
    )
}
