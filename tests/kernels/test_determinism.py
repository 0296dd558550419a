PROGRAM = """
    import hashlib
    import engine
    from engine import autograd, nd

    engine.random.seed(3)
    x = nd.random.normal(shape=(700, 1100), dtype="float64")
    rows = nd.random.randint(0, 700, 5000)
    x.attach_grad()
    with autograd.record():
        picked = nd.take(x, rows)
    picked.backward(nd.random.uniform_like(picked))
    results = [x.sum(), x.sum(axis=0), x.norm(), x.argmax(axis=0), nd.cumsum(x, axis=0), x.softmax(), x.argsort()]
    results += [x.grad, nd.dot(x, x, transpose_b=True), nd.dot(x[:64], x[64:192], transpose_b=True)]
    tall = x.reshape((7000, 110)).astype("float32")
    results += [nd.dot(tall, tall[:20], transpose_b=True), nd.dot(tall[:20], tall, transpose_b=True)]
    results += [nd.random.gamma(0.5, shape=50_000), nd.random.poisson(20, shape=50_000)]
    images, regions = tall.reshape((1, 70, 100, 110)), nd.array([[0, 3, 4, 90, 70]] * 50)
    results += [nd.contrib.ROIAlign(images, regions, (7, 7), 1), nd.ROIPooling(images, regions, (7, 7), 1)]
    results += [nd.linalg.inverse(tall.reshape((-1, 10, 10))), nd.histogram(x, 9, (-2, 2))[0]]
    results += [nd.random.multinomial(abs(x), 30), nd.gammaln(x), x % x[::-1]]
    for result in results:
        print(hashlib.sha256(result.asnumpy().tobytes()).hexdigest())
"""


def test_results_do_not_depend_on_the_number_of_workers(run_program):
    outputs = [run_program(PROGRAM, MXNET_CPU_WORKER_NTHREADS=workers).stdout.split() for workers in (1, 2, 5)]
    assert len(outputs[0]) == 21
    assert outputs[0] == outputs[1] == outputs[2]
