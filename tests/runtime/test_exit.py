def test_work_pushed_so_far_finishes(run_program, engine_type):
    source = """
        import time, engine
        v = engine.Var()
        for number in range(3):
            engine.push(lambda n: engine.push(lambda: (time.sleep(0.02), print(n))), number, writes=[v])
    """
    done = run_program(source, MXNET_ENGINE_TYPE=engine_type)
    assert (done.stdout, done.stderr) == ("0\n1\n2\n", "")


def test_only_a_failure_that_nobody_saw_is_printed(run_program):
    done = run_program("""
        import engine
        engine.push(lambda: {}["seen"]).exception()
        engine.push(lambda: {}["unseen"], name="loader")
    """)
    assert "loader failed: KeyError: 'unseen'" in done.stderr and "'seen'" not in done.stderr


def test_an_unanswered_task_is_reported(run_program):
    done = run_program("""
        import engine
        engine._runtime.process.ANSWER_PATIENCE = 0.1
        v = engine.Var()
        engine.push_async(lambda done: None, writes=[v], name="download")
        engine.push(print, "never", reads=[v])
    """)
    assert done.stderr.count("has not called done()") == 1 and "(download)" in done.stderr and not done.stdout


def test_an_interrupt_abandons_the_work(run_program):
    done = run_program("""
        import os, signal, sys, threading, time, engine
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def stuck():
            main = threading.main_thread().ident
            while getattr(sys._current_frames().get(main), "f_code", stuck.__code__).co_name != "block":
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
            while True:
                time.sleep(0.001)

        engine.push(stuck)
    """)
    assert "interrupted" in done.stderr


def test_one_interrupt_ends_a_program_with_a_stuck_task(run_program):
    source = """
        import threading, engine
        engine.push(threading.Event().wait)
        raise KeyboardInterrupt
    """
    assert "tasks unfinished: interrupted" in run_program(source, status=-2).stderr


def test_daemon_threads_may_be_pushing(run_program, engine_type):
    source = """
        import threading, engine
        from engine import nd
        going = threading.Barrier(4)

        def loop(work):
            work()
            going.wait()
            while True:
                work()

        a = nd.ones((300, 300))
        for work in (lambda: nd.dot(a, a), lambda: engine.push(int, writes=[a]), lambda: (a + a).asnumpy()):
            threading.Thread(target=loop, args=(work,), daemon=True).start()
        going.wait()
    """
    assert run_program(source, MXNET_ENGINE_TYPE=engine_type, MXNET_ENGINE_MAX_PENDING_TASKS=64).stderr == ""


def test_older_exit_functions_and_finalizers_may_use_the_engine(run_program):
    done = run_program("""
        import atexit
        atexit.register(lambda: engine.push(print, "exit function"))
        import engine

        class Late:
            def __del__(self, push=engine.push, x=engine.nd.ones(100_000)):
                print(push(int, "7").result(), (x + x).asnumpy()[0])

        Late()
        late = Late()
    """)
    assert (done.stdout, done.stderr) == ("7 2.0\nexit function\n7 2.0\n", "")
