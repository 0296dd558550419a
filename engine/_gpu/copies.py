"""Copies between main memory and a device, and between devices. Each runs on a copy lane, beside the kernels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._gpu import cuda
from engine._gpu.cells import Span, acquire, checks_of, publish
from engine._gpu.checks import raise_failure
from engine._gpu.lanes import Lane

# Ordinary memory passes through pinned pieces of at most this size, and only so many are held ahead of the device.
PIECE_BYTES = 16 << 20
_MOST_HELD = 32


def copy(lane: Lane, target: int, source: int, nbytes: int) -> None:
    """Between any two addresses that the device can reach."""
    runtime = cuda.cupy.cuda.runtime
    arguments = target, source, nbytes, runtime.memcpyDefault, lane.stream.ptr
    if lane.name == "compute":  # it is timed as a part of its operator
        runtime.memcpyAsync(*arguments)
    else:
        lane.stopwatch.run("copy to or from the host", runtime.memcpyAsync, *arguments)


def send(lane: Lane, target: int, values: NDArray[np.uint8]) -> None:
    """The caller may change the values as soon as this returns."""
    for start in range(0, values.size, PIECE_BYTES):
        if start:  # or a large array would be pinned whole
            lane.let_go(_MOST_HELD)
        piece = values[start : start + PIECE_BYTES]
        staged = cuda.pinned(piece.size)
        staged[:] = piece
        copy(lane, target + start, staged.ctypes.data, staged.size)
        lane.hold(staged)


def _receive(lane: Lane, target: NDArray[np.uint8], source: int) -> None:
    """Waits until the values are there."""
    for start in range(0, target.size, PIECE_BYTES):
        staged = cuda.pinned(min(PIECE_BYTES, target.size - start))
        copy(lane, staged.ctypes.data, source + start, staged.size)
        lane.record().event.synchronize()
        target[start : start + staged.size] = staged


def _bytes_of(values: NDArray[Any]) -> NDArray[np.uint8]:
    return values.reshape(-1).view(np.uint8)


def upload(values: NDArray[Any], target: Span, is_pinned: bool) -> None:
    cell, offset = target
    with cell.device.uploads as lane:
        lane.let_go(_MOST_HELD)
        address = cell.address(lane) + offset
        acquire(lane, (), [cell])
        try:
            if is_pinned:
                copy(lane, address, values.ctypes.data, values.nbytes)
            else:
                send(lane, address, _bytes_of(values))
        finally:
            lane.hold(cell.blocks)
            mark = publish(lane, (), [cell], () if values.nbytes == cell.nbytes else cell.checks)
    if is_pinned:  # the task must keep writers away from the source until it has been read
        mark.event.synchronize()


def download(source: Span, values: NDArray[Any], is_pinned: bool) -> None:
    cell, offset = source
    if not cell.blocks:  # it was never written, so any values will do
        return
    with cell.device.downloads as lane:
        acquire(lane, [cell], ())
        if is_pinned or not values.size:
            copy(lane, values.ctypes.data, cell.address(lane) + offset, values.nbytes)
            lane.record().event.synchronize()
        else:
            _receive(lane, _bytes_of(values), cell.address(lane) + offset)
    raise_failure(cell.checks)


def cross(source: Span, target: Span, nbytes: int) -> None:
    """From one device to another."""
    (origin, start), (cell, offset) = source, target
    with cell.device.uploads as lane:
        lane.let_go(_MOST_HELD)
        address = cell.address(lane) + offset
        acquire(lane, [origin], [cell])
        try:
            if origin.blocks:
                ends = address, cell.device.number, origin.address(lane) + start, origin.device.number
                copy_peer = cuda.cupy.cuda.runtime.memcpyPeerAsync
                lane.stopwatch.run("copy between GPUs", copy_peer, *ends, nbytes, lane.stream.ptr)
        finally:
            lane.hold((origin.blocks, cell.blocks))
            publish(lane, [origin], [cell], checks_of([origin] if nbytes == cell.nbytes else [origin, cell]))
