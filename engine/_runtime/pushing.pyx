"""Making a Python function a task."""

from cpython.contextvars cimport PyContext_CopyCurrent, get_value

from engine._core.handles cimport Handle, Ticket

from .jobs cimport Job

from engine._core.abi import PushFlag
from engine._core.scheduler import Status
from engine._runtime import scopes
from engine._runtime.context import usable
from engine._runtime.explain import deadlock_error
from engine._runtime.frontend import abi
from engine._runtime.futures import Future
from engine._runtime.jobs import name_of
from engine._runtime.waiting import await_urgent, block

MAX_PRIORITY = 2**31 - 2
OVERWRITES = int(PushFlag.OVERWRITES)
push_entry = abi.push
cdef object recording = scopes.recording, new_future = Future.__new__


def push_job(function, tuple args, reads, writes, label, flags=0, priority=0, ctx=None):
    if isinstance(reads, Handle) or isinstance(writes, Handle):
        raise TypeError("reads and writes are lists: write writes=[v], not writes=v")
    if not callable(function):
        raise TypeError(f"a task must be callable, got {function!r}")
    if type(priority) is not int or (priority and abs(priority) > MAX_PRIORITY):
        raise ValueError(f"priority must be an int from {-MAX_PRIORITY} to {MAX_PRIORITY}, got {priority!r}")
    context = PyContext_CopyCurrent()
    if get_value(recording):
        capture = scopes.capturing.get()
        if capture is not None:
            capture.refuse()
        context.run(recording.set, False)
    if ctx is not None:
        context.run(usable(ctx).__enter__)
    cdef Job future = new_future(Future)
    future._call, future._label = (context, function, args), label
    reads, writes = tuple(reads), tuple(writes)
    while True:
        ticket = push_entry(future, reads, writes, priority, flags)
        if type(ticket) is Ticket:
            break
        if ticket != Status.FULL:
            raise deadlock_error(f"pushing {name_of(label)}")
        block(abi.wait_for_room)
    future._ticket = ticket
    if (<Ticket>ticket).urgency:
        await_urgent(ticket)
    return future
