"""Threads that evict each other's entries from the engine's caches. Without a GIL they do so at the same instant."""

import pytest

THREADS = """
    import gc
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np

    import engine as mx
    from engine import autograd, nd

    def together(work):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
"""
PROGRAMS = {
    "rows": """
    x = nd.ones((300, 2))

    def work(thread):
        for step in range(60_000):
            count = 1 + (thread * 64 + step) % 256
            assert x[:count].shape == (count, 2)
    """,
    "contexts": """
    def work(thread):
        contexts = [mx.cpu(2 * thread), mx.cpu(2 * thread + 1)]
        for step in range(50_000):
            assert nd.zeros(2, ctx=contexts[step % 2]).context == contexts[step % 2]
    """,
    "gradients": """
    shared = nd.arange(12).reshape(4, 3)
    shared.attach_grad()
    with autograd.record():
        trunk = shared * shared

    def work(thread):
        expected = np.zeros((4, 3))
        expected[thread] = 4 * shared[thread].asnumpy()
        for step in range(300):
            with autograd.record():
                head = trunk[thread].sum() + trunk[[thread]].sum()
            (gradient,) = autograd.grad(head, [shared], retain_graph=True)
            np.testing.assert_array_equal(gradient.asnumpy(), expected)
            if step % 100 == 0:
                gc.collect()
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_threads_get_their_own_answers(name, run_program):
    run_program(f"{THREADS}{PROGRAMS[name]}\n    together(work)")
