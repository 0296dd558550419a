import threading

import pytest

import engine


@pytest.fixture
def hold():
    """`hold(x)` keeps everything that uses `x` pending, until the function that it returns is called."""
    gate = threading.Event()

    def start(array):
        engine.push(gate.wait, writes=[array])
        return gate.set

    yield start
    gate.set()
