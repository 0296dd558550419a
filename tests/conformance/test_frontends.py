"""The two frontends have one interface, and the settings choose between them."""

import importlib
import inspect
import shutil
from pathlib import Path

import pytest

import engine
from tests.conformance.model import ENTRIES

SWITCHES = ("ENABLE_CYTHON", "MXNET_ENABLE_CYTHON", "MXNET_ENFORCE_CYTHON")
# An editable install would supply whatever a copy of the package lacks.
ONLY_FROM_THE_PATH = "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'editable' not in f.__module__]"
REPORT_CHOICE = f"""
    {ONLY_FROM_THE_PATH}
    import warnings

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            import engine
            print(engine.info().frontend, *[warning.category.__name__ for warning in caught], end="")
        except (ImportError, ValueError) as error:
            assert "_CYTHON" in str(error), error
            print(type(error).__name__, end="")
"""


@pytest.fixture(scope="module")
def without_cython(tmp_path_factory):
    """A folder with a copy of the package from which engine/_cy is deleted."""
    folder, package = tmp_path_factory.mktemp("without_cython"), Path(engine.__file__).parent
    shutil.copytree(package, folder / "engine", ignore=shutil.ignore_patterns("_cy"))
    (folder / "tests").symlink_to(package.parent / "tests")
    return folder


@pytest.fixture(params=["engine._cy", "engine._ctypes_fallback"])
def frontend(request):
    return importlib.import_module(request.param)


def test_a_frontend_has_exactly_the_declared_entries(frontend):
    assert {name for name in vars(frontend.abi) if not name.startswith("_")} == ENTRIES.keys()


def test_the_frontends_export_the_same_names():
    cython, ctypes = [importlib.import_module(name) for name in ("engine._cy", "engine._ctypes_fallback")]
    assert cython.__all__ == ctypes.__all__
    methods = [
        {name for name, _ in inspect.getmembers(module.ArrayBase, inspect.isroutine)} for module in (cython, ctypes)
    ]
    assert methods[0] == methods[1]


@pytest.mark.parametrize("cython", [1, 0])
def test_waits_that_no_program_reaches_release_the_gil(run_program, cython):
    program = """
        from engine._runtime.frontend import abi

        abi.start_trace(10_000)
        abi.wait_before_fork(0, 0), abi.wait_for_threads(True, 0), abi.release_cached_memory()
        print([(name, holds_gil) for _, _, name, holds_gil, _, _ in abi.stop_trace() if isinstance(name, str)])
    """
    expected = [("wait_before_fork", 0), ("wait_for_threads", 0), ("release_cached_memory", 0)]
    assert run_program(program, ENABLE_CYTHON=cython).stdout == f"{expected}\n"


@pytest.mark.parametrize(
    ("switches", "cython_is_there", "outcome"),
    [
        (("", "", ""), True, "cython"),
        (("1", "", ""), True, "cython"),
        (("0", "", ""), True, "ctypes"),
        (("", "0", ""), True, "ctypes"),
        (("1", "0", ""), True, "cython"),
        (("0", "1", ""), True, "ctypes"),
        (("", "", "1"), True, "cython"),
        (("0", "", "1"), True, "ValueError"),
        (("yes", "", ""), True, "ValueError"),
        (("", "", ""), False, "ctypes RuntimeWarning"),
        (("", "", "0"), False, "ctypes RuntimeWarning"),
        (("0", "", ""), False, "ctypes"),
        (("1", "", ""), False, "ImportError"),
        (("", "1", ""), False, "ImportError"),
        (("", "", "1"), False, "ImportError"),
    ],
)
def test_the_choice_of_frontend(run_program, without_cython, switches, cython_is_there, outcome):
    environment = dict(zip(SWITCHES, switches, strict=True)) | (
        {} if cython_is_there else {"PYTHONPATH": without_cython}
    )
    assert run_program(REPORT_CHOICE, **environment).stdout == outcome


def test_ctypes_conforms_with_the_cython_frontend_deleted(run_batch, without_cython):
    prelude = f"{ONLY_FROM_THE_PATH}; import importlib.util; assert not importlib.util.find_spec('engine._cy')"
    verdict = run_batch("live", "ctypes", range(6), prelude=prelude, PYTHONPATH=without_cython)
    assert verdict.violations == []
    assert verdict.counts["tasks"] > 0
