import pickle
from collections import Counter

import pytest

FRONTEND_SETTINGS = {"cython": 1, "ctypes": 0}
# Low enough that pushes often find no room.
PENDING_TASKS = 12


@pytest.fixture
def run_batch(run_program, tmp_path, on_gpu):
    """Runs programs in a new process, after the source text `prelude`, and returns the verdict."""

    def run(mode, frontend, seeds, *options, prelude="", **environment):
        saved = tmp_path / "verdict.pickle"
        arguments = [mode, frontend, str(seeds.start), str(seeds.stop), "--save", str(saved), *options]
        arguments += ["--gpu"] * on_gpu
        defaults = {
            "ENABLE_CYTHON": FRONTEND_SETTINGS[frontend],
            "MXNET_CPU_WORKER_NTHREADS": 3,
            "MXNET_ENGINE_MAX_PENDING_TASKS": PENDING_TASKS,
            "MXNET_ENGINE_STALL_ERROR": 1,
            "MXNET_ENGINE_STALL_SECONDS": 20,
        }
        if mode == "paused":
            defaults["MXNET_CPU_MEM_POOL_MB"] = 2  # a larger pool starts a thread that trims it by the clock
        source = f"{prelude}\nfrom tests.conformance.batch import main\nmain({arguments!r})"
        run_program(source, deadline=110, **defaults | environment)
        return pickle.loads(saved.read_bytes())

    return run


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.stats.get("passed", [])
    totals = sum((Counter(dict(report.user_properties).get("conformance")) for report in reports), Counter())
    if totals:
        terminalreporter.section("conformance")
        for what, count in totals.items():
            terminalreporter.line(f"{count:>10,}  {what}")
