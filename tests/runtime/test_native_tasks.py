"""Fusion, splitting, overlap and memory: what the core does with operators beyond ordering them."""

import random
import threading

import numpy as np
import pytest

import engine
from engine import nd


def held_back(arrays, program):
    """Run the program with all of it queued before any of it starts, and return how many tasks fused."""
    gate, before = threading.Event(), engine.stats().fused_tasks
    engine.push(gate.wait, writes=arrays)
    try:
        result = program()
    finally:
        gate.set()
    engine.wait_all()
    return result, engine.stats().fused_tasks - before


def random_program(seed, xp, arrays):
    rng, arrays = random.Random(seed), list(arrays)
    for _ in range(60):
        i, a, b = rng.randrange(len(arrays)), rng.choice(arrays), rng.choice(arrays)
        match rng.randrange(8):
            case 0:
                arrays[i] = xp.tanh(a * b) + b * 0.5
            case 1:
                a -= b * 0.25
            case 2:
                arrays[i] = (a.astype("float64") * 0.1).astype("float32") - b
            case 3:
                a[1:] = b[:-1]
            case 4:
                arrays[i] = xp.maximum(a, -b) * a[7:8]
            case 5:
                a[:] = xp.tanh(b)
            case 6:
                a.reshape(-1, 3)[:, 1] = 0.5
            case 7:
                arrays[i] = 1 / (1 + xp.exp(-xp.abs(a)))
    return arrays


@pytest.mark.parametrize("seed", range(12))
def test_fused_results_are_the_same_bits_as_numpy(seed, no_leaks):
    values = np.random.default_rng(seed).uniform(-1, 1, (4, 3 * (1400 + 4001 * seed))).astype("float32")
    arrays = [nd.array(each) for each in values]
    results, fused = held_back(arrays, lambda: random_program(seed, nd, arrays))
    assert fused
    np.testing.assert_array_equal([y.asnumpy() for y in results], random_program(seed, np, values))


def test_temporaries_of_a_fused_expression_get_no_memory():
    a = nd.ones(1 << 20)
    a.wait_to_read()
    engine.cpu().empty_cache()
    y, fused = held_back([a], lambda: (a * a + a) * (a - 3) + a * 0.5)
    assert fused == 5 and engine.stats().cached_bytes < 1 << 20 and (y.asnumpy() == -3.5).all()


def test_the_bulk_size_bounds_a_group():
    a = nd.ones(10_000)
    with engine.engine.bulk(2):
        assert held_back([a], lambda: a + 1 + 1 + 1 + 1)[1] == 2
        assert engine.engine.set_bulk_size(0) == 2
        assert held_back([a], lambda: a + 1 + 1 + 1 + 1)[1] == 0
    assert engine.engine.set_bulk_size(15) == 15


@pytest.mark.parametrize("rows", [5, 200, 40_000])
def test_overlapping_operands_give_numpys_answer(rows):
    def update(a):
        a[1:] = a[:-1]
        a[:-2] += a[2:]
        a -= a[0:1]
        a[::-1] = a
        a *= a.reshape(-1)[4:5]

    expected = np.arange(rows * 3, dtype="float32").reshape(rows, 3)
    actual = nd.array(expected)
    update(expected)
    update(actual)
    np.testing.assert_array_equal(actual.asnumpy(), expected)


def test_an_impossible_allocation_fails_only_its_array(run_program):
    run_program("""
        import pytest, engine
        from engine import nd
        with pytest.raises(engine.MXNetError, match="too large"):
            nd.zeros((1 << 40, 1 << 40))
        with pytest.raises(engine.MXNetError, match="could not allocate 140737488355328 bytes"):
            nd.ones(1 << 45).wait_to_read()
        assert nd.ones(1).asscalar() == 1
    """)


def test_pending_bytes_are_bounded(run_program):
    source = """
        import numpy as np, engine
        from engine import nd
        frame, total, most = np.ones((512, 512), "float32"), nd.zeros((512, 512)), 0
        for _ in range(100):
            total = nd.dot(total, total) * 0 + nd.array(frame)
            most = max(most, engine.stats().pending_bytes)
        assert most <= 20 << 20 and total.asnumpy().min() == 1, most
    """
    run_program(source, MXNET_ENGINE_MAX_PENDING_MB=16)


@pytest.mark.measures_memory
def test_memory_stays_flat_and_goes_back_to_the_system(run_program):
    run_program("""
        import time, engine
        from engine import nd

        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096

        a, b = nd.zeros(16), nd.ones(16)
        a + b
        before = resident()
        for _ in range(10_000_000 if engine.info().frontend == "cython" else 1_000_000):
            a = a + b
        assert resident() - before < 1 << 20
        arrays = [nd.ones(1 << 22) for _ in range(8)]
        nd.waitall()
        assert resident() - before > 120 << 20
        del arrays
        while resident() - before > 10 << 20:
            time.sleep(0.05)
    """)
