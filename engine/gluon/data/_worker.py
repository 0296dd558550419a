"""The life of a worker process."""

import contextvars
import fcntl
import gc
import io
import os
import pickle
import random
import select
import signal
import socket
import sys
import traceback
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from engine._runtime import random_keys
from engine._runtime.errors import MXNetError
from engine._runtime.scopes import numpy_arrays, numpy_shapes
from engine.gluon.data._batching import BatchMaker
from engine.gluon.data._transport import Channel, WorkerSlot


class Setting(NamedTuple):
    """What a worker takes from the thread that started an epoch."""

    numpy_shapes: bool
    numpy_arrays: bool
    numpy_seed: int
    python_seed: int
    engine_seed: int

    def apply(self, batch_number: int) -> None:
        """Seeding each batch makes it the same whichever worker makes it, and whatever that one did before."""
        numpy_shapes.set(self.numpy_shapes)
        numpy_arrays.set(self.numpy_arrays)
        np.random.seed([*divmod(self.numpy_seed, 1 << 32), *divmod(batch_number, 1 << 32)])
        random.seed(self.python_seed << 64 | batch_number)
        random_keys.seed(self.engine_seed + batch_number)


class WorkerTraceback(Exception):
    """Where in a worker an exception was raised. It is that exception's `__cause__`."""


class Failure(NamedTuple):
    """An exception in a form that can always be sent."""

    pickled: bytes
    text: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        pickled = b""
        if isinstance(error, Exception):  # a worker's sys.exit must not end the training script quietly
            with suppress(Exception):
                pickled = pickle.dumps(error)
        return cls(pickled, "".join(traceback.format_exception(error)).rstrip())

    def exception(self) -> Exception:
        try:
            error = pickle.loads(self.pickled)
        except Exception:
            return MXNetError(f"a DataLoader worker failed:\n{self.text}")
        error.__cause__ = WorkerTraceback(f"in a DataLoader worker:\n{self.text}")
        return error


def _die_with(lifeline: socket.socket) -> None:
    """Have the kernel kill this process when the other end closes, even if we are stuck in C code with the GIL.

    PR_SET_PDEATHSIG would fire when the *thread* that started us ends.
    """
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    watch = select.poll()
    watch.register(lifeline, select.POLLIN)
    if watch.poll(0):
        os._exit(1)


Streams = dict[str, tuple[int, str, str | None]]  # descriptor, encoding and error handler, by the name in `sys`


def standard_streams() -> Streams:
    """Ask before a fork. Without a GIL even `fileno` takes a lock, which the child may find held."""
    streams = {}
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            with suppress(OSError, ValueError):
                streams[name] = stream.fileno(), stream.encoding, stream.errors
    return streams


def _renew_locks(streams: Streams) -> list[Any]:
    """Replace what another of the parent's threads may have had locked at the fork. The result must be kept alive."""
    np.random.set_bit_generator(type(np.random.get_bit_generator())(0))  # type: ignore[attr-defined]
    inherited = [sys.stdout, sys.stderr]
    for name, (descriptor, encoding, errors) in streams.items():
        # By lines, because a worker ends by SIGKILL.
        with suppress(OSError):
            setattr(sys, name, open(descriptor, "w", 1, encoding, errors, closefd=False))  # noqa: SIM115
    return inherited


def main(maker: BatchMaker, connection: socket.socket, lifeline: socket.socket, forked_streams: Streams | None) -> None:
    _die_with(lifeline)
    gc.freeze()  # collecting inherited objects would copy their pages, and run finalizers that are the parent's to run
    _inherited = _renew_locks(standard_streams() if forked_streams is None else forked_streams)
    signal.set_wakeup_fd(-1)
    # Ctrl-C reaches the whole process group, and is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    connection.setblocking(True)
    with suppress(EOFError, ConnectionError):  # the parent has hung up
        contextvars.Context().run(_serve, maker, Channel(connection))  # the forking thread's scopes do not apply
    os._exit(0)  # a normal exit would finish, and report on, the tasks that it inherited


def _serve(maker: BatchMaker, channel: Channel) -> None:
    slots: dict[int, WorkerSlot] = {}
    while True:
        indices, setting, batch_number, slot_number, reuse = channel.receive()
        if not reuse:
            slots[slot_number] = WorkerSlot()
        slot, descriptor = slots[slot_number], None
        slot.clear()
        reply: Any
        try:
            setting.apply(batch_number)
            pickled, buffers, descriptor = slot.pack(maker(indices, slot.allocate))
            reply = pickled, buffers, descriptor is not None
        except BaseException as error:
            reply = Failure.of(error)
        channel.send(reply, descriptor)
