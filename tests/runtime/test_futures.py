import asyncio
import concurrent.futures
import threading

import pytest

import engine
from engine import Var, push


def test_state_follows_the_task():
    v, started, gate = Var(), threading.Event(), threading.Event()
    first = push(lambda: (started.set(), gate.wait(), 7)[2], writes=[v])
    second = push(int, writes=[v])
    started.wait()
    assert first.running() and not second.running() and not first.done() and not first.cancel()
    gate.set()
    engine.wait(v)
    assert first.done() and second.done() and first.result() == 7 and first.exception() is None
    assert "_condition" not in vars(first)


def test_cancelling_fails_what_the_task_would_have_written():
    a, b, gate, ran = Var(), Var(), threading.Event(), []
    push(gate.wait, writes=[a])
    future = push(ran.append, 1, reads=[a], writes=[b])
    future.add_done_callback(ran.append)
    dependent = push(ran.append, 2, reads=[b])
    assert future.cancel() and future.cancelled() and future.done() and ran == [future]
    with pytest.raises(concurrent.futures.CancelledError):
        future.result()
    gate.set()
    assert "cancelled" in str(dependent.exception()) and not dependent.cancelled()
    engine.wait_all()
    assert ran == [future]


def test_callbacks_run_once_and_do_not_hide_a_failure():
    gate, called = threading.Event(), []
    future = push(lambda: (gate.wait(), 1 / 0))
    future.add_done_callback(called.append)
    gate.set()
    with pytest.raises(engine.MXNetError, match="ZeroDivisionError"):
        engine.wait_all()
    future.add_done_callback(called.append)
    assert called == [future, future]


def test_the_standard_library_can_wait_for_it():
    gate = threading.Event()
    slow, failing = push(gate.wait), push(lambda: 1 / 0)
    done, pending = concurrent.futures.wait([slow, failing], 30, concurrent.futures.FIRST_EXCEPTION)
    assert (done, pending) == ({failing}, {slow})
    gate.set()
    futures = [push(int, str(i)) for i in range(200)]
    assert sorted(future.result() for future in concurrent.futures.as_completed(futures, 30)) == list(range(200))


def test_it_can_be_awaited_and_scopes_stay_in_their_coroutine():
    async def on(device):
        with engine.cpu(device):
            await push(int)
            return await push(engine.current_context)

    async def main():
        with pytest.raises(ZeroDivisionError):
            await push(lambda: 1 / 0)
        return await asyncio.gather(*map(on, range(8)))

    assert asyncio.run(main()) == [engine.cpu(device) for device in range(8)]
    engine.wait_all()  # the failure has been seen
