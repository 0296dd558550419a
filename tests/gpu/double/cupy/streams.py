"""Devices, streams, events and graphs. Work runs on the thread that waits for it, and only as much as that needs."""

import os
import random
import threading
import time
from collections import Counter, deque
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

lock = threading.RLock()
counts = Counter()  # of the launches of kernels and of graphs, of events recorded, and of timing events
jitter = None  # a Random, to have every call let some stream get ahead as well

_running = threading.Event()
_running.set()
_streams = {}
_process = None  # the one in which CUDA started


class CUDARuntimeError(RuntimeError):
    pass


def initialize():
    global _process
    _process = _process or os.getpid()
    if _process != os.getpid():
        os.write(2, b"a forked child called CUDA\n")
        os.abort()


def device_count():
    initialize()
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        raise CUDARuntimeError("cudaErrorNoDevice: no CUDA-capable device is detected")
    return 2


@contextmanager
def stalled():
    """Nothing finishes, so a wait for the device blocks."""
    _running.clear()
    try:
        yield
    finally:
        _running.set()


@contextmanager
def jittering(seed):
    global jitter
    jitter = random.Random(seed)
    try:
        yield
    finally:
        jitter = None


class _Current(threading.local):
    def __init__(self):
        self.devices, self.streams, self.handles = [0], [], {}
        self.is_bound = False


_current = _Current()


def current_device():
    return _current.devices[-1]


def current_context():
    """A thread has none until it sets a device."""
    initialize()
    return _current.is_bound and 1 + current_device()


def current_stream():
    return next((each for each in reversed(_current.streams) if each.device == current_device()), Stream.null)


def by_pointer(pointer):
    return Stream.null if pointer in (None, 0, 1) else _streams[pointer].stream


class _Handle:
    def __init__(self, handle, destroy):
        self.handle, self._destroy = handle, destroy

    def __del__(self):
        self._destroy(self.handle)


library = SimpleNamespace(create=lambda: initialize() or 1, destroy=lambda handle: initialize())


def use_library(name):
    Device()._get_handle(f"{name}_handles", library.create, library.destroy)


class Device:
    def __init__(self, device=None):
        self.id = current_device() if device is None else device

    def _get_handle(self, name, create_func, destroy_func):
        """It dies with the thread."""
        if (name, self.id) not in _current.handles:
            _current.handles[name, self.id] = _Handle(create_func(), destroy_func)

    def __enter__(self):
        initialize()
        _current.is_bound |= self.id != current_device()
        _current.devices.append(self.id)
        return self

    def use(self):
        _current.devices[-1], _current.is_bound = self.id, True

    def __exit__(self, *exception):
        _current.devices.pop()
        _current.is_bound = True


class _Queue:
    def __init__(self, stream, device):
        self.stream, self.device, self.work, self.given, self.done = stream, device, deque(), 0, 0

    def run_to(self, position):
        with lock, np.errstate(all="ignore"):
            while self.done < position:
                self.work.popleft()()
                self.done += 1


def finish_everything():
    _running.wait()
    for queue in list(_streams.values()):
        queue.run_to(queue.given)


class Stream:
    def __init__(self, *, non_blocking):
        initialize()
        assert non_blocking
        self.device, self.ptr, self._captured = current_device(), id(self), None
        _streams[self.ptr] = _Queue(self, self.device)

    @property
    def queue(self):
        # The null stream is that of whichever device is current.
        return _streams[self.ptr or -1 - current_device()]

    def __enter__(self):
        assert self.device == current_device()
        _current.streams.append(self)
        return self

    def __exit__(self, *exception):
        _current.streams.pop()

    def enqueue(self, work):
        initialize()
        if self._captured is not None:
            return self._captured.append(work)
        with lock:
            self.queue.work.append(work)
            self.queue.given += 1
            if (dice := jitter) and _running.is_set() and dice.random() < 0.2:
                queue = dice.choice([each for each in _streams.values() if each.work])
                queue.run_to(dice.randint(queue.done, queue.given))

    def wait_event(self, event):
        queue, position = event.point
        self.enqueue(lambda: queue.run_to(position))

    def record(self):
        event = Event()
        event.record(self)
        return event

    def synchronize(self):
        self.record().synchronize()

    def begin_capture(self):
        self._captured = []

    def is_capturing(self):
        return self._captured is not None

    def end_capture(self):
        graph, self._captured = Graph(self._captured), None
        return graph


Stream.null = object.__new__(Stream)
Stream.null.ptr, Stream.null._captured = 0, None
_streams.update({-1 - device: _Queue(Stream.null, device) for device in range(2)})


class Event:
    def __init__(self, block=False, disable_timing=False):
        initialize()
        self._device, self._timed = current_device(), not disable_timing
        counts["timing events"] += self._timed

    def record(self, stream):
        initialize()
        assert self._device == stream.queue.device and not stream.is_capturing()
        with lock:
            counts["events"] += 1
            if self._timed:
                counts["timings"] += 1
                stream.enqueue(lambda: setattr(self, "_reached", time.monotonic_ns()))
            self.point = stream.queue, stream.queue.given

    @property
    def done(self):
        queue, position = self.point
        return queue.done >= position

    def synchronize(self):
        initialize()
        queue, position = self.point
        if queue.done < position:
            _running.wait()
            queue.run_to(position)


def get_elapsed_time(start_event, end_event):
    initialize()
    if not (start_event._timed and end_event._timed and start_event._device == end_event._device):
        raise CUDARuntimeError("cudaErrorInvalidResourceHandle")
    if not (start_event.done and end_event.done):
        raise CUDARuntimeError("cudaErrorNotReady")
    return float(np.float32((end_event._reached - start_event._reached) / 1e6))


class Graph:
    def __init__(self, work):
        self._work = work

    def launch(self, stream):
        counts["graphs"] += 1
        for work in self._work:
            stream.enqueue(work)
