"""Two ranks, each on half of every batch, against one process on the whole."""

GLUON = """
    from mxnet import autograd, gluon

    rng = np.random.default_rng(0)
    X, Y = nd.array(rng.normal(size=(5, 16, 1, 12, 12))), nd.array(rng.integers(0, 3, (5, 16)))
    loss = gluon.loss.SoftmaxCrossEntropyLoss()

    def train(kvstore, seed, rows, *, deferred, hybridize, contexts):
        mx.random.seed(seed), np.random.seed(seed)
        net = gluon.nn.HybridSequential()
        net.add(gluon.nn.Conv2D(4, 3, activation="tanh"), gluon.nn.Dense(200, activation="tanh"), gluon.nn.Dense(3))
        net.initialize(mx.init.Xavier(), ctx=contexts)
        net.hybridize(hybridize)
        if not deferred:
            net(X[0])
        options = {"learning_rate": 0.1, "momentum": 0.9, "wd": 0.01}
        trainer = gluon.Trainer(net.collect_params(), "sgd", options, kvstore=kvstore)
        for x, y in zip(X, Y):
            with autograd.record():
                parts = [gluon.utils.split_and_load(each[rows], contexts) for each in (x, y)]
                losses = [loss(net(data), label) for data, label in zip(*parts)]
            autograd.backward(losses)
            trainer.step(16)
        return [array.asnumpy() for each in net.collect_params().values() for array in each.list_data()]
"""


def test_trainer(mpi_job, transport):
    source = f"""{GLUON}
    for deferred, hybridize, devices in [(False, False, 1), (True, False, 2), (True, True, 1)]:
        options = dict(deferred=deferred, hybridize=hybridize, contexts=[mx.cpu(i) for i in range(devices)])
        together = train("dist_sync", RANK, slice(8 * RANK, 8 * RANK + 8), **options)
        for ours, alone in zip(together, train("device", 0, slice(16), **options), strict=True):
            np.testing.assert_allclose(ours, alone, atol=2e-6)
        from mpi4py import MPI
        assert len(set(MPI.COMM_WORLD.allgather(b"".join(map(bytes, together))))) == 1
    print("passed")
    """
    assert mpi_job(source, **transport).output.count("passed") == 2


def test_parameters_that_only_some_ranks_have_set_or_used(mpi_job):
    source = """
        from mxnet import autograd, gluon

        def parameters():
            made = [gluon.Parameter(f"{name}_weight", shape=1, init=mx.init.Constant(1)) for name in "abc"]
            for each in made:
                each.initialize()
            return made

        def backward(used):
            with autograd.record():
                loss = used.data() * 3
            loss.backward()

        params = parameters()
        trainer = gluon.Trainer(params, "sgd", {"learning_rate": 1, "wd": 0.5}, kvstore="dist_sync")
        if RANK == 0:
            params[2].set_data(nd.array([7]))
        for _ in range(2):
            backward(params[RANK])
            trainer.step(1, ignore_stale_grad=True)
        print(f"weights {[each.data().asscalar().item() for each in params]}", flush=True)
        backward(params[RANK])
        trainer.allreduce_grads()
    """
    output = mpi_job(source, fails=True).output
    assert output.count("weights [-4.25, -4.25, 7.0]") == 2
    assert "rank 0 sums key '1, which is stale' (float32, shape (1,)), but rank 1 sums key 1" in output


def test_ranks_that_step_with_different_batch_sizes_stay_equal(mpi_job):
    source = """
        weight = mx.gluon.Parameter("weight", shape=1, init="zeros")
        weight.initialize()
        trainer = mx.gluon.Trainer([weight], "sgd", {"learning_rate": 1}, kvstore="dist_sync")

        def backward():
            with mx.autograd.record():
                loss = weight.data() * 8
            loss.backward()

        for sizes in [(8, 8), (8, 2)]:
            backward()
            trainer.step(sizes[RANK])
        print(f"weight {weight.data().asscalar()}", flush=True)
        backward()
        trainer.allreduce_grads()
        trainer.update(4 + RANK)
    """
    output = mpi_job(source, fails=True).output
    assert output.count("weight -7.0") == 2
    assert "rank 0 has batch size 4.0, but rank 1 has batch size 5.0" in output


def test_module(mpi_job, transport):
    source = """
        rng = np.random.default_rng(0)
        X, Y = rng.normal(size=(5, 16, 30)).astype("float32"), rng.integers(0, 3, (5, 16))

        def fit(kvstore, seed, rows):
            mx.random.seed(seed), np.random.seed(seed)
            hidden = mx.sym.tanh(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=20, name="one"))
            net = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(hidden, num_hidden=3, name="two"), name="softmax")
            batches = mx.io.NDArrayIter(X[:, rows].reshape(-1, 30), Y[:, rows].ravel(), batch_size=len(Y[0, rows]))
            module = mx.mod.Module(net)
            options = {"learning_rate": 0.1, "momentum": 0.9}
            module.fit(batches, kvstore=kvstore, optimizer_params=options, initializer=mx.init.Xavier(), num_epoch=2)
            return [array.asnumpy() for array in module.get_params()[0].values()]

        together = fit("dist_device_sync", RANK, [slice(6), slice(6, 16)][RANK])
        for ours, alone in zip(together, fit("local", 0, slice(16)), strict=True):
            np.testing.assert_allclose(ours, alone, atol=2e-6)
        print("passed")
    """
    assert mpi_job(source, **transport).output.count("passed") == 2
