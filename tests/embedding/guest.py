"""The Python side of host.c. Each caller counts its requests in an array, and all count them in one they share."""

import os

import numpy as np

import engine
from engine import nd

SIZE = 1 << 16
counters, requests = [], []
shared = nd.zeros(SIZE)


def count_in(array):
    """A torn or half-copied array would not be uniform."""
    values = array.asnumpy()
    assert (values == values[0]).all(), np.unique(values)
    return values[0]


def request(counter):
    counter += 1
    doubled = (counter * 3 - counter).reshape(256, 256)
    corner = nd.dot(doubled, nd.eye(256))[0]
    assert engine.push(count_in, corner, reads=[corner]).result() == 2 * count_in(counter)


def start(callers):
    # Python's own locks for imports in progress do not survive a fork.
    request(nd.zeros(SIZE))
    counters.extend(nd.zeros(SIZE) for _ in range(callers))
    requests.extend([0] * callers)


def serve(caller):
    shared.__iadd__(1)
    request(counters[caller])
    requests[caller] += 1
    assert count_in(counters[caller]) == requests[caller]


def in_child(callers):
    # Each caller was somewhere in a request. Its operators that had not started resume here.
    for caller in range(callers):
        assert count_in(counters[caller]) - requests[caller] in (0, 1)
        request(counters[caller])
    assert 0 <= count_in(shared) - sum(requests) <= callers
    engine.wait_all()
    os.write(1, b"child ok\n")


def finish(callers):
    assert count_in(shared) == sum(requests) >= callers
    print("parent ok")
