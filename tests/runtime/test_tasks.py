import contextvars
import queue
import random
import threading

import pytest

import engine
from engine import Var, push, push_async, wait, wait_all


def fail():
    raise ValueError("row 17 has no label")


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


@pytest.mark.parametrize("seed", range(5))
def test_results_equal_running_in_push_order(seed, no_leaks):
    rng = random.Random(seed)
    variables = [Var() for _ in range(6)]
    actual, expected = list(range(6)), list(range(6))

    def step(cells, number, reads, writes):
        total = number + sum(cells[i] for i in reads + writes)
        for i in writes:
            cells[i] = (total * 31 + i) % 1_000_003

    for number in range(500):
        reads, writes = rng.choices(range(6), k=rng.randrange(3)), rng.choices(range(6), k=rng.randrange(3))
        step(expected, number, reads, writes)
        declared = {"reads": [variables[i] for i in reads], "writes": [variables[i] for i in writes]}
        push(step, actual, number, reads, writes, priority=rng.randrange(3), **declared)
    wait_all()
    assert actual == expected


def test_readers_run_together():
    v, barrier = Var(), threading.Barrier(4)
    futures = [push(barrier.wait, 30, reads=[v]) for _ in range(4)]
    assert sorted(future.result() for future in futures) == [0, 1, 2, 3]


def test_pushes_from_many_threads_are_atomic():
    a, b, count = Var(), Var(), [0]

    def increment():
        count[0] += 1

    def pusher(order):
        for _ in range(500):
            push(increment, writes=order)

    threads = [threading.Thread(target=pusher, args=(order,)) for order in ([a, b], [b, a]) * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    wait_all()
    assert count == [2000]


def test_higher_priority_starts_first(run_program):
    source = """
        import threading, engine
        v, gate, order = engine.Var(), threading.Event(), []
        engine.push(gate.wait, writes=[v])
        for priority in (0, 5, -3, 9, 5):
            engine.push(order.append, priority, reads=[v], priority=priority)
        gate.set()
        engine.wait_all()
        assert order == [9, 5, 5, 0, -3], order
    """
    run_program(source, MXNET_CUSTOM_OP_NUM_THREADS=1)


def test_wait_covers_readers_and_times_out_without_a_trace(gate):
    v = Var()
    push(gate.wait, reads=[v])
    for timeout in (0, 0.01):
        with pytest.raises(TimeoutError):
            wait(v, timeout)
        with pytest.raises(TimeoutError):
            wait_all(timeout)
    assert engine.stats().pending_tasks == 1
    assert push(int, reads=[v]).result() == 0
    gate.set()
    wait(v)
    assert engine.stats().pending_tasks == 0


def test_a_wait_does_not_hold_back_later_readers(gate):
    v = Var()
    push(gate.wait, reads=[v])
    waiter = threading.Thread(target=wait, args=(v,))
    waiter.start()
    while "(wait)" not in engine.dump():
        pass
    push(gate.set, reads=[v]).result(30)
    waiter.join()


def test_a_cycle_through_with_done_is_refused():
    v, handed = Var(), queue.Queue()
    future = push_async(handed.put, writes=[v])
    later = push(int, writes=[v])
    with handed.get():
        later.result(30)
    assert isinstance(future.exception(), engine.DeadlockError)


def test_wait_all_ignores_work_pushed_after_it_began(gate):
    first = threading.Event()

    def push_later():
        push(gate.wait)
        first.set()

    push(first.wait)
    horizon_taken = threading.Timer(0.2, push_later)
    horizon_taken.start()
    wait_all(30)
    horizon_taken.join()
    assert engine.stats().pending_tasks == 1


def test_a_task_runs_in_a_copy_of_the_pushers_context():
    name = contextvars.ContextVar("name")
    name.set("pusher")

    def look():
        seen = name.get(), engine.current_context()
        name.set("task")
        return seen

    with engine.cpu(2):
        assert push(look).result() == ("pusher", engine.cpu(2))
        assert push(look, ctx=engine.cpu(1)).result() == ("pusher", engine.cpu(1))
    assert name.get() == "pusher"


def test_children_use_declared_variables_at_once_and_delay_the_end(gate):
    v, log = Var(), []

    def parent():
        push(log.append, "child", writes=[v])
        wait(v)
        push(lambda: (gate.wait(), log.append("late child")), writes=[v])
        log.append("returned")

    future = push(parent, writes=[v])
    push(log.append, "successor", reads=[v])
    with pytest.raises(TimeoutError):
        future.result(0.05)
    gate.set()
    wait_all()
    assert log == ["child", "returned", "late child", "successor"]


def test_nested_waits_deeper_than_the_thread_limit():
    def descend(depth):
        return depth and push(descend, depth - 1).result() + 1

    assert [future.result(60) for future in [push(descend, 70) for _ in range(3)]] == [70] * 3


def test_wait_all_inside_a_task_covers_only_its_children(gate):
    push(gate.wait)
    push(fail)

    def parent():
        child = push(int)
        wait_all()
        assert child.done()
        push(lambda: push(lambda: 1 / 0))
        with pytest.raises(engine.MXNetError, match="ZeroDivisionError"):
            wait_all()

    push(parent).result(30)


def test_an_undeclared_access_that_closes_a_cycle_is_refused(gate):
    a, b = Var(), Var()

    def first():
        gate.wait()
        wait(b)

    future = push(first, writes=[a], name="first")
    push(int, reads=[a], writes=[b], name="second")
    gate.set()
    with pytest.raises(engine.DeadlockError, match=r"\(first\) would wait for task \d+ \(second\).*\(first\)"):
        future.result(30)


def test_a_child_cannot_write_what_its_parent_reads():
    v = Var()
    with pytest.raises(engine.DeadlockError):
        push(lambda: push(int, writes=[v]), reads=[v]).result(30)
    wait(v)


def test_waiting_for_a_dependents_future_is_refused(gate):
    v, later = Var(), []
    future = push(lambda: (gate.wait(), later[0].result()), writes=[v])
    later.append(push(int, writes=[v]))
    gate.set()
    with pytest.raises(engine.DeadlockError):
        future.result(30)
    assert later[0].result(30) == 0


def test_failures_follow_data_and_nothing_else(no_leaks):
    a, b, c, ran = Var(), Var(), Var(), []
    failed = push(fail, writes=[a], name="loader")
    skipped = push(ran.append, "dependent", reads=[a], writes=[b])
    push(ran.append, "bystander", writes=[c])
    for v in (a, b, a):
        with pytest.raises(engine.MXNetError, match="loader failed: ValueError: row 17") as caught:
            wait(v)
        assert caught.value.__cause__ is failed.exception()
    assert isinstance(skipped.exception(), engine.MXNetError)
    wait(c)
    push(ran.append, "overwrite", writes=[a])
    wait(a)
    wait_all()
    assert ran == ["bystander", "overwrite"]
    push(int, writes=[b])


def test_wait_all_reports_every_unseen_failure_once():
    push(fail)
    push(lambda: 1 / 0)
    with pytest.raises(engine.MXNetError) as caught:
        wait_all()
    text = str(caught.value) + str(caught.value.__notes__)
    assert "row 17" in text and "ZeroDivisionError" in text
    wait_all()


def test_tracebacks_that_lead_back_to_their_own_variable_are_bounded():
    def provoke():
        v = Var()
        push(lambda: v and fail(), writes=[v]).exception()

    before = engine.stats().live_failures
    for _ in range(300):
        provoke()
    assert engine.stats().live_failures - before < 50


def test_one_failure_skips_a_long_chain(gate):
    v = Var()
    push(lambda: (gate.wait(), fail()), writes=[v])
    futures = [push(int, reads=[v], writes=[v]) for _ in range(10_000)]
    gate.set()
    assert "row 17" in str(futures[-1].exception())


def test_an_asynchronous_task_ends_at_done():
    v, handed = Var(), []
    started = threading.Event()
    future = push_async(lambda done, label: (handed.append((done, label)), started.set()), "x", writes=[v])
    started.wait()
    with pytest.raises(TimeoutError):
        wait(v, 0.02)
    done, label = handed[0]
    done(KeyError("gone"))
    assert label == "x" and isinstance(future.exception(), KeyError)
    with pytest.raises(engine.MXNetError, match="already ended"):
        done()


def test_done_may_come_before_the_function_returns(gate):
    v = Var()
    push_async(lambda done: (done(), gate.wait()), writes=[v])
    wait(v, 30)


def test_an_asynchronous_function_that_raises_fails_its_task():
    with pytest.raises(ValueError, match="row 17"):
        push_async(lambda done: fail()).result(30)


def test_another_thread_acts_for_the_task_inside_with_done():
    v, log = Var(), []

    def finish(done):
        with done:
            push(log.append, "inside", writes=[v]).result(30)

    push_async(lambda done: threading.Thread(target=finish, args=(done,)).start(), writes=[v])
    push(log.append, "after", reads=[v]).result(30)
    assert log == ["inside", "after"]


def test_one_task_may_finish_another_as_part_of_it(run_program, engine_type):
    source = """
        import queue, engine
        v, log, owed = engine.Var(), [], queue.Queue()

        def finish(done):
            with done:
                engine.push(log.append, "inside", writes=[v]).result(10)

        engine.push_async(owed.put, writes=[v])
        after = engine.push(log.append, "after", reads=[v])
        engine.push(finish, owed.get()).result()
        after.result()
        assert log == ["inside", "after"], log
    """
    run_program(source, MXNET_ENGINE_TYPE=engine_type)


def test_run_ahead_is_bounded_yet_admits_whoever_owes_a_done(run_program, engine_type):
    source = """
        import queue, engine
        v, most = engine.Var(), 0
        for _ in range(2000):
            engine.push(int, writes=[v])
            most = max(most, engine.stats().pending_tasks)
        assert most <= 9, most
        owed = queue.Queue()
        engine.push_async(owed.put, writes=[v])
        futures = [engine.push(int, writes=[v]) for _ in range(50)]
        owed.get()()
        assert futures[-1].result() == 0
    """
    run_program(source, MXNET_ENGINE_MAX_PENDING_TASKS=8, MXNET_ENGINE_TYPE=engine_type)


def test_the_naive_engine_finishes_each_push(run_program):
    source = """
        import engine
        assert engine.info().engine_type == "NaiveEngine"
        assert engine.push(lambda: engine.push(int).done()).done()
    """
    run_program(source, MXNET_ENGINE_TYPE="NaiveEngine")


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({"reads": [3]}, TypeError, "Var or an array, got int"),
        ({"writes": Var()}, TypeError, "lists"),
        ({"priority": 2**40}, ValueError, "1099511627776"),
        ({"ctx": "cpu"}, TypeError, "'cpu'"),
    ],
)
def test_a_bad_push_raises_at_the_call(arguments, error, text):
    with pytest.raises(error, match=text):
        push(int, **arguments)
    assert push(int).result() == 0
