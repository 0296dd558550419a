"""This process's place in an MPI job, and collectives that fail where MPI's own would hang.

MPI requires all ranks to make the same calls, with the same sizes, and checks nothing. So before each collective the
ranks compare a digest of what they are about to do, and leaving the job counts as a call too. A difference is seen by
all of them in the same comparison. It breaks the job: no rank makes another collective, and all say why.
"""

from __future__ import annotations

import ctypes
import hashlib
import itertools
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine._core.handles import Handle, Var
from engine._runtime import launcher, lazy, process, ranks
from engine._runtime.errors import MXNetError
from engine._runtime.futures import Future
from engine._runtime.pushing import MAX_PRIORITY, OVERWRITES, push_job
from engine._runtime.settings import settings
from engine._runtime.waiting import wait_for

# MPI moves data only while it is polled, and its own waits never let go of the core. Ours offer it to other threads
# for some seconds, and then sleep for a fraction of the time waited so far, which bounds the delay that they add.
EAGER_FOR_RANKS, EAGER_FOR_DATA = 0.0005, 0.1
NAP_FRACTION, LONGEST_NAP = 1 / 16, 0.002


class Call(NamedTuple):
    """What the ranks must agree on."""

    verb: str
    items: tuple[str, ...]
    digest: int

    @classmethod
    def of(cls, verb: str, items: Iterable[str] = ()) -> Call:
        items = tuple(items)
        return cls(verb, items, int.from_bytes(hashlib.blake2b(ascii((verb, items)).encode(), digest_size=7).digest()))


_BARRIER, _LEAVE = Call.of("waits at a barrier"), Call.of("has reached the end of its program")


def _finish(request: Any, eager: float) -> None:
    began = time.monotonic()
    while not request.Test():
        waited = time.monotonic() - began
        if waited < eager:
            os.sched_yield()
        else:
            time.sleep(min((waited - eager) * NAP_FRACTION, LONGEST_NAP))


def _disagreement(reports: list[tuple[int, Call]]) -> str:
    other = next(rank for rank, report in enumerate(reports) if report != reports[0])
    numbers, calls = (reports[0][0], reports[other][0]), (reports[0][1], reports[other][1])
    pairs = itertools.zip_longest(calls[0].items, calls[1].items, fillvalue="")
    items = next((pair for pair in pairs if pair[0] != pair[1]), [" ".join(call.items[:1]) for call in calls])
    first, second = [
        f"rank {rank} {call.verb} {item or ('nothing more' if call.items else '')}".strip()
        for rank, call, item in zip((0, other), calls, items, strict=True)
    ]
    if numbers[0] != numbers[1]:
        behind = (0, other)[numbers[1] < numbers[0]]
        return (
            f"the ranks are out of step: {first} in its call {numbers[0]}, but {second} in its call {numbers[1]}. "
            f"A rank skips a call whose input has failed, so rank {behind} lacks a partner"
        )
    advice = (
        "Every rank must take the same number of steps" if _LEAVE in calls else "Every rank must make the same calls"
    )
    return f"the ranks disagree at call {numbers[0]}: {first}, but {second}. {advice}"


def _load_mpi() -> Any:
    try:
        package = lazy.load("mpi4py")
        if "mpi4py.MPI" not in sys.modules:
            # Its own exit function would also run in a forked child, and end the parent's part in the job.
            package.rc.initialize = package.rc.finalize = False
        return lazy.load("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:
        raise MXNetError(f"distributed training needs mpi4py and MPI: pip install 'engine[mpi]' ({error})") from error


def _unlink_segments() -> None:
    """Once every rank has mapped MPICH's shared memory, let the kernel free it with the last of them.

    MPICH removes it only in MPI_Finalize, so each job that failed or was killed would leave megabytes behind.
    """
    for path in set(re.findall(rb" (/dev/shm/mpich_\w+)\n", Path("/proc/self/maps").read_bytes())):
        with suppress(FileNotFoundError):  # another rank was first
            os.unlink(path)


class Job:
    def __init__(self) -> None:
        self.check_process()
        self._mpi = mpi = _load_mpi()
        self._started_mpi = not mpi.Is_initialized()
        self._join()
        self.rank, self.size = self._comm.rank, self._comm.size
        self._order = Var()  # every collective writes it, so they run one at a time, in push order
        self._numbers = itertools.count(1)
        self._broken: str | None = None
        self._left = False
        process.last_words.insert(0, self._at_exit)
        # MPI_Finalize begins by deleting this attribute, which covers a program that calls it itself.
        mpi.COMM_SELF.Set_attr(mpi.Comm.Create_keyval(delete_fn=lambda *_: self._leave()), None)

    def _join(self) -> None:
        mpi, seconds = self._mpi, settings.join_seconds
        reason = f"not every rank created its kvstore within MXNET_KVSTORE_JOIN_SECONDS, {seconds:g} s"
        watchdog = threading.Timer(seconds, ranks.end_job, [reason, True])
        watchdog.daemon = True
        watchdog.start()
        try:
            if self._started_mpi:
                # mpi4py would hold the GIL while this waits for the other ranks.
                provided = ctypes.byref(ctypes.c_int())
                ctypes.CDLL(mpi.__file__).MPI_Init_thread(None, None, mpi.THREAD_MULTIPLE, provided)
                mpi.COMM_WORLD.Set_errhandler(mpi.ERRORS_RETURN)
            if mpi.Is_finalized() or mpi.Query_thread() != mpi.THREAD_MULTIPLE:
                raise MXNetError("a distributed kvstore needs MPI to be running, with THREAD_MULTIPLE")
            self._comm, request = mpi.COMM_WORLD.Idup()
            _finish(request, EAGER_FOR_RANKS)
        finally:
            watchdog.cancel()
        _unlink_segments()
        # Each process would otherwise train alone, and believe itself rank 0.
        if self._comm.size < launcher.RANKS:
            raise MXNetError(f"{launcher.RANKS} ranks were launched by an mpiexec of another MPI than mpi4py's")
        if self._comm.size == 1 and os.environ.get("DMLC_NUM_WORKER", "1") != "1":
            raise MXNetError("DMLC_NUM_WORKER is for MXNet's parameter server: start the ranks with mpiexec instead")

    @staticmethod
    def check_process() -> None:
        if ranks.is_forked_child():
            raise MXNetError("a forked child is not a rank of the job, so it cannot use a distributed kvstore")

    def push(
        self, name: str, call: Call, work: Callable[..., None], reads: Iterable[Handle], writes: Iterable[Handle]
    ) -> Future:
        """Push a task that calls `work()` once every rank has come to the same call. It must fill `writes`."""
        self.check_process()
        if self._broken or self._left:
            raise MXNetError(self._broken or "this rank has left the job")
        arguments = next(self._numbers), call, work
        return push_job(self._run, arguments, reads, (*writes, self._order), name, OVERWRITES, MAX_PRIORITY)

    def _run(self, number: int, call: Call, work: Callable[..., None]) -> None:
        self._agree(number, call)
        try:
            work()
        except BaseException as error:  # the others are in the collective, where nothing can reach them
            ranks.end_job(f"a collective failed: {error!r}")

    def _agree(self, number: int, call: Call) -> None:
        if not self._broken:
            extremes = np.array([number, call.digest, -number, -call.digest], np.int64)
            _finish(self._comm.Iallreduce(self._mpi.IN_PLACE, extremes, self._mpi.MAX), EAGER_FOR_RANKS)
            if extremes.tolist() == [number, call.digest, -number, -call.digest]:
                return
            self._broken = _disagreement(self._comm.allgather((number, call)))
        raise MXNetError(self._broken)

    def sum(self, source: NDArray[Any] | None, target: NDArray[Any]) -> None:
        """For a task's `work`. With no source, the sum is in place."""
        _finish(self._comm.Iallreduce(self._mpi.IN_PLACE if source is None else source, target), EAGER_FOR_DATA)

    def broadcast(self, memory: NDArray[Any]) -> None:
        """For a task's `work`."""
        _finish(self._comm.Ibcast(memory.view(np.uint8)), EAGER_FOR_DATA)

    def barrier(self) -> None:
        self.push("barrier", _BARRIER, lambda: None, (), ()).result()

    def _leave(self) -> None:
        if self._left or ranks.is_forked_child():
            return
        self._left = True
        try:
            with suppress(MXNetError):
                wait_for(self._order, True)
            with suppress(MXNetError):
                self._agree(next(self._numbers), _LEAVE)
            if self._broken:
                # The others first get to handle the error, such as by saving a checkpoint.
                ranks.say(f"rank {self.rank}: {self._broken}")
                _finish(self._comm.Ibarrier(), 0)
                ranks.end_job("the ranks did not make the same calls")
        except KeyboardInterrupt:
            ranks.end_job("interrupted while it waited for the other ranks")

    def _at_exit(self) -> None:
        if ranks.is_forked_child():
            return
        ranks.end_job_if_failed()
        if self.size > 1 and not self._left and process.work_was_abandoned():
            ranks.end_job("it is exiting with tasks unfinished")
        self._leave()
        if self._started_mpi and not self._mpi.Is_finalized():
            self._mpi.Finalize()


@cache
def join() -> Job:
    """The job, which all distributed stores share. The first call waits for every rank to make its own."""
    return Job()
