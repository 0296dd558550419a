import gc
import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import engine as mx
from engine import nd
from engine.gluon.data import DataLoader, SimpleDataset

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

WORKERS = {"inline": {}, "processes": {"num_workers": 2}, "threads": {"num_workers": 2, "thread_pool": True}}
LARGE = 100_000  # float32s in a sample: two of them make a batch that is mapped, not copied


@pytest.fixture(params=WORKERS)
def workers(request):
    return WORKERS[request.param]


def mapped(function, count=12):
    return SimpleDataset(range(count)).transform(function)


def filled(size, count=12):
    return mapped(lambda i: np.full(size, i, "float32"), count)


def firsts(batches):
    return [int(row[0]) for batch in batches for row in batch.asnumpy()]


def held():
    gc.collect()
    children = Path("/proc/thread-self/children").read_text().split()
    return len(os.listdir("/proc/self/fd")), mx.stats().live_segments, children


@pytest.mark.parametrize("prefetch", [None, 0, 50])
def test_order_follows_the_seed_whatever_the_workers(workers, prefetch):
    np.random.seed(3)
    expected = [np.random.permutation(11).tolist() for _ in range(3)]
    np.random.seed(3)
    loader = DataLoader(filled(2, 11), 3, shuffle=True, prefetch=prefetch, **workers)
    assert [firsts(loader) for _ in range(3)] == expected and len(loader) == 4


def test_a_batchify_fn_may_return_anything(workers):
    def batchify(samples):
        shared = nd.array(samples, ctx=mx.Context("cpu_shared"))
        return {"text": "a", "host": np.tile(samples, (LARGE, 1)).T, "arrays": (shared, nd.ones((0, 2)), shared * 2)}

    for number, batch in enumerate(DataLoader(range(12), 2, batchify_fn=batchify, pin_memory=True, **workers)):
        shared, empty, doubled = batch["arrays"]
        assert batch["text"] == "a" and batch["host"][:, -1].tolist() == shared.tolist() == [2 * number, 2 * number + 1]
        assert empty.shape == (0, 2) and doubled[0] == 4 * number and doubled.context == mx.cpu_pinned()


def test_numpy_mode_reaches_workers_that_are_already_running(workers):
    ones = nd.ones(1)
    loader = DataLoader(mapped(lambda i: (i, mx.npx.is_np_array(), ones), 4), 4, auto_reload=True, **workers)
    for on in False, True, False:
        with mx.util.np_shape(on), mx.util.np_array(on):
            ((numbers, modes, arrays),) = loader
        assert type(numbers) is type(arrays) is (mx.np.ndarray if on else nd.NDArray) and modes.tolist() == [on] * 4


def test_auto_reload_starts_before_it_is_asked():
    started = threading.Event()
    loader = DataLoader(mapped(lambda i: started.set() or [i]), 4, auto_reload=True, **WORKERS["threads"])
    assert started.wait(30)
    assert firsts(loader) == firsts(loader) == list(range(12))


def test_epochs_may_overlap_and_run_on_any_thread(workers):
    loader = DataLoader(filled(2), 2, **workers)
    assert all(a.tolist() == b.tolist() for a, b in zip(loader, loader, strict=True))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(firsts, [loader] * 3)) == [list(range(12))] * 3
    assert firsts(loader) == list(range(12))  # with workers whose starting thread has ended


def test_workers_draw_fresh_numbers_that_follow_the_seeds():
    def draws(count, seeds):
        for generator, seed in zip([np.random, random, mx.random], seeds, strict=True):
            generator.seed(seed)
        noise = mapped(lambda _: [np.random.rand(), random.random(), nd.random.uniform().item()], 6)
        loader = DataLoader(noise, 1, num_workers=count)
        return np.concatenate([batch.asnumpy() for _ in range(2) for batch in loader])

    first = draws(2, [1, 1, 1])
    assert len(np.unique(first)) == first.size
    assert (draws(3, [1, 1, 1]) == first).all()
    assert (draws(2, [1, 2, 1]) == first).sum(axis=0).tolist() == [12, 0, 12]
    assert (draws(2, [2, 1, 2]) == first).sum(axis=0).tolist() == [0, 12, 0]


class TwoArguments(Exception):
    def __init__(self, first, second):
        super().__init__(first + second)


def throw(error):
    raise error


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (lambda: {}["label"], KeyError, "label"),
        (lambda: throw(TwoArguments("not ", "picklable")), mx.MXNetError, "TwoArguments: not picklable"),
        (lambda: next(iter(())), RuntimeError, "StopIteration"),
        (lambda: throw(SystemExit(0)), mx.MXNetError, "SystemExit"),
        (lambda: os._exit(3), mx.MXNetError, "exited with status 3"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), mx.MXNetError, "killed by signal 9"),
        (lambda: threading.Event().wait(), TimeoutError, "no batch in 1 s"),
    ],
)
def test_a_fault_raises_after_the_good_batches_and_the_next_epoch_works(tmp_path, fault, kind, message):
    repaired, seen = tmp_path / "repaired", []
    dataset = mapped(lambda i: fault() if i == 5 and not repaired.exists() else [i])
    loader = DataLoader(dataset, 2, num_workers=2, timeout=1 if kind is TimeoutError else 60)
    with pytest.raises(kind, match=message) as caught:
        for batch in loader:
            seen += firsts([batch])
    assert seen == [0, 1, 2, 3][: len(seen)]
    if kind is KeyError:
        assert len(seen) == 4 and "<lambda>" in str(caught.value.__cause__)
    repaired.touch()
    assert firsts(loader) == list(range(12))


def test_a_death_is_noticed_while_waiting_for_another_worker():
    dataset = mapped(lambda i: os._exit(7) if i else threading.Event().wait())
    with pytest.raises(mx.MXNetError, match="status 7"):
        list(DataLoader(dataset, 1, num_workers=2, timeout=None))


def test_threads_raise_and_time_out():
    with pytest.raises(ZeroDivisionError):
        list(DataLoader(mapped(lambda i: 1 / (i - 5)), 2, **WORKERS["threads"]))
    gate = threading.Event()
    with pytest.raises(TimeoutError, match="no batch"):
        list(DataLoader(mapped(lambda i: gate.wait()), 2, timeout=0.05, **WORKERS["threads"]))
    gate.set()


def test_long_requests_and_long_replies_do_not_deadlock():
    loader = DataLoader(range(600_000), 100_000, batchify_fn=list, num_workers=2, timeout=60)
    assert [batch[-1] for batch in loader] == list(range(99_999, 600_000, 100_000))


def test_batches_that_are_kept_stay_intact_and_cost_no_descriptor():
    before = held()
    loader = DataLoader(filled(LARGE, 80), 2, num_workers=2)
    batches = list(loader)
    assert held()[0] - before[0] < 25 and held()[1] - before[1] == 40
    for batch in loader:
        batch += 1000  # a write must not outlive the batch, in memory that is used again
        assert batch[1, -1] == batch[0, 0] + 1
    assert firsts(loader) == list(range(80))
    del loader, batch
    assert firsts(batches) == list(range(80))
    del batches
    mx.wait_all()
    assert held() == before


def test_a_forked_child_keeps_its_batch_and_starts_workers_of_its_own():
    loader = DataLoader(filled(LARGE, 40), 2, num_workers=2)
    epoch = iter(loader)
    for _ in range(8):
        batch = next(epoch)
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.read(reader, 1)
            with pytest.raises(mx.MXNetError, match="forked child"):
                next(epoch)
            os._exit(int(firsts([batch]) != [14, 15] or firsts(loader) != list(range(40))))
        finally:
            os._exit(2)
    del batch
    assert firsts(epoch) == list(range(16, 40)) and firsts(loader) == list(range(40))
    os.write(writer, b".")
    assert os.waitpid(child, 0)[1] == 0
    os.close(reader), os.close(writer)


def test_abandoned_epochs_and_loaders_leave_nothing():
    before = held()
    for _ in range(3):
        loader = DataLoader(filled(LARGE, 40), 2, num_workers=2)
        for _ in range(5):
            assert firsts([next(iter(loader))]) == [0, 1]
    del loader
    assert held() == before


def test_without_shared_memory_batches_come_through_the_socket(run_program):
    run_program("""
        import resource
        import numpy as np
        from engine.gluon.data import DataLoader

        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        for number, batch in enumerate(DataLoader([np.full(10**5, i) for i in range(9)], 1, num_workers=2)):
            batch += 1
            assert (batch.asnumpy() == number + 1).all()
        assert number == 8
    """)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_die_with_their_parent_even_when_stuck_in_c(run_program, method):
    # The workers hold the program's output open, so it can end only when they do.
    source = f"""
        import ctypes, multiprocessing, os, signal
        from engine.gluon.data import DataLoader, SimpleDataset

        def stuck(index):
            return index if index < 2 else ctypes.PyDLL(None).sleep(600)

        if __name__ == "__main__":
            multiprocessing.set_start_method("{method}")
            epochs = [iter(DataLoader(SimpleDataset(range(9)).transform(stuck), 1, num_workers=n)) for n in (1, 2)]
            assert [next(epoch).item() for epoch in epochs * 2] == [0, 0, 1, 1]
            os.kill(os.getpid(), signal.SIGKILL)
    """
    run_program(source, status=-signal.SIGKILL)


def test_ctrl_c_reaches_only_the_loop_and_the_program_can_exit_mid_epoch(run_program):
    done = run_program("""
        import multiprocessing, os, signal, threading
        from engine.gluon.data import DataLoader, SimpleDataset

        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        interrupt = multiprocessing.RawValue("b", 1)

        def sample(index):
            if index == 4 and interrupt.value:
                interrupt.value = 0
                os.killpg(0, signal.SIGINT)
                threading.Event().wait()
            return index

        loader = DataLoader(SimpleDataset(range(8)).transform(sample), 1, num_workers=2, prefetch=0)
        try:
            list(loader)
        except KeyboardInterrupt:
            print([batch.item() for batch in loader])
        epoch = iter(loader)
        next(epoch)
    """)
    assert (done.stdout, done.stderr) == (f"{list(range(8))}\n", "")


def test_workers_start_while_other_threads_hold_numpys_and_stdouts_locks(run_program):
    done = run_program(
        """
        import threading
        import numpy as np
        from engine import nd
        from engine.gluon.data import DataLoader, SimpleDataset

        def sample(index):
            print("sample")
            return nd.ones(1) * index + int(np.random.rand())

        def busy(work):
            while not stop.is_set():
                work()

        stop = threading.Event()
        works = lambda: np.random.rand(10**5), lambda: print(end=" ", flush=True), lambda: nd.ones(10**5).sum().item()
        for work in works:
            threading.Thread(target=busy, args=[work], daemon=True).start()
        for _ in range(8):
            loader = DataLoader(SimpleDataset(range(2)).transform(sample), 1, num_workers=2, timeout=20)
            assert [batch.item() for batch in loader] == [0, 1]
        stop.set()
    """,
        PYTHONUNBUFFERED="",
    )
    assert done.stdout.count("sample") == 16


def test_a_forked_childs_exit_spares_the_workers(run_program):
    done = run_program(
        """
        import os, sys
        from engine.gluon.data import DataLoader

        epoch = iter(DataLoader(range(40), 1, num_workers=2))
        next(epoch)
        if not os.fork():
            sys.exit()
        os.wait()
        assert len(list(epoch)) == 39
    """,
        PYTHONWARNINGS="ignore",
    )
    assert not done.stderr


def test_an_epoch_runs_on_a_pool_of_the_callers_own():
    from multiprocessing.pool import ThreadPool

    from engine.gluon.data.dataloader import _MultiWorkerIter

    with ThreadPool(2) as pool:
        assert list(_MultiWorkerIter(pool, sum, [[0, 1], [2], [1]], prefetch=2, dataset=[1, 2, 4])) == [3, 4, 2]
