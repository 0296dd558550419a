"""Plans have the effect of the traced function, and are as small as promised."""

import inspect
import random

import numpy as np
import pytest

import engine
from engine import nd
from engine._core.plan import FlatPlan
from engine._ops.calls import plan_miss
from engine._ops.declare import Op
from engine._ops.elementwise import maximum
from engine._ops.functions import exp, sigmoid
from engine._ops.tracing import assign, copied
from tests.ops.checks import array_of

VIEWS = [
    lambda x: x,
    lambda x: x,
    lambda x: x.T,
    lambda x: x[::-1],
    lambda x: x[:, ::-1],
    lambda x: x[1],
    lambda x: x[:, 2:3],
    lambda x: x[3, 1:2],
]


def random_program(seed, a, b, c, number, copy, put, largest):
    """The same mix of arithmetic, views, reductions and assignments, on Values or on NumPy arrays."""
    choose = random.Random(seed)
    values = [a, b, c]
    for _ in range(choose.choice([2, 6, 20, 150])):
        x, y = choose.choice(values[-4:]), choose.choice(VIEWS)(choose.choice(values))
        action = choose.randrange(9)
        if action == 0:
            put(choose.choice(VIEWS[:5])(x), y)
        elif action == 1:
            put(x[1:], choose.choice(values)[:-1])
        elif action == 2:
            values.append(copy(x.T.reshape((2, 8))[::-1].reshape((4, 4))))
        elif action == 3:
            values.append(x - y.sum(0, keepdims=True))
        elif action == 4:
            values.append(x * (number * 2 - choose.randrange(9)))
        else:
            values.append(choose.choice([lambda p, q: p + q, lambda p, q: q - p, largest])(x, y))
    return values[-1], choose.choice(values).T


@pytest.mark.parametrize("block", range(4))
def test_random_programs_match_numpy(block):
    for seed in range(block * 100, block * 100 + 100):
        hosts = list(np.random.default_rng(seed).integers(-9, 9, (3, 4, 4)))
        arrays = [array_of(x) for x in hosts]
        expected = random_program(seed, *hosts, 3, np.copy, lambda x, y: np.copyto(x, y.copy()), np.maximum)
        program = Op(lambda a, b, c, n, *, seed: random_program(seed, a, b, c, n, copied, assign, maximum))
        for actual, wanted in zip([*program(*arrays, 3, seed=seed), *arrays], [*expected, *hosts], strict=True):
            np.testing.assert_array_equal(actual.asnumpy(), wanted, f"seed {seed}")


def test_out_may_be_an_input_in_any_program():
    def put_nothing(x, y):
        pass

    for seed in range(200):
        hosts = list(np.random.default_rng(seed).integers(-9, 9, (3, 4, 4)))
        arrays = [array_of(x) for x in hosts]
        expected = random_program(seed, *hosts, 3, np.copy, put_nothing, np.maximum)
        program = Op(lambda a, b, c, n, *, seed: random_program(seed, a, b, c, n, copied, put_nothing, maximum))
        outs = (arrays[seed % 3], arrays[seed % 3 - 1])
        program(*arrays, 3, seed=seed, out=outs)
        for actual, wanted in zip(outs, expected, strict=True):
            np.testing.assert_array_equal(actual.asnumpy(), wanted, f"seed {seed}")


def plan_of(function, *inputs, out=None, **options):
    return plan_miss(Op(function, **options).operator({}), inputs, out)


@pytest.mark.main_memory
def test_an_elementwise_operator_has_one_plan_for_all_shapes():
    x = nd.ones(3, dtype="float64")
    plan = plan_miss(sigmoid.operator({}), (x,), x)
    assert isinstance(plan, FlatPlan)
    assert len(plan.program.instructions) == 4
    assert list(plan.may_alias) == [0]


@pytest.mark.main_memory
def test_an_expression_is_one_step_with_no_intermediate_memory():
    def expression(a, b, rate):
        _unused = exp(b).sum()
        shared = a.T * b
        return shared + (1 - rate) * shared

    plan = plan_of(expression, nd.ones((5, 3)), nd.ones(5), 0.5)
    assert (len(plan.steps), plan.arena) == (1, 0)


@pytest.mark.main_memory
def test_a_small_operand_is_computed_at_its_own_size():
    plan = plan_of(lambda a, b: a + exp(b.broadcast_to(a.shape)), nd.ones((100, 16)), nd.ones(16))
    assert (len(plan.steps), plan.arena) == (2, 64)


@pytest.mark.main_memory
def test_a_deep_program_reuses_its_arena_and_needs_no_stack():
    def chain(x):
        for _ in range(3000):
            x = x.T + 1
        return x

    assert plan_of(chain, nd.zeros((4, 4))).arena == 128
    assert Op(chain)(nd.zeros((4, 4))).tolist() == [[3000] * 4] * 4


def test_attributes_that_compare_equal_have_their_own_plans():
    scale = Op(lambda x, *, by: x * by[0], own_dtype=True)
    x = nd.ones(1, dtype="bool")
    assert [scale(x, by=[by]).dtype for by in (1, 1.0, True)] == [np.int64, np.float32, np.bool_]
    assert [np.signbit(scale(x, by=(by,)).item()) for by in (0.0, -0.0)] == [False, True]


def test_spellings_have_signatures_and_docstrings():
    assert str(inspect.signature(nd.slice_axis)) == "(data, axis, begin, end, out=None, name=None)"
    assert str(inspect.signature(nd.concat)) == "(*data, dim=1, num_args=None, out=None, name=None)"
    assert nd.NDArray.sigmoid.__doc__.startswith("The logistic function")
    for name in nd.__all__:
        assert getattr(nd, name).__doc__.split("`out` is")[0].strip(), name
    assert "relu" in dir(engine.nd)
