import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import engine as mx
from engine import autograd, nd
from engine._core import hooks
from engine._ops.declare import Op
from engine._ops.tracing import assign, copied


def variable(values, req="write"):
    x = nd.array(values)
    x.attach_grad(req)
    return x


def test_modes():
    def modes():
        return autograd.is_recording(), autograd.is_training()

    with autograd.record():
        assert modes() == (True, True)
        with autograd.pause():
            assert modes() == (False, False)
            with autograd.train_mode():
                assert modes() == (False, True)
        with autograd.predict_mode():
            assert modes() == (True, False)
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(modes).result() == (False, False)
    assert modes() == (False, False)
    assert (autograd.set_recording(True), autograd.set_recording(False)) == (False, True)


def test_write_add_and_null():
    written, added, ignored = variable([1, 2]), variable([3, 4], "add"), variable([5, 6], "null")
    grad = written.grad
    for _ in range(2):
        with autograd.record():
            y = written * added * ignored
        y.backward()
    assert written.grad is grad
    assert (grad.tolist(), added.grad.tolist(), ignored.grad) == ([15, 24], [10, 24], None)
    assert written._fresh_grad


def test_grad_req_may_be_a_subclass_of_str():
    x = variable([1, 2], np.str_("add"))
    for _ in range(2):
        with autograd.record():
            y = x * 3
        y.backward()
    assert x.grad.tolist() == [6, 6]


def test_head_gradients_even_if_they_are_a_grad():
    x, w = variable([1, 2]), variable([1, 1])
    x.grad[:] = [10, 100]
    with autograd.record():
        y = w * 2 + x * 3
    y.backward(x.grad)
    assert (x.grad.tolist(), w.grad.tolist()) == ([30, 300], [20, 200])


def test_heads_that_depend_on_each_other():
    x = variable([3])
    with autograd.record():
        y = x * x
        z = y * 2
    autograd.backward([y, z, x], [None, nd.array([10]), None])
    assert x.grad.item() == 6 + 120 + 1


def test_a_graph_is_released_unless_retained():
    x = variable([3])
    with autograd.record():
        trunk = x * x
        first, second = trunk + 1, trunk * 2
    first.backward(retain_graph=True)
    first.backward()
    for head in (first, second):
        with pytest.raises(mx.MXNetError, match="retain_graph"):
            head.backward()
    with autograd.record():
        later = trunk * x  # what a released graph computed is a constant
    later.backward()
    assert x.grad.item() == 9


def test_detach_and_stop_gradient():
    x, w = variable([3]), variable([2])
    w.grad[:] = 7
    with autograd.record():
        hidden = w * w
        y = x * x.detach() + nd.stop_gradient(hidden)
    y.backward()
    assert (x.grad.item(), w.grad.item()) == (3, 0)
    hidden.backward()
    assert w.grad.item() == 4


def test_gradients_follow_copies_and_casts():
    x, gradient = nd.array([1, 2]), nd.zeros(2)
    autograd.mark_variables(x, gradient)
    with autograd.record():
        y = nd.zeros((3, 2), mx.cpu(1), "float64")
        y[:] = x.as_in_context(mx.cpu(1)).astype("float16")
    y.backward()
    assert gradient.tolist() == [3, 3]


def test_grad_to_the_third_order():
    x = variable([2])
    with autograd.record():
        y = x**4
    for expected in (32, 48, 48):
        [y] = autograd.grad(y, x, create_graph=True)
        assert y.item() == pytest.approx(expected)
    assert x.grad.item() == 0
    with pytest.raises(mx.MXNetError, match="variable 1"):
        autograd.grad(y, [x, variable([1])])


@pytest.mark.parametrize("changed", ["x", "x[1:]", "y"])
def test_changing_a_saved_array_is_an_error(changed):
    x = variable([1, 2])
    with autograd.record():
        y = nd.exp(x * x)
    eval(changed)[:] = 5
    with pytest.raises(mx.MXNetError, match="changed in place"):
        y.backward()


def test_only_what_a_rule_reads_is_kept():
    x, other = variable([1, 2]), nd.ones(2)
    nd.waitall()
    before = mx.stats().live_buffers
    with autograd.record():
        y = x
        for _ in range(20):
            y = -(y + other) * 2.0
    nd.waitall()
    assert mx.stats().live_buffers == before + 1
    x[:] = other[:] = 0
    y.backward()
    assert x.grad.tolist() == [2**20] * 2


@pytest.mark.parametrize(
    "code", ["y += 1", "x -= 1", "y[0] = 1", "y[:] = 1", "z[0] = x[0]", "z[:1][:] = x[0]", "nd.exp(z, out=y)"]
)
def test_in_place_forms_that_would_lose_a_gradient_raise(code):
    x, z = variable([1, 2]), nd.zeros(2)
    with autograd.record():
        y = x * 2
        with pytest.raises(mx.MXNetError, match="in-place"):
            exec(code)
    assert (x.tolist(), y.tolist(), z.tolist()) == ([1, 2], [2, 4], [0, 0])


def test_an_input_overwritten_by_its_own_call_is_not_used():
    x, total, product = variable([1, 2]), nd.ones(2), nd.ones(2)
    with autograd.record():
        total += x
        product *= x
    total.backward()
    assert x.grad.tolist() == [1, 1]
    with pytest.raises(mx.MXNetError, match="changed in place"):
        product.backward()


def test_backward_does_not_repeat_an_update():
    def counted(x, calls):
        assign(calls, calls + 1)
        return x * x

    x, calls = variable([3]), nd.zeros(1)
    with autograd.record():
        y = Op(counted)(x, calls)
    y.backward()
    assert (x.grad.item(), calls.item()) == (6, 1)


def test_an_operator_without_a_gradient_says_so():
    x = variable([1])
    with autograd.record():
        y = Op(lambda x: copied(x) * 2, name="bare")(x)
    with pytest.raises(mx.MXNetError, match="cannot differentiate bare"):
        y.backward()


class ScaledPair(autograd.Function):
    def forward(self, x, scale):
        y = nd.exp(x)
        self.save_for_backward(y, scale)
        return y, x * scale

    def backward(self, first, second):
        y, scale = self.saved_tensors
        first *= y
        return first + second * scale, None


def test_function():
    x = variable([0, 1])
    with autograd.record():
        first, second = ScaledPair()(x, 3)
        total = first + second + x
    second.backward(retain_graph=True)
    assert x.grad.tolist() == [3, 3]
    total.backward(retain_graph=True)
    np.testing.assert_allclose(x.grad.asnumpy(), np.exp([0, 1]) + 4, rtol=1e-6)
    with pytest.raises(mx.MXNetError, match="gradient of ScaledPair"):
        autograd.grad(total, x, create_graph=True)[0].backward()
    first[:] = 0
    with pytest.raises(mx.MXNetError, match="changed in place"):
        total.backward()


def test_graphs_go_without_the_garbage_collector():
    x = variable([0, 1])
    gc.collect()
    nd.waitall()
    before = mx.stats().live_buffers
    gc.disable()
    try:
        with autograd.record():
            y = nd.tanh(ScaledPair()(x, 3)[0]).split(2, axis=0)[0]
        dx = autograd.grad(y, x, create_graph=True)
        del y, dx
        nd.waitall()
        assert mx.stats().live_buffers == before
    finally:
        gc.enable()


DEEP = """
import threading
import engine as mx

def main():
    x = mx.nd.ones(1)
    x.attach_grad()
    before = mx.stats().live_buffers
    with mx.autograd.record():
        y = x
        for _ in range(100_000):
            y = y * x
    y.backward(retain_graph=True)
    with mx.autograd.record():
        for _ in range(20_000):  # through the nodes of several results, and of views of another class
            y = mx.nd.split(y.tile(2), 2, 0)[0].as_np_ndarray().as_nd_ndarray()
    del y
    mx.nd.waitall()
    print(x.grad.item(), mx.stats().live_buffers - before)

threading.stack_size(512 << 10)
threading.Thread(target=main).start()
"""


def test_a_deep_graph_neither_overflows_nor_leaks():
    result = subprocess.run([sys.executable, "-c", DEEP], capture_output=True, text=True, timeout=100, check=True)
    assert result.stdout.split() == ["100001.0", "0"], result.stderr


def test_threads_share_a_graph_and_a_gradient():
    x = variable([1, 2], "add")
    with autograd.record():
        trunk = x * x

    def work(_):
        with autograd.record():
            y = trunk * 2
        y.backward(retain_graph=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(400)))
    assert x.grad.tolist() == [1600, 3200]


def test_a_heads_gradient_needs_only_its_size():
    x = variable([[1], [2]])
    with autograd.record():
        y = x * 2
    y.backward(nd.array([3, 4], dtype=x.dtype))
    assert x.grad.tolist() == [[6], [8]]


@pytest.mark.parametrize("req", ["write", "add"])
@pytest.mark.parametrize("whole_too", [False, True])
def test_the_gradients_of_slices_add_up(req, whole_too):
    values = np.arange(24, dtype="float32").reshape(6, 4)
    keys = [0, 0, 5, slice(1, 4), (slice(None), 2), (slice(None, None, -2), slice(1, None)), (2, 3)]
    x, expected = variable(values, req), np.full(values.shape, 3.0 * whole_too)
    with autograd.record():
        doubled = x * 2
        parts = [(doubled[key] ** 2).sum() for key in keys] + [doubled.slice_axis(1, 0, 2).sum()]
        if whole_too:
            parts.insert(3, (doubled * 1.5).sum())
        total = nd.add_n(*parts)
    for key in keys:
        expected[key] += 8 * values[key]
    expected[:, :2] += 2
    for passes in (1, 2):
        total.backward(retain_graph=True)
        np.testing.assert_array_equal(x.grad.asnumpy(), expected * (passes if req == "add" else 1))


def test_a_slices_gradient_leaves_a_shared_gradient_alone():
    x, y = variable(np.ones((2, 2))), variable(np.ones((2, 2)))
    with autograd.record():
        total = x[0].sum() + (x + y).sum() + x[1].sum()
    total.backward()
    assert x.grad.tolist() == [[2, 2], [2, 2]]
    assert y.grad.tolist() == [[1, 1], [1, 1]]


def test_a_loop_over_rows_makes_one_gradient_of_the_whole(monkeypatch):
    x = variable(np.ones((50, 3)))
    with autograd.record():
        total = nd.add_n(*[row * 2 for row in x])
    whole_gradients = []
    plan_miss = hooks.plan_miss

    def counted(operator, inputs, out):
        plan = plan_miss(operator, inputs, out)
        whole_gradients.extend(y for y in plan.outputs if getattr(y, "spec", None) is x._spec)
        return plan

    monkeypatch.setattr(hooks, "plan_miss", counted)
    total.backward()
    assert not whole_gradients
    assert (x.grad.asnumpy() == 2).all()
