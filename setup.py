"""Builds each .pyx file under engine/ as a C++ extension module of the same name."""

import os
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

CORES = len(os.sched_getaffinity(0))
# "thread" or "address": an instrumented build, for `make tsan` and `make asan`.
SANITIZER = os.environ.get("SANITIZE")
SANITIZER_FLAGS = [f"-fsanitize={SANITIZER}", "-g1"] if SANITIZER else []

# Without contraction a kernel gives the same bits at every vector width. Nothing reads errno or floating-point traps.
COMPILER_FLAGS = ["-std=c++17", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
COMPILER_FLAGS += ["-fno-plt", "-Wno-unused-function", "-Wno-psabi"]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "freethreading_compatible": True,
}


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        language="c++",
        include_dirs=[numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=COMPILER_FLAGS + SANITIZER_FLAGS,
        extra_link_args=SANITIZER_FLAGS,
    )


if __name__ == "__main__":
    # The Makefile skips them when it installs, and builds them in place.
    sources = [] if os.environ.get("SKIP_EXTENSIONS") else sorted(Path("engine").rglob("*.pyx"))
    extensions = [extension(source) for source in sources]
    setup(
        ext_modules=cythonize(extensions, build_dir="build/cython", compiler_directives=DIRECTIVES, nthreads=CORES),
        options={"build_ext": {"parallel": CORES}},
    )
