import os

import pytest

from engine._runtime.settings import usable_cores


@pytest.mark.parametrize(
    ("name", "value", "hint"),
    [
        ("MXNET_ENGINE_TYPE", "Threaded", "ThreadedEnginePerDevice, ThreadedEngine, NaiveEngine"),
        ("MXNET_CPU_WORKER_NTHREADS", "0", "from 1 to"),
        ("MXNET_CPU_WORKER_NTHREADS", "many", "whole number"),
        ("ENABLE_CYTHON", "yes", "0, 1"),
        ("MXNET_ENGINE_STALL_SECONDS", "nan", "a number"),
    ],
)
def test_a_bad_value_is_named_with_the_good_ones(run_program, name, value, hint):
    stderr = run_program("import engine", status=1, **{name: value}).stderr
    assert f"{name}={value!r}" in stderr and hint in stderr


def test_the_worker_count_follows_affinity(run_program):
    run_program("""
        import os
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        import engine
        assert engine.info().workers == 1
    """)


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"pod/cpu.max": "50000 100000", "pod/app/cpu.max": "max 100000"}, True),
        ({"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, False),
    ],
)
def test_the_worker_count_follows_a_control_group_quota(tmp_path, files, limited):
    for name, text in {"membership": "0::/pod/app", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_cores(str(tmp_path), str(tmp_path / "membership")) == (1 if limited else len(os.sched_getaffinity(0)))
