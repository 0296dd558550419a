PROGRAM = """
    import hashlib
    import engine
    from engine import autograd, nd

    engine.random.seed(3)
    shapes = [(6, 32, 24, 24), (80, 32, 3, 3), (80, 1, 3, 3), (160, 80, 3, 3), (160, 160, 3, 3), (160,), (3 * 40 * 78,)]
    x, *weights, gamma, parameters = variables = [nd.random.normal(0, 0.1, shape) for shape in shapes]
    for variable in variables:
        variable.attach_grad()
    with autograd.record():
        for weight, stride in zip(weights, (1, 1, 2, 1)):
            options = {"num_filter": len(weight), "num_group": x.shape[1] // weight.shape[1], "no_bias": True}
            x = nd.Convolution(x, weight, kernel=(3, 3), pad=(1, 1), stride=(stride, stride), **options)
        x = nd.Pooling(nd.BatchNorm(x, gamma, gamma, nd.ones(160), nd.ones(160)), kernel=(2, 2), stride=(2, 2))
        y = nd.RNN(x.reshape(6, 160, 36), parameters, nd.zeros((1, 160, 40)), mode="gru", state_size=40, num_layers=1)
    y.backward()
    for result in [y] + [variable.grad for variable in variables]:
        print(hashlib.sha256(result.asnumpy().tobytes()).hexdigest())
"""


def test_results_do_not_depend_on_the_number_of_workers(run_program):
    outputs = [run_program(PROGRAM, MXNET_CPU_WORKER_NTHREADS=workers).stdout.split() for workers in (1, 2, 5)]
    assert len(outputs[0]) == 8
    assert outputs[0] == outputs[1] == outputs[2]
