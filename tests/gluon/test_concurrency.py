import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import engine as mx
from engine import gluon, nd
from engine.gluon import _turns, nn


@pytest.mark.parametrize("hybridize", [False, True])
def test_simultaneous_first_calls_initialize_and_trace_once(hybridize):
    threads, filled, traced, all_queued = 4, [], [], threading.Event()

    def let_the_others_arrive():
        while not all_queued.wait(0.001):
            if len({owner for owner, _ in _turns._queue}) == threads:
                all_queued.set()

    class Counting(mx.init.Uniform):
        def _init_weight(self, name, arr):
            filled.append(name)
            let_the_others_arrive()
            super()._init_weight(name, arr)

    class Net(nn.Dense):
        def hybrid_forward(self, F, x, **params):
            if F is mx.sym:
                traced.append(x)
                let_the_others_arrive()
            return super().hybrid_forward(F, x, **params)

    net = Net(3)
    net.initialize(Counting())
    net.hybridize(hybridize)
    with ThreadPoolExecutor(threads) as pool:
        results = list(pool.map(lambda _: net(nd.ones((1, 2))).tolist(), range(threads)))
    assert results == results[:1] * threads and (len(filled), len(traced)) == (1, hybridize)


def test_name_scopes_belong_to_their_task():
    async def build(prefix):
        with gluon.Block(prefix=prefix).name_scope():
            await asyncio.sleep(0)
            return nn.Dense(1).weight.name

    async def both():
        return await asyncio.gather(build("a_"), build("b_"))

    assert asyncio.run(both()) == ["a_dense0_weight", "b_dense0_weight"]


def test_a_first_call_survives_fork_signals_and_interrupts(run_program):
    run_program(
        """
        import os, signal, threading
        import engine as mx

        def net_that(action):
            actions = [action]
            class Acting(mx.init.One):
                def _init_weight(self, name, arr):
                    if actions:
                        actions.pop()()
                    arr[:] = 1
            net = mx.gluon.nn.Dense(1)
            net.initialize(Acting())
            net.hybridize()
            return lambda: net(mx.nd.ones((1, 2))).item()

        inside, proceed = threading.Event(), threading.Event()
        call = net_that(lambda: (inside.set(), proceed.wait()))
        thread = threading.Thread(target=call)
        thread.start()
        inside.wait()
        if not (child := os.fork()):
            os._exit(call() != 2)
        assert os.waitpid(child, 0)[1] == 0
        proceed.set()
        thread.join()

        seen = []
        call = net_that(lambda: signal.raise_signal(signal.SIGUSR1))
        signal.signal(signal.SIGUSR1, lambda *_: seen.append(call()))
        assert [call(), *seen] == [2, 2]

        call = net_that(lambda: signal.raise_signal(signal.SIGINT))
        try:
            call()
        except KeyboardInterrupt:
            thread = threading.Thread(target=lambda: seen.append(call()))
            thread.start()
            thread.join()
        assert seen == [2, 2]
        """,
        deadline=30,
    )
