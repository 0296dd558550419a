"""The parent's side of a DataLoader's worker processes.

Batches are dealt to the workers in turn and collected in the same order, by the thread that iterates: there is no
helper thread, no lock, and no queue that a dying worker could leave locked. The parent never blocks in a send, so a
long list of indices cannot deadlock against a long reply.
"""

import math
import multiprocessing
import os
import select
import signal
import socket
import time
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from engine._runtime import lazy
from engine._runtime.errors import MXNetError
from engine.gluon.data import _worker
from engine.gluon.data._batching import BatchMaker
from engine.gluon.data._transport import Channel, ParentSlot
from engine.gluon.data._worker import Failure, Setting

# A worker's own children can keep its socket open, so a wait also looks at the processes this often.
_WATCH_SECONDS = 0.05
_SPARE_SLOTS = 2  # for each worker: the batch that a loop holds, and the one before, which tasks may still be reading

_parent_ends: set[socket.socket] = set()


def _close_parent_ends() -> None:
    """A child that kept these would keep the workers alive after their parent."""
    while _parent_ends:
        _parent_ends.pop().close()


os.register_at_fork(after_in_child=_close_parent_ends)


class WorkerTimeout(MXNetError, TimeoutError, multiprocessing.TimeoutError):
    """A batch took longer than the loader's `timeout`."""

    @classmethod
    def after(cls, seconds: float) -> "WorkerTimeout":
        return cls(f"a DataLoader worker gave no batch in {seconds:g} s: raise `timeout` if the data set is that slow")


class _Worker:
    def __init__(self) -> None:
        self._parent = os.getpid()
        self._ends: list[socket.socket] = []
        self._process: Any = None
        self.busy: deque[ParentSlot] = deque()
        self._idle: list[ParentSlot] = []

    def _connect(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        _parent_ends.add(ours)
        self._ends.append(ours)
        ours.setblocking(False)
        return theirs

    def start(self, maker: BatchMaker) -> None:
        # MXNet programs count on fork, whatever Python's default is: their data sets need not be picklable.
        method = multiprocessing.get_start_method(allow_none=True) or "fork"
        lazy.load(f"multiprocessing.popen_{'spawn_posix' if method == 'spawn' else method}")
        streams = _worker.standard_streams() if method == "fork" else None
        with self._connect() as connection, self._connect() as lifeline:
            self.channel = Channel(self._ends[0])
            process = multiprocessing.get_context(method).Process(  # type: ignore[attr-defined]
                target=_worker.main, args=(maker, connection, lifeline, streams), name="DataLoader worker", daemon=True
            )
            process.start()
            self._process = process
            # multiprocessing ends the processes in this set at exit, even the exit of a forked child.
            multiprocessing.process._children.discard(process)  # type: ignore[attr-defined]

    def is_alive(self) -> bool:
        if self._parent != os.getpid() or self._process is None:
            return False
        hang_up = select.poll()
        hang_up.register(self.channel.socket, 0)
        return not hang_up.poll(0) and self._process.is_alive()

    def stop(self) -> None:
        process, self._process = self._process, None
        for end in self._ends:
            _parent_ends.discard(end)
            end.close()
        self.busy.clear()
        self._idle.clear()
        if process and self._parent == os.getpid():
            process.kill()
            process.join()

    def obituary(self) -> MXNetError:
        self._process.join(2)  # its socket closes a moment before it can be waited for
        status = self._process.exitcode
        if status is None:
            cause = "closed its connection"
        elif status >= 0:
            cause = f"exited with status {status}"
        else:
            cause = f"was killed by signal {-status} ({signal.strsignal(-status)})"
            cause += ", perhaps because memory ran out" if -status == signal.SIGKILL else ""
        return MXNetError(f"a DataLoader worker (process {self._process.pid}) {cause}")

    def request(self, indices: Sequence[Any], setting: Setting, batch_number: int) -> None:
        slot = next((slot for slot in reversed(self._idle) if not slot.is_mapped()), None)
        if slot is None and len(self._idle) > _SPARE_SLOTS:
            slot = self._idle[0]
        if slot is None:
            slot = ParentSlot(len(self.busy) + len(self._idle))
        else:
            self._idle.remove(slot)
        self.busy.append(slot)
        self.channel.send((indices, setting, batch_number, slot.number, slot.reclaim()))

    def reply(self) -> tuple[ParentSlot, Any]:
        message = self.channel.receive()
        slot = self.busy.popleft()
        self._idle.append(slot)
        if not isinstance(message, Failure) and message[2]:
            slot.descriptor = self.channel.descriptors.popleft()
        return slot, message


def _stop_all(workers: list[_Worker]) -> None:
    while workers:
        workers.pop().stop()


class Crew:
    """Worker processes that serve one epoch at a time. They end with this object."""

    def __init__(self, maker: BatchMaker, size: int, timeout: float) -> None:
        self._timeout = timeout
        self._workers = [_Worker() for _ in range(size)]
        self._awaited: deque[_Worker] = deque()
        self.stop = weakref.finalize(self, _stop_all, self._workers)
        self.stop.atexit = False  # they end with the process, and until then a daemon thread may be using them
        with self._stopping_on_error():
            for worker in self._workers:
                worker.start(maker)

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        # An interrupt may have cut a message in two, and nothing more on that socket could be trusted.
        try:
            yield
        except BaseException:
            self.stop()
            raise

    def is_fit(self) -> bool:
        return bool(self._workers) and all(worker.is_alive() for worker in self._workers)

    def begin(self, setting: Setting) -> None:
        """Start an epoch. What an abandoned one had asked for is thrown away as it arrives."""
        self._setting, self._requested, self._unwanted = setting, 0, len(self._awaited)

    def submit(self, indices: Sequence[Any]) -> None:
        with self._stopping_on_error():
            self._drop_unwanted()
            worker = self._workers[self._requested % len(self._workers)]
            self._awaited.append(worker)
            worker.request(indices, self._setting, self._requested)
            self._requested += 1

    def collect(self) -> Any:
        with self._stopping_on_error():
            slot, message = self._next_reply()
        if isinstance(message, Failure):
            raise message.exception()
        return slot.unpack(*message[:2])

    def _drop_unwanted(self) -> None:
        while self._unwanted:
            self._next_reply()
            self._unwanted -= 1

    def _next_reply(self) -> tuple[ParentSlot, Any]:
        worker, deadline, dead = self._awaited.popleft(), time.monotonic() + self._timeout, None
        while True:
            try:
                return worker.reply()
            except EOFError:
                raise worker.obituary() from None
            except BlockingIOError:
                pass
            if dead:
                raise dead.obituary()
            if not self._wait_for(worker, min(_WATCH_SECONDS, deadline - time.monotonic())):
                dead = next((each for each in self._workers if not each.is_alive()), None)
                if not dead and time.monotonic() >= deadline:
                    raise WorkerTimeout.after(self._timeout)

    def _wait_for(self, worker: _Worker, seconds: float) -> bool:
        """Go on sending while waiting for a reply. False if nothing happened."""
        watch = select.poll()
        for each in self._workers:
            each.channel.flush()
            events = select.POLLIN * (each is worker) | select.POLLOUT * bool(each.channel.unsent)
            if events:
                watch.register(each.channel.socket, events)
        events_seen = [event for _, event in watch.poll(max(0, math.ceil(seconds * 1000)))]
        return bool(events_seen) and not any(event & select.POLLHUP for event in events_seen)
