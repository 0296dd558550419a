import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import engine as mx
from engine import autograd, nd


def custom(forward, backward=None, **description):
    """An operator from plain functions of the operator and its array lists."""

    class Op(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.is_train = is_train
            results = forward(self, *in_data, *aux)
            for target, result in zip(out_data, results if isinstance(results, tuple) else (results,), strict=True):
                self.assign(target, req[0], result)

        def backward(self, req, in_data, out_data, in_grad, out_grad, **_):  # in any order
            backward(self, req, out_grad, in_data, out_data, in_grad)

    prop = type("Prop", (mx.operator.CustomOpProp,), {"create_operator": lambda *_: Op(), **description})
    name = f"op{id(prop)}"
    mx.operator.register(name)(prop)
    return lambda *arrays, **options: nd.Custom(*arrays, op_type=name, **options)


@pytest.mark.main_memory
def test_shapes_types_attributes_and_named_inputs(no_leaks):
    seen = {}
    op = custom(
        lambda self, a, b: (nd.dot(a, b), np.array([a.size])),
        __init__=lambda self, **attributes: seen.update(attributes),
        list_arguments=lambda self: ["a", "b"],
        list_outputs=lambda self: ["product", "size"],
        infer_shape=lambda self, shapes: (shapes, [(shapes[0][0], shapes[1][1]), (1,)]),
        infer_type=lambda self, dtypes: (dtypes, [dtypes[0], np.int32], []),
    )
    product, size = op(b=nd.ones((3, 4)), a=nd.ones((2, 3), ctx=mx.cpu(1)), scale=0.5, axes=(1, 2))
    assert seen == {"scale": "0.5", "axes": "(1, 2)"}
    assert product.asnumpy().tolist() == [[3] * 4] * 2 and product.context == mx.cpu(1)
    assert size.dtype == np.int32 and size.asscalar() == 6


def test_backward_gets_req_and_what_forward_left(no_leaks):
    def forward(self, x, label):
        self.slope = 2 * x.asnumpy()
        return x * x

    def backward(self, req, out_grad, in_data, out_data, in_grad):
        assert req == ["write", "null"] and self.is_train and in_data == [None, None] and out_data == [None]
        self.assign(in_grad[0], "add", out_grad[0].asnumpy() * self.slope)

    op = custom(
        forward,
        backward,
        list_arguments=lambda self: ["data", "label"],
        declare_backward_dependency=lambda self, out_grad, in_data, out_data: out_grad,
    )
    x = nd.array([1, 2, 3])
    x.attach_grad("add")
    for _ in range(2):
        with autograd.record():
            y = op(x, nd.zeros(3)) * 3
        y.backward()
    assert x.grad.asnumpy().tolist() == [12, 24, 36]


def test_an_input_changed_before_backward_is_refused():
    op = custom(lambda self, x: x * x, lambda *_: None)
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        y = op(x)
    y.wait_to_read()
    x[:] = 5
    with pytest.raises(mx.MXNetError, match="changed in place"):
        y.backward()


def test_auxiliary_state_is_updated_in_push_order():
    def forward(self, x, count):
        count += 1
        return x * count

    op, count = custom(forward, list_auxiliary_states=lambda self: ["count"]), nd.zeros(1)
    results = [op(nd.ones(1), count) for _ in range(50)]
    assert [y.asscalar() for y in results] == list(range(1, 51))


def test_out_may_be_the_input():
    x = nd.array([1, 2, 3])
    assert custom(lambda self, x: x[::-1])(x, out=x) is x
    assert x.asnumpy().tolist() == [3, 2, 1]


def test_its_own_threads_may_use_its_arrays():
    class Op(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            gate.wait()
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda i: self.assign(out_data[0][i], "write", in_data[0][i].asnumpy() + i), range(4)))

    mx.operator.register("threaded")(type("Prop", (mx.operator.CustomOpProp,), {"create_operator": lambda *_: Op()}))
    x, gate = nd.ones((4, 2)), threading.Event()
    y = nd.Custom(x, op_type="threaded") * 2
    x[:] = 100
    gate.set()
    assert y.asnumpy()[:, 0].tolist() == [2, 4, 6, 8]


def test_it_may_nest_record_and_touch_outside_arrays():
    scale, calls = nd.full(1, 3), nd.zeros(1)
    inner = custom(lambda self, x: x * scale)

    def forward(self, x):
        calls.__iadd__(1)
        x.attach_grad()
        with autograd.record():
            y = x * x
        y.backward()
        nd.waitall()
        return inner(x.grad)

    op = custom(forward)
    assert [y.asscalar() for y in [op(nd.full(1, i)) for i in range(40)]] == [6 * i for i in range(40)]
    assert calls.asscalar() == 40


def test_many_that_wait_share_a_bounded_set_of_threads(run_program):
    run_program("""
        import threading, engine
        from engine import nd
        threads, a = set(), nd.ones((400, 400))

        def task():
            threads.add(threading.get_ident())
            return nd.dot(a, a).asnumpy()[0, 0]

        assert {future.result() for future in [engine.push(task, reads=[a]) for _ in range(200)]} == {400}
        assert len(threads) <= 64, len(threads)
    """)


def test_a_failure_names_the_operator_until_it_is_overwritten(no_leaks):
    def forward(self, x):
        raise ValueError("row 17 has no label")

    y = custom(forward)(nd.ones(4), name="labels")
    z = y + 1
    y[:2] = 0
    for array in (y, z, y):
        with pytest.raises(mx.MXNetError, match="labels failed: ValueError: row 17") as caught:
            array.asnumpy()
        assert isinstance(caught.value.__cause__, ValueError)
    y[:] = 7
    assert y.asnumpy().tolist() == [7] * 4
    nd.waitall()


def test_writing_to_an_input_is_refused():
    x = nd.ones(2)
    with pytest.raises(mx.DeadlockError, match="write only what it declares"):
        custom(lambda self, x: x.__iadd__(1))(x).asnumpy()
    assert x.asnumpy().tolist() == [1, 1]


@pytest.mark.parametrize(
    ("description", "arrays", "message"),
    [
        ({}, 2, "takes the arrays data, but got 2"),
        ({"infer_shape": lambda self, shapes: ([(3,)], [(3,)])}, 1, r"shape \(3,\), not \(2,\)"),
        ({"infer_type": lambda self, dtypes: ([np.int32], dtypes, [])}, 1, "must be int32, not float32"),
        ({"infer_shape": lambda self, shapes: (shapes, [])}, 1, "lists 1 outputs, but infers 0"),
    ],
)
def test_a_call_that_does_not_fit_raises_at_once(description, arrays, message):
    with pytest.raises(mx.MXNetError, match=message):
        custom(lambda self, x: x, **description)(*[nd.ones(2)] * arrays)
    with pytest.raises(mx.MXNetError, match="op_type='missing'"):
        nd.Custom(nd.ones(2), op_type="missing")


def test_backward_may_read_a_weight_that_forward_kept():
    def forward(self, weight):
        self.weight = weight
        return weight * weight

    def backward(self, req, out_grad, in_data, out_data, in_grad):
        gate.wait()
        self.assign(in_grad[0], req[0], 2 * self.weight)

    op = custom(forward, backward, declare_backward_dependency=lambda *_: [])
    weight, gate = nd.ones(1), threading.Event()
    weight.attach_grad()
    with autograd.record():
        y = op(weight)
    y.backward()
    weight -= weight.grad
    gate.set()
    assert weight.asscalar() == -1


def test_reading_what_is_made_from_its_own_result_is_refused(no_leaks):
    later, gate = [], threading.Event()
    y = custom(lambda self, x: gate.wait() and later.pop() + x)(nd.ones(1))
    later.append(y + 1)
    gate.set()
    with pytest.raises(mx.DeadlockError, match="which waits for"):
        y.asnumpy()


def test_backward_may_turn_the_result_into_the_gradient():
    def backward(self, req, out_grad, in_data, out_data, in_grad):
        out_data[0] -= 1
        self.assign(in_grad[0], req[0], out_data[0])

    x = nd.array([1, 2, 3])
    x.attach_grad()
    with autograd.record():
        y = custom(lambda self, x: x * x, backward)(x)
    y.backward()
    assert x.grad.asnumpy().tolist() == [0, 3, 8] and y.asnumpy().tolist() == [1, 4, 9]


def test_its_random_numbers_do_not_depend_on_when_it_runs():
    def draws(eager):
        gate = threading.Event()
        op = custom(lambda self, x: (eager or gate.wait()) and nd.random.uniform(shape=1))
        mx.random.seed(1)
        results = []
        for _ in range(3):
            results.append(op(nd.ones(1)))
            if eager:
                nd.waitall()
            results.append(nd.random.uniform(shape=1))
        gate.set()
        return [x.asscalar() for x in results]

    assert draws(True) == draws(False) and len(set(draws(True))) == 6


def test_in_numpy_mode_it_is_given_numpy_arrays():
    with mx.np_shape(), mx.np_array():
        y = custom(lambda self, x: x * isinstance(x, mx.np.ndarray))(nd.ones(1))
    assert type(y) is nd.NDArray and y.asscalar() == 1


@pytest.mark.parametrize("fail", [lambda x: x.missing, lambda x: {}[x]])
def test_old_failures_let_go_of_the_arrays_that_their_errors_name(fail):
    op, before = custom(lambda self, x: fail(x)), mx.stats().live_buffers
    for _ in range(200):
        with pytest.raises(mx.MXNetError):
            op(nd.ones(1)).asnumpy()
    gc.collect()
    assert mx.stats().live_buffers - before < 100


def test_a_function_refuses_an_input_that_it_kept_and_that_has_changed():
    class Square(autograd.Function):
        def forward(self, x):
            self.x = x
            return x * x

    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        y = Square()(x)
    x += 1
    with pytest.raises(mx.MXNetError, match="changed in place"):
        y.backward()
