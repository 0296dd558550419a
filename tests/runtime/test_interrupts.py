import pytest

PRELUDE = """
        import os, random, signal, sys, threading, time
        import engine
        from engine import nd
        signal.signal(signal.SIGINT, signal.default_int_handler)
        main = threading.main_thread().ident
"""


@pytest.mark.parametrize("target", ["main", "threading.get_ident()"])
def test_every_kind_of_wait_is_interrupted(run_program, engine_type, target):
    source = f"""
        def interrupt_the_wait():
            while sys._current_frames()[main].f_code.co_name != "block":
                time.sleep(0.001)
            signal.pthread_kill({target}, signal.SIGINT)

        def interrupted(wait):
            thread = threading.Thread(target=interrupt_the_wait)
            try:
                thread.start()
                wait()
            except KeyboardInterrupt:
                thread.join()
            else:
                raise AssertionError("the wait ended by itself")

        def flood():
            while True:
                x + 1

        gate, x = threading.Event(), nd.ones(100_000)
        interrupted(lambda: engine.push(gate.wait, writes=[x]).result())
        for wait in (x.asnumpy, x.wait_to_read, lambda: engine.wait(x), engine.wait_all, flood):
            interrupted(wait)
        gate.set()
        assert (x + 1).asnumpy()[0] == 2
        engine.wait_all()
        assert engine.stats().pending_tasks == 0
    """
    run_program(PRELUDE + source, MXNET_ENGINE_TYPE=engine_type, MXNET_ENGINE_MAX_PENDING_TASKS=32)


def test_interrupts_at_random_moments_are_neither_swallowed_nor_leak(run_program):
    source = """
        import gc
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        rng, v, small, large = random.Random(0), engine.Var(), nd.zeros(4), nd.zeros(50_000)

        def work():
            engine.push(int, writes=[v])
            (small * 2 + 1).asnumpy()
            (large + 1).wait_to_read()

        work()
        before = engine.stats().live_variables
        for _ in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 1e-3))
                while True:
                    work()
            except KeyboardInterrupt:
                pass
        engine.wait_all()
        gc.collect()
        assert engine.stats().live_variables == before
    """
    assert run_program(PRELUDE + source).stderr == ""


def test_signal_handlers_and_finalizers_may_use_the_engine(run_program):
    source = """
        x, gate, answers = nd.ones(4), threading.Event(), []

        class Finalized:
            def __del__(self):
                answers.append(engine.push(int, "1").result())

        def handler(*_):
            answers.append((nd.ones(1) * 2).asscalar())
            gate.set()

        signal.signal(signal.SIGALRM, handler)
        engine.push(lambda: (gate.wait(), Finalized()), writes=[x])
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        x.asnumpy()
        while len(answers) < 2:
            time.sleep(0.001)
        assert answers == [2, 1]
    """
    run_program(PRELUDE + source)


@pytest.mark.main_memory
def test_an_interrupt_leaves_no_scope_open(run_program):
    source = """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        rng, record, names, attributes = random.Random(0), engine.autograd.record, engine.name, engine.AttrScope
        usual = names.current()
        for _ in range(2000):
            try:
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 1e-4))
                while True:
                    with engine.cpu(1), record(), names.Prefix("a"), attributes(a="b"):
                        rng.random()
            except KeyboardInterrupt:
                pass
            assert engine.current_context() == engine.cpu(0) and not engine.autograd.is_recording()
            assert names.current() is usual and not attributes.current.get(None)
    """
    run_program(PRELUDE + source)
