"""These tests need a GPU, or tests/gpu/double on PYTHONPATH."""

import pytest

import engine


@pytest.fixture(autouse=True, scope="session")
def _needs_a_gpu():
    if not engine.num_gpus():
        pytest.skip("needs a GPU, or tests/gpu/double on PYTHONPATH")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def double(cupy):
    if not hasattr(cupy, "IS_DOUBLE"):
        pytest.skip("controls the double")
    return cupy
