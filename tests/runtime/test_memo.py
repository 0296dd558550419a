"""The cache behind attributes, shapes and indices."""

import itertools
from contextvars import ContextVar

import numpy as np

from engine import nd
from engine._runtime.memo import Memo


def test_arguments_that_only_compare_equal_are_told_apart():
    counter = itertools.count()
    memo = Memo(lambda *arguments: next(counter))
    leaves = [1, 1.0, True, np.int64(1), 0.0, -0.0, np.float32(0), np.float32(-0.0), -1, -2, 2**64 + 1, "1", None]
    forms = [lambda x: x, lambda x: (x,), lambda x: [x], lambda x: slice(x), lambda x: {"a": x}, lambda x: ((x,),)]
    answers = [memo(form(leaf)) for form in forms for leaf in leaves]
    assert answers == list(range(len(answers)))
    assert memo([1.0]) == answers[2 * len(leaves) + 1]


def test_what_may_change_is_read_again():
    setting = ContextVar("setting", default=1)
    memo = Memo(lambda items: setting.get() * int(items[0]), setting)
    items, array = [2], nd.array([2], dtype="int32")
    assert (memo(items), memo((array,))) == (2, 2)
    items[0] = array[:] = 3
    assert (memo(items), memo((array,))) == (3, 3)
    setting.set(2)
    assert memo(items) == 6
    items.append(items)
    assert memo(items) == 6
