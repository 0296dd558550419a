"""An array that reuses a dead one's object and buffer must owe it nothing."""

import gc
import weakref

import numpy as np
import pytest

import engine
from engine import nd


class Marker:
    pass


def test_a_cycle_through_a_reused_array_is_collected():
    nd.ones(3)
    x, marker = nd.ones(3), Marker()
    x._node = [x, marker]
    alive = weakref.ref(marker)
    del x, marker
    gc.collect()
    assert alive() is None


def test_a_new_array_inherits_no_gradient_failure_or_version():
    x = nd.ones(4)
    x.attach_grad()
    x += 1
    failed = nd.take(x, nd.array([9, 9, 9, 9]), mode="raise")
    with pytest.raises(engine.MXNetError):
        failed.asnumpy()
    del x, failed
    for y in [nd.empty(4) for _ in range(8)]:
        assert (y.grad, y._version) == (None, 0)
        y.wait_to_read()


def test_a_view_keeps_its_buffer_from_being_reused():
    row = (nd.ones((2, 4)) * 7)[1]
    others = [nd.zeros((2, 4)) for _ in range(8)]
    assert row.tolist() == [7] * 4
    assert not any(other.asnumpy().any() for other in others)


def test_every_small_size_gets_a_buffer_that_holds_it():
    for size in range(1, 4200, 7):
        first, second = nd.full(size, 1, dtype="uint8"), nd.full(size, 2, dtype="uint8")
        assert (first.asnumpy() == 1).all() and (second.asnumpy() == 2).all()


def test_a_subclass_with_attributes_frees_them():
    class Tagged(nd.NDArray):
        pass

    nd.ones(1)
    array, marker = Tagged(None), Marker()
    array.marker, alive = marker, weakref.ref(marker)
    del array, marker
    assert alive() is None
    np.testing.assert_array_equal((nd.ones(2) + 1).asnumpy(), [2, 2])
