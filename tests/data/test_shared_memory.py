import gc
import multiprocessing
import os
import pickle

import pytest

import engine as mx
from engine import nd

SHARED = mx.Context("cpu_shared", 0)


def through_a_pipe(value):
    ours, theirs = multiprocessing.Pipe()
    with ours, theirs:
        ours.send(value)
        return theirs.recv()


@pytest.mark.parametrize(
    "make",
    [
        lambda: nd.zeros(4, ctx=SHARED),
        lambda: nd.array([1, 2], ctx=SHARED, dtype="int32"),
        lambda: nd.arange(4, ctx=SHARED),
        lambda: nd.random.uniform(shape=4, ctx=SHARED),
        lambda: nd.ones(10**5).as_in_context(SHARED),
        lambda: nd.ones((3, 4), ctx=SHARED)[1],
        lambda: nd.ones(4, ctx=SHARED).expand_dims(0, inplace=True),
        lambda: mx.np.ones(4, ctx=SHARED),
        lambda: nd.ones(4, ctx=SHARED).as_np_ndarray(),
    ],
)
def test_every_array_on_the_context_is_shared(make):
    array = make()
    twin = through_a_pipe(array)
    assert (type(twin), twin.context, twin.tolist()) == (type(array), SHARED, array.tolist())
    twin[:] = 7
    assert (array.asnumpy() == 7).all()


def test_results_pickles_and_other_arrays_are_copies():
    array = nd.ones(2, ctx=SHARED)
    result = array + 0
    block = mx.gluon.nn.Activation("relu")
    block.hybridize()
    assert result.context == block(array).context == mx.cpu()
    for copy in result, pickle.loads(pickle.dumps(array)), through_a_pipe(result):
        copy[:] = 5
    assert array.tolist() == [1, 1] and through_a_pipe(nd.ones(0, ctx=SHARED)).shape == (0,)


def test_overlap_is_seen_between_two_arrivals_of_one_array():
    array = nd.arange(100_000, ctx=SHARED)
    through_a_pipe(array)[1:] = array[:-1]
    assert array.tolist() == [0, *range(99_999)]


def test_segments_go_with_their_last_array_and_have_no_name():
    gc.collect()
    before = mx.stats().live_segments, len(os.listdir("/proc/self/fd"))
    view = nd.ones((2, 2), ctx=SHARED)[1]
    assert mx.stats().live_segments == before[0] + 1
    with open("/proc/self/maps") as maps:
        assert "/memfd:engine (deleted)" in maps.read()
    del view
    assert (mx.stats().live_segments, len(os.listdir("/proc/self/fd"))) == before


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_writes_are_seen_by_both_processes(run_program, method):
    run_program(f"""
        import multiprocessing
        import engine as mx

        def child(rows, requests, replies):
            rows[0] += 1
            rows[1] += 2
            rows.clear()
            sent, own = requests.get(), mx.nd.zeros(2, ctx=mx.Context("cpu_shared"))
            sent *= 10
            replies.put(own)
            requests.get()
            assert own.tolist() == [4, 4]

        if __name__ == "__main__":
            context = multiprocessing.get_context("{method}")
            array = mx.nd.zeros((2, 50_000), ctx=mx.Context("cpu_shared"))
            requests, replies = context.Queue(), context.Queue()
            process = context.Process(target=child, args=(list(array), requests, replies))
            process.start()
            requests.put(array)
            theirs = replies.get()
            assert array[:, -1].tolist() == [10, 20]
            theirs += 4
            requests.put(None)
            process.join()
            assert process.exitcode == 0 and theirs.tolist() == [4, 4]
    """)


def test_a_refusal_and_a_dead_sender_are_explained(run_program):
    done = run_program("""
        import multiprocessing, resource
        import engine as mx

        def make():
            return mx.nd.ones(10**6, ctx=mx.Context("cpu_shared"))

        ours, theirs = multiprocessing.Pipe()
        sender = multiprocessing.get_context("fork").Process(target=lambda: theirs.send(make()))
        sender.start()
        sender.join()
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        for attempt in ours.recv, make:
            try:
                attempt()
            except mx.MXNetError as error:
                print(error)
    """)
    assert "must live until it has arrived" in done.stdout and "4000000 bytes of shared memory" in done.stdout
