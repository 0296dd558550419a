def test_a_later_layers_bucket_is_summed_before_a_graphs_backward_pass_ends(mpi_job):
    source = """
        from mxnet import autograd, gluon
        from engine._runtime import launcher
        from engine.kvstore.distributed import MPIWorkers

        # A task that holds the first layer's gradient keeps the part of the backward pass that writes it from running.
        summed, real = threading.Event(), MPIWorkers._sum

        def noted(self, sources, targets):
            real(self, sources, targets)
            if sources[0].shape == (512, 512):
                summed.set()

        def hold(gradient):
            nd.waitall()
            summed.clear()
            return engine.push(lambda: summed.wait(20), reads=[gradient])

        MPIWorkers._sum = noted
        X = nd.array(np.random.default_rng(0).normal(size=(8, 4)))
        net = mx.sym.tanh(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=512, name="first"))
        net = mx.sym.MakeLoss(mx.sym.square(mx.sym.FullyConnected(net, num_hidden=512, name="last")))

        def with_trainer(kvstore, x):
            block = gluon.SymbolBlock(net, mx.sym.var("data"))
            block.initialize()
            params = block.collect_params()
            trainer = gluon.Trainer(params, "sgd", {"learning_rate": 0.01}, kvstore=kvstore)

            def step():
                with autograd.record():
                    loss = block(x)
                loss.backward()
                trainer.step(8)

            step()
            return step, params["first_weight"].grad(), lambda: [each.data() for each in params.values()]

        def with_module(kvstore, x):
            module = mx.mod.Module(net, label_names=None)
            module.bind([("data", x.shape)])
            module.init_params()
            module.init_optimizer(kvstore)

            def step():
                module.forward_backward(mx.io.DataBatch([x]))
                module.update()

            step()
            return step, module._exec_group.execs[0].grad_dict["first_weight"], lambda: module.get_params()[0].values()

        for make in (with_trainer, with_module):
            mx.random.seed(0), np.random.seed(0)
            step, gradient, weights = make("dist_sync", X[4 * RANK : 4 * RANK + 4])
            held = hold(gradient)
            step()
            assert held.result(), "the bucket waited for the whole backward pass"
            together = [each.asnumpy() for each in weights()]

            launcher.RANKS = 1  # so that the graph stays whole
            mx.random.seed(0), np.random.seed(0)
            step, _, weights = make("local", X)
            step()
            launcher.RANKS = 2
            for ours, alone in zip(together, weights(), strict=True):
                np.testing.assert_allclose(ours, alone.asnumpy(), atol=1e-6)
        print("passed")
    """
    assert mpi_job(source).output.count("passed") == 2
