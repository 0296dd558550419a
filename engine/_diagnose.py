"""`python -m engine diagnose`"""

from __future__ import annotations

import argparse
import os
import platform
import shutil
import sys
from collections.abc import Callable
from importlib import metadata
from importlib.util import find_spec

import numpy as np

import engine
from engine._runtime import frontend, launcher
from engine._runtime.settings import settings, usable_cores

_PACKAGES = ("numpy", "cython", "cupy", "opencv", "mpi4py", "mpich", "matplotlib", "graphviz", "mxnet")
# Only settings that steer the engine or its libraries, since a report is pasted in public.
_SETTINGS = ("MXNET_", "ENABLE_CYTHON", "OPENBLAS_", "OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES", "MPIR_CVAR_", "FI_")


def _packages() -> str:
    found = {each.name: each.version for each in metadata.distributions() if each.name.lower().startswith(_PACKAGES)}
    return ", ".join(f"{name} {version}" for name, version in sorted(found.items()))


def _processor() -> str:
    with open("/proc/cpuinfo") as file:
        names = [line.partition(":")[2].strip() for line in file if line.startswith("model name")]
    simd = np.show_config("dicts")["SIMD Extensions"]
    extensions = " ".join([*simd.get("baseline", ()), *simd.get("found", ())])
    return f"{names[0] if names else platform.machine()}; {extensions}"


def _blas() -> str:
    blas = np.show_config("dicts")["Build Dependencies"]["blas"]
    return f"{blas['name']} {blas.get('version', '')}, through NumPy"


def _shared_memory() -> str:
    usage = shutil.disk_usage("/dev/shm")
    return f"/dev/shm has {usage.free >> 20} MB free of {usage.total >> 20} MB"


def _mpi() -> str:
    if not find_spec("mpi4py"):
        return "mpi4py is not installed"
    import mpi4py

    mpi4py.rc.initialize = False
    from mpi4py import MPI

    library = " ".join(MPI.Get_library_version().splitlines()[0].split())
    mpiexec = shutil.which("mpiexec") or shutil.which("mpiexec", path=os.path.dirname(sys.executable))
    return f"{library}; mpiexec: {mpiexec or 'not found'}; this is rank {launcher.RANK} of {launcher.RANKS}"


def _features() -> str:
    return " ".join(feature.name for feature in engine.runtime.feature_list() if feature.enabled)


def _self_test() -> str:
    ones = engine.nd.ones((256, 256))
    total = engine.nd.dot(ones, ones).sum()
    answer = engine.push(total.asscalar, reads=[total]).result(timeout=10)
    return "a product and a Python task gave the right result" if answer == 256**3 else f"WRONG RESULT: {answer}"


_LINES: dict[str, Callable[[], object]] = {
    "engine": lambda: f"{engine.__version__} in {os.path.dirname(engine.__file__)}",
    "Python": lambda: f"{' '.join(sys.version.split())} at {sys.executable}",
    "GIL": lambda: "on" if getattr(sys, "_is_gil_enabled", lambda: True)() else "off",
    "Packages": _packages,
    "System": platform.platform,
    "Processor": _processor,
    "Cores": lambda: f"{usable_cores()} usable of {os.cpu_count()}",
    "Memory": lambda: f"{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') >> 20} MB",
    "Shared memory": _shared_memory,
    "Frontend": lambda: f"{frontend.NAME}, because of: {frontend.REASON}",
    "Engine type": lambda: settings.engine_type,
    "Workers": lambda: f"{settings.workers} native, up to {settings.runners} for Python tasks",
    "BLAS": _blas,
    "GPUs": engine.num_gpus,
    "MPI": _mpi,
    "Features": _features,
    "Settings": lambda: (
        " ".join(f"{k}={v}" for k, v in sorted(os.environ.items()) if k.startswith(_SETTINGS)) or "none"
    ),
    "Self-test": _self_test,
}


def diagnose(arguments: list[str]) -> int:
    description = "Print what a bug report needs. Nothing is sent anywhere."
    argparse.ArgumentParser(prog="python -m engine diagnose", description=description).parse_args(arguments)
    for title, find in _LINES.items():
        try:
            text = find()
        except Exception as error:  # a broken installation is just what this is run on
            text = f"FAILED: {type(error).__name__}: {error}"
        print(f"{title:14} {text}", flush=True)
    return 0
