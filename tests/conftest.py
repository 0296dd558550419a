import os
import signal
import subprocess
import sys
import textwrap
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

import engine
from tests.stress.resources import collect_all

ROOT = Path(__file__).parent.parent
# What the tests inherit may hold the double for CuPy.
PATH = os.pathsep.join(map(os.path.abspath, [ROOT, *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]))
RUN_ON_GPU = "import runpy, sys, engine; engine.gpu().__enter__(); runpy.run_path(sys.argv[1], run_name='__main__')"
ENGINE_TYPES = ["ThreadedEnginePerDevice", "ThreadedEngine", "NaiveEngine"]

# A shell's background job ignores Ctrl-C, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--gpu",
        action="store_true",
        help="make gpu(0) the default context of every test, and of the programs that it runs",
    )
    parser.addoption("--no-images", action="store_true", help="skip the tests that turn out to need OpenCV")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and item.config.getoption("no_images") and "No module named 'cv2'" in report.longreprtext:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "needs OpenCV")
    return report


@pytest.fixture
def on_gpu(request):
    return request.config.getoption("gpu") and not request.node.get_closest_marker("main_memory")


@pytest.fixture(autouse=True)
def _default_context(on_gpu):
    with engine.gpu() if on_gpu else nullcontext():
        yield


def pytest_report_header():
    return f"engine: {engine.info()}"


@pytest.fixture(autouse=True)
def _forget_expected_failures():
    """A failure that one test provokes and leaves unread must not surface in another's wait_all."""
    yield
    with suppress(engine.MXNetError):
        engine.wait_all()


@pytest.fixture(params=ENGINE_TYPES)
def engine_type(request):
    return request.param


@pytest.fixture
def run_program(tmp_path, on_gpu):
    """Runs source text as a script in a process group of its own, with a deadline. Keywords set the environment."""

    def run(source, *, deadline=60, status=0, **environment):
        script = tmp_path / "program.py"
        script.write_text(textwrap.dedent(source))
        process = subprocess.Popen(
            [sys.executable, "-X", "faulthandler", *(["-c", RUN_ON_GPU] if on_gpu else []), script],
            env={**os.environ, "PYTHONPATH": PATH, **{name: str(value) for name, value in environment.items()}},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        try:
            stdout, stderr = process.communicate(timeout=deadline)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGABRT)  # faulthandler prints every thread's stack
            pytest.fail(f"no end after {deadline} s\n{process.communicate()[1]}")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    return run


@pytest.fixture
def no_leaks():
    """Fails a test that leaves more variables, tasks or failures alive than it found."""

    def live():
        with suppress(engine.MXNetError):
            engine.wait_all()
        return collect_all()

    before = live()
    yield
    assert all(now <= then for now, then in zip(live(), before, strict=True)), (live(), before)
