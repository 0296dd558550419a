"""These tests need a GPU, or tests/gpu/double on PYTHONPATH."""

import os

import pytest

import engine
from tests.conftest import ROOT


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


@pytest.fixture
def run_gpu_program(run_program):
    """With the CuPy that this process has."""
    path = os.pathsep.join([str(ROOT), *map(os.path.abspath, os.environ.get("PYTHONPATH", ".").split(os.pathsep))])
    return lambda source, **options: run_program(source, PYTHONPATH=path, **options)
