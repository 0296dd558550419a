import pickle
from pathlib import Path

import numpy as np
import pytest

import engine as mx
from engine import nd

NAMES = sorted(mx.optimizer.Optimizer.opt_registry)


def arrays(seed, dtype="float32"):
    rng = np.random.default_rng(seed)
    return [nd.array(rng.standard_normal(shape), dtype=dtype) for shape in [(3, 2), (3, 2), (1, 5)]]


def values(weights):
    return np.concatenate([weight.asnumpy().ravel() for weight in weights])


def updater_for(name, **options):
    return mx.optimizer.get_updater(mx.optimizer.create(name, learning_rate=0.1, **options))


def test_sgd_and_adam_follow_their_formulas():
    start, gradients = values(arrays(0)), [values(arrays(step)) for step in (1, 2, 3)]
    sgd, momentum, adam, mean, square = start, 0, start, 0, 0
    for t, gradient in enumerate(gradients, 1):
        momentum = 0.9 * momentum - 0.1 * (np.clip(0.5 * gradient, -0.4, 0.4) + 0.01 * sgd)
        sgd = sgd + momentum
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        adam = adam - 0.1 * mean / (1 - 0.9**t) / np.sqrt(square / (1 - 0.999**t))
    options = {"momentum": 0.9, "wd": 0.01, "rescale_grad": 0.5, "clip_gradient": 0.4}
    for updater, expected in ((updater_for("sgd", **options), sgd), (updater_for("adam"), adam)):
        weights = arrays(0)
        for step in (1, 2, 3):
            updater([0, 1, 2], arrays(step), weights)
        np.testing.assert_allclose(values(weights), expected, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_one_call_for_all_equals_a_call_for_each_and_resumes_from_a_pickle(name):
    together, apart, first, second = arrays(0), arrays(0), updater_for(name), updater_for(name)
    for step in (1, 2, 3):
        mx.random.seed(step)
        first([0, 1, 2], arrays(step), together)
        mx.random.seed(step)
        for index, gradient in enumerate(arrays(step)):
            second(index, gradient, apart[index])
        states, second = second.get_states(dump_optimizer=True), updater_for("sgd")
        second.set_states(states)
    np.testing.assert_array_equal(values(together), values(apart))
    assert not np.array_equal(values(together), values(arrays(0)))


# SGLD's noise and Nadam's one schedule depend on the order of the weights, and float32 ones go first.
@pytest.mark.parametrize("name", sorted(set(NAMES) - {"sgld", "nadam"}))
def test_multi_precision_follows_float32(name):
    halves = [*arrays(0, "float16")[:2], arrays(0)[2]]
    singles = [weight.astype("float32") for weight in halves]
    mixed, plain = updater_for(name, multi_precision=True), updater_for(name)
    for step in (1, 2, 3):
        gradients = [gradient.astype(weight.dtype) for gradient, weight in zip(arrays(step), halves, strict=True)]
        mixed([0, 1, 2], gradients, halves)
        plain([0, 1, 2], [gradient.astype("float32") for gradient in gradients], singles)
    np.testing.assert_array_equal(values(halves[:2]), values(singles[:2]).astype("float16"))


def test_a_changing_rate_makes_no_new_plan(monkeypatch):
    weights, gradients = arrays(0), arrays(1)
    updater = updater_for("adam", wd=0.1, lr_scheduler=mx.lr_scheduler.FactorScheduler(1, 0.9))
    updater([0, 1, 2], gradients, weights)
    monkeypatch.setattr(mx._core.hooks, "plan_miss", None)
    for step in range(3):
        updater.optimizer.rescale_grad = 1 / (step + 2)
        updater([0, 1, 2], gradients, weights)
    assert updater.optimizer.learning_rate == pytest.approx(0.1 * 0.9**3)


def test_multipliers_and_which_weights_decay():
    updater = updater_for("sgd", wd=1, param_idx2name={0: "a_weight", 1: "a_bias", 2: "b_weight"})
    updater.optimizer.set_lr_mult({"b_weight": 2})
    weights = [nd.ones(1) for _ in range(3)]
    updater([0, 1, 2], [nd.zeros(1)] * 3, weights)
    np.testing.assert_allclose(values(weights), [0.9, 1, 0.8])


def test_subclasses_see_each_weight():
    class Counting(mx.optimizer.Optimizer):
        def create_state(self, index, weight):
            return nd.zeros(weight.shape)

        def update(self, index, weight, grad, state):
            self._update_count(index)
            state += 1
            weight[:] -= self._get_lr(index) * state * grad

    class Doubling(mx.optimizer.SGD):
        def update(self, index, weight, grad, state):
            super().update(index, weight, 2 * grad, state)

    for optimizer, expected in ((Counting(learning_rate=1), -3), (Doubling(learning_rate=1), -4)):
        updater, weights = mx.optimizer.get_updater(optimizer), [mx.np.zeros(2), mx.np.zeros(1)]
        for _ in range(2):
            updater([0, 1], [mx.np.ones(2), mx.np.ones(1)], weights)
        assert (values(weights) == expected).all() and optimizer.num_update == 2


def test_update_operators_change_states_and_return_the_weight():
    weight, momentum = nd.ones(2), nd.ones(2)
    new = nd.sgd_mom_update(weight, nd.ones(2), momentum, lr=0.5, momentum=0.25)
    assert (weight.tolist(), momentum.tolist(), new.tolist()) == ([1, 1], [-0.25] * 2, [0.75] * 2)
    nd.sgd_update(weight, nd.ones(2) * 9, lr=0.5, clip_gradient=1, out=weight)
    assert weight.tolist() == [0.5, 0.5]


def test_wrong_calls():
    with pytest.raises(ValueError, match=r"no optimizer called 'adamm'.*adam"):
        mx.optimizer.create("adamm")
    with pytest.raises(TypeError, match="momentum"):
        mx.optimizer.create("adam", momentum=0.9)
    with pytest.raises(mx.MXNetError, match=r"shape \(2,\) cannot have a gradient of shape \(1,\)"):
        updater_for("sgd")(0, nd.ones(1), nd.ones(2))


def test_schedules():
    schedules = mx.lr_scheduler
    for schedule, expected in (
        (schedules.FactorScheduler(2, 0.5, 0.3, base_lr=1), [1, 1, 1, 0.5, 0.5, 0.3]),
        (schedules.MultiFactorScheduler([1, 4], 0.1, base_lr=1), [1, 1, 0.1, 0.1, 0.1, 0.01]),
        (schedules.PolyScheduler(4, base_lr=1, warmup_steps=2), [0, 0.5, 1, 0.25, 0, 0]),
        (schedules.CosineScheduler(3, base_lr=2, final_lr=1), [2, 1.75, 1.25, 1, 1, 1]),
    ):
        assert [pickle.loads(pickle.dumps(schedule))(step) for step in range(6)] == pytest.approx(expected)


def test_initializers():
    def filled(init, name="a_weight", shape=(200, 50)):
        array = nd.full(shape, 7)
        init(mx.init.InitDesc(name), array)
        return array.asnumpy()

    mx.random.seed(0)
    assert abs(filled(mx.init.Xavier())).max() == pytest.approx((3 / 125) ** 0.5, rel=0.01)
    assert filled(mx.init.MSRAPrelu("in", 0)).std() == pytest.approx(0.2, rel=0.03)
    assert filled(mx.init.create(mx.init.Normal(2).dumps())).std() == pytest.approx(2, rel=0.03)
    orthogonal = filled(mx.init.Orthogonal(1))
    np.testing.assert_allclose(orthogonal.T @ orthogonal, np.eye(50), atol=1e-5)
    assert [filled(mx.init.Uniform(), f"a_{end}").mean() for end in ("bias", "gamma", "moving_var")] == [0, 1, 1]
    mixed = mx.init.Mixed(["b", ".*"], [mx.init.Load({"arg:b": nd.array([1, 2])}), mx.init.Constant([3, 4])])
    assert [filled(mixed, name, (2,)).tolist() for name in ("b", "a_weight")] == [[1, 2], [3, 4]]
    with pytest.raises(ValueError, match="how to initialize odd"):
        filled(mx.init.Uniform(), "odd")


def test_kvstore_sums_replaces_and_updates(tmp_path):
    store, out = mx.kv.create("device"), nd.zeros(2, mx.cpu(1))
    store.init("w", nd.ones(2))
    store.pushpull("w", [nd.ones(2, mx.cpu(device)) for device in range(3)], out)
    assert out.tolist() == [3, 3]
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1, momentum=0.5))
    store.push("w", nd.ones(2))
    store.save_optimizer_states(tmp_path / "states")
    store.push("w", nd.zeros(2))
    store.load_optimizer_states(tmp_path / "states")
    store.pushpull(["w"], [nd.zeros(2)], [out])
    assert out.tolist() == [1, 1]
    for call, message in (
        (lambda: store.push("v", out), "'v' has not been initialized"),
        (lambda: store.init("w", out), "already"),
        (lambda: store.pull("w", nd.zeros(3)), r"holds shape \(2,\), not \(3,\)"),
    ):
        with pytest.raises(mx.MXNetError, match=message):
            call()


def test_training_goes_on_from_states_that_mxnet_wrote():
    """MXNet 1.9.1 saved these after one update by a gradient of 1, with a rate of 1 and a momentum of 0.5."""
    updater, weight = updater_for("adam"), nd.zeros(1)
    updater.set_states(Path(__file__).with_name("sgd-by-mxnet.states").read_bytes())
    updater(0, nd.ones(1), weight)
    assert (weight.item(), updater.optimizer.num_update) == (-1.5, 2)


def test_a_subclass_decides_each_weights_rate_and_decay():
    class Layerwise(mx.optimizer.NAG):
        def _get_lr(self, index):
            return index

        def _get_wd(self, index):
            return 1

    weights = [nd.ones(1), nd.ones(1)]
    mx.optimizer.get_updater(Layerwise())([1, 2], [nd.ones(1)] * 2, weights)
    assert [weight.item() for weight in weights] == [-1, -3]


def test_momentum_that_starts_late_is_refused_and_not_ignored():
    updater = mx.optimizer.get_updater(mx.optimizer.SGD())
    updater(0, nd.ones(1), nd.ones(1))
    updater.optimizer.momentum = 0.9
    with pytest.raises(ValueError, match="momentum was 0"):
        updater(0, nd.ones(1), nd.ones(1))


def test_group_adagrad_refuses_only_a_decay_that_would_apply():
    optimizer, weight = mx.optimizer.create("groupadagrad", wd=0.1), nd.ones((2, 2))
    optimizer.set_wd_mult({0: 0})
    optimizer.update(0, weight, nd.ones((2, 2)), optimizer.create_state(0, weight))
    np.testing.assert_allclose(weight.asnumpy(), 0.99, rtol=1e-5)
    with pytest.raises(ValueError, match="no weight decay"):
        optimizer.update(1, weight, nd.ones((2, 2)), optimizer.create_state(1, weight))
