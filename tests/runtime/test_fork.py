import pytest

PRELUDE = """
        import multiprocessing, os, signal, subprocess, sys, threading, time
        import numpy as np
        import engine
        from engine import nd

        def in_child(check):
            pid = os.fork()
            if not pid:
                try:
                    check()
                    os._exit(0)
                except BaseException:
                    sys.excepthook(*sys.exc_info())
                    os._exit(1)
            assert os.waitpid(pid, 0)[1] == 0

        def error_of(function):
            try:
                function()
            except engine.MXNetError as error:
                return str(error)
"""


def test_the_child_sees_queued_work_and_keeps_computing(run_program, engine_type):
    source = """
        def check():
            assert (nd.dot(x, x).asnumpy() == 300 * 100 * 100).all()
            assert engine.push(int).result() == 0
        for _ in range(5):
            x = nd.zeros((300, 300))
            for _ in range(100):
                x += 1
            in_child(check)
        check()
    """
    run_program(PRELUDE + source, MXNET_ENGINE_TYPE=engine_type)


def test_unfinished_python_tasks_run_only_in_the_parent(run_program):
    source = """
        engine._runtime.process.FORK_PATIENCE = 0.1
        gate, ran, x, y = threading.Event(), [], nd.ones(4), nd.ones(4)
        engine.push(gate.wait, writes=[x], reads=[y])
        later = engine.push(ran.append, 1, reads=[x])
        doubled = x * 2
        y += 1

        def check():
            gate.set()
            assert "forked" in error_of(doubled.asnumpy) and "forked" in error_of(later.result)
            assert y.asnumpy().tolist() == [2] * 4
            engine.wait_all()
            assert not ran and engine.stats().pending_tasks == 0
        in_child(check)
        gate.set()
        assert doubled.asnumpy().tolist() == [2] * 4 and later.result() is None and ran == [1]
    """
    run_program(PRELUDE + source)


@pytest.mark.measures_memory
def test_the_child_starts_no_thread_to_free_what_was_lost(run_program):
    source = """
        engine._runtime.process.FORK_PATIENCE = 0.01
        gate, x = threading.Event(), nd.ones(1)
        large = nd.ones(1 << 22)
        engine.push(gate.wait, writes=[x], reads=[large])
        large.wait_to_read()
        del large

        def check():
            assert len(os.listdir("/proc/self/task")) == 1 and engine.stats().cached_bytes >= 1 << 24

        in_child(check)
        gate.set()
    """
    run_program(PRELUDE + source)


def test_a_task_may_fork_without_waiting_for_its_dependents(run_program):
    source = """
        import logging
        engine._runtime.process.FORK_PATIENCE = 1000
        x, gate, both = nd.ones(4), threading.Event(), threading.Barrier(2)

        def check():
            assert (x + 1).asnumpy().tolist() == [2] * 4
            engine.wait_all()

        def task():
            gate.wait()
            both.wait()
            threading.current_thread()
            in_child(check)
            process = multiprocessing.get_context("fork").Process(target=check)
            process.start()
            process.join()
            assert process.exitcode == 0, process.exitcode

        futures = [engine.push(task, reads=[x]) for _ in range(2)]
        futures[0].add_done_callback(id)
        x *= 3
        gate.set()
        for future in futures:
            future.result()
        assert x.asnumpy().tolist() == [3] * 4
    """
    run_program(PRELUDE + source)


def test_forks_beside_threads_that_compute(run_program):
    source = """
        from threadpoolctl import threadpool_info
        blas_threads = lambda: [pool["num_threads"] for pool in threadpool_info()]
        usual, stop = blas_threads(), threading.Event()

        def compute():
            a = nd.ones((200, 200))
            assert nd.dot(a, a).sum().asscalar() == 200**3
            assert engine.push(int).result() == 0

        def loop():
            while not stop.is_set():
                compute()

        def check():
            compute()
            engine.wait_all()
            assert blas_threads() == usual

        threads = [threading.Thread(target=loop) for _ in range(2)]
        for thread in threads:
            thread.start()
        try:
            for _ in range(20):
                in_child(check)
            subprocess.run(["true"], check=True)
        finally:
            stop.set()
    """
    assert "Traceback" not in run_program(PRELUDE + source).stderr


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_multiprocessing_child_finishes_its_work(run_program, method):
    source = f"""
        def child(x):
            engine.push(lambda: (time.sleep(0.1), print(x.sum().asscalar(), flush=True)), reads=[x])

        if __name__ == "__main__":
            process = multiprocessing.get_context({method!r}).Process(target=child, args=(nd.ones(3) * 2,))
            process.start()
            process.join()
            assert process.exitcode == 0
    """
    assert run_program(PRELUDE + source).stdout == "6.0\n"


def test_an_interrupt_during_the_wait_before_a_fork_is_not_lost(run_program):
    source = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        engine._runtime.process.FORK_PATIENCE = 1000
        gate = threading.Event()

        def interrupt_the_hook():
            main = threading.main_thread().ident
            while sys._current_frames()[main].f_code.co_name != "block":
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
            gate.wait()

        engine.push(interrupt_the_hook)
        try:
            if not os.fork():
                os._exit(0)
            gate.wait()
        except KeyboardInterrupt:
            gate.set()
    """
    run_program(PRELUDE + source)


def test_a_fork_while_another_thread_first_uses_a_module(run_program):
    run_program("""
        import os, sys, threading
        import engine
        started = threading.Event()

        class Notice:
            def find_spec(self, name, *_):
                if name == "engine.recordio":
                    started.set()
                    threading.Event().wait(0.1)

        sys.meta_path.insert(0, Notice())
        threading.Thread(target=lambda: engine.recordio).start()
        started.wait()
        if not os.fork():
            os._exit(not engine.recordio.pack)
        assert os.wait()[1] == 0
    """)


@pytest.mark.parametrize("patience", [3, 0])
def test_a_fork_during_an_import_statement_leaves_the_child_able_to_import(run_program, patience):
    run_program(f"""
        import os, sys, threading, engine
        from engine._runtime import lazy
        lazy.PATIENCE, halfway, go_on = {patience}, threading.Event(), threading.Event()

        def pause(event, arguments):
            if event == "import" and arguments[0] == "engine.ndarray.creation" and not halfway.is_set():
                halfway.set()
                go_on.wait()

        sys.addaudithook(pause)
        os.register_at_fork(**{{"before" if lazy.PATIENCE else "after_in_parent": go_on.set}})
        threading.Thread(target=exec, args=("import engine.ndarray",)).start()
        halfway.wait()
        if not (child := os.fork()):
            os._exit(int(engine.nd.ones(3).sum().asscalar()))
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
    """)


def test_a_task_forks_while_another_thread_is_starting(run_program):
    source = """
        import contextlib
        # Before Python 3.13, a thread holds this for a moment as it starts or is joined.
        with getattr(threading, "_shutdown_locks_lock", contextlib.nullcontext()):
            engine.push(in_child, lambda: None).result()
        assert threading.enumerate() == [threading.main_thread()]
    """
    run_program(PRELUDE + source, deadline=20)
