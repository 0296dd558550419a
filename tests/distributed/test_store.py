import pytest

import engine


def test_sums_and_broadcasts_match_numpy(mpi_job, transport):
    source = """
        from mpi4py import MPI  # so that the program, not the store, starts MPI
        from engine.kvstore import distributed

        kv = mx.kv.create("dist_device_sync")
        assert (kv.rank, kv.num_workers, kv.type) == (RANK, 3, "dist_device_sync")
        assert engine.info().workers == max(1, engine._runtime.settings.usable_cores() // 3)
        dtypes = ["float32", "float64", "float16", "int32", "int64", "uint8", "int8"]
        cases = [(dtype, shape) for dtype in dtypes for shape in [(1,), (3, 5), (distributed.ALONE_BYTES,)]]
        cases += [("float32", (50_000,))] * 7
        keys = list(range(len(cases)))

        def values(rank):
            return [np.random.default_rng([rank, key]).integers(0, 40, shape).astype(dtype)
                    for key, (dtype, shape) in enumerate(cases)]

        def check(arrays, expected):
            for array, want in zip(arrays, expected, strict=True):
                assert array.dtype == want.dtype and (array.asnumpy() == want).all()

        own = [nd.array(each, dtype=each.dtype) for each in values(RANK)]
        out = [nd.zeros_like(each) for each in own]
        kv.broadcast(keys, own, out)
        check(out, values(0))
        kv.pushpull(keys, own, out)
        check(out, [a + b + c for a, b, c in zip(*map(values, range(3)))])
        check(own, values(RANK))

        kv.set_optimizer(mx.optimizer.SGD(learning_rate=0.5))
        kv.init("w", nd.full(4, 10.0 + RANK))
        kv.push("w", [nd.ones(4), nd.full(4, RANK)])
        kv.pull("w", weight := nd.zeros(4))
        assert weight.asnumpy().tolist() == [7] * 4
        kv._barrier()
        print("passed")
    """
    assert mpi_job(source, ranks=3, **transport).output.count("passed") == 3


def test_a_push_overlaps_other_work_keeps_its_order_and_waits_without_spinning(mpi_job, engine_type):
    if engine_type == "NaiveEngine":
        work = "kv.pushpull([0, 1], [a, b])"
    else:
        work = """
        # The ranks finish their inputs in opposite orders, and rank 1 cannot until rank 0 has got past its calls.
        gate = threading.Event()
        engine.push(gate.wait, writes=[(a, b)[RANK]])
        kv.pushpull(0, a), kv.pushpull(1, b)
        assert (nd.ones(3) + 1).sum() == 6
        MPI.COMM_WORLD.Barrier()
        time.sleep(0.5 * RANK)
        gate.set()
        """.strip()
    source = f"""
        kv = mx.kv.create("dist_sync")
        from mpi4py import MPI

        a, b = nd.ones(2), nd.full(2, 10.0)
        kv.init([0, 1], [a, b])
        {work}
        used = time.process_time()
        assert (a[0], b[0]) == (2, 20)
        assert time.process_time() - used < 0.2
        kv.pushpull(0, a)
        if not os.fork():
            try:
                kv.pushpull(0, a)
            except mx.MXNetError as error:
                print(error)
            sys.exit()
        assert os.wait()[1] == 0
        kv.pushpull(0, a)
        MPI.Finalize()
        assert a[0] == 8
    """
    assert mpi_job(source, MXNET_ENGINE_TYPE=engine_type).output.count("a forked child is not a rank") == 2


def test_without_a_launcher_there_is_one_rank(run_program):
    source = """
        import engine as mx

        kv = mx.kv.create("dist_sync")
        kv.init(0, mx.nd.zeros(2))
        kv.pushpull(0, mx.nd.ones(2), out := mx.nd.zeros(2))
        print(kv.rank, kv.num_workers, out.asnumpy())
    """
    assert run_program(source).stdout == "0 1 [1. 1.]\n"
    assert "start the ranks with mpiexec" in run_program(source, status=1, DMLC_NUM_WORKER=2).stderr


def test_dist_async_is_not_offered():
    with pytest.raises(engine.MXNetError, match="'dist_async' is not offered"):
        engine.kv.create("dist_async")
