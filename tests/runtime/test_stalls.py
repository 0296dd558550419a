import re

STUCK = """
    import threading, engine
    v, gate, started = engine.Var(), threading.Event(), threading.Event()

    def load_batch():
        started.set()
        gate.wait()

    engine.push(load_batch, writes=[v])
    engine.push(int, reads=[v], name="train")
    started.wait()
"""
HOLDER = r"\(train\) is blocked\n  waits for variable \d+ to read, held by task \d+ \(load_batch\)"


def test_dump_says_who_waits_for_whom(run_program):
    text = run_program(STUCK + "    print(engine.dump()); gate.set(); engine.wait_all(); print(engine.dump())").stdout
    assert re.search(HOLDER, text) and "in load_batch" in text and text.endswith("no task is pending\n")


def test_a_stall_is_printed_once_and_the_wait_goes_on(run_program):
    source = STUCK + "    threading.Timer(1, gate.set).start(); engine.wait(v)"
    stderr = run_program(source, MXNET_ENGINE_STALL_SECONDS=0.05).stderr
    assert stderr.count("no task finish for 0.05 s") == 1 and re.search(HOLDER, stderr) and "in load_batch" in stderr


def test_a_stall_can_be_an_error_and_does_not_hang_the_exit(run_program):
    source = STUCK + "    engine.wait(v)"
    stderr = run_program(source, status=1, MXNET_ENGINE_STALL_SECONDS=0.05, MXNET_ENGINE_STALL_ERROR=1).stderr
    assert "StallError" in stderr and re.search(HOLDER, stderr)
