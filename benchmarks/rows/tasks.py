"""The cost of one task."""

from __future__ import annotations

import ctypes
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Work, row

NATIVE_TASKS = 16_000


@row("Trivial Python tasks over 8 variables", peer="ThreadPoolExecutor", reach=3, goal=7)
def python_tasks(library: str) -> Work:
    count = 50_000

    def with_executor() -> Any:
        with ThreadPoolExecutor(2) as executor:
            futures = [executor.submit(abs, i) for i in range(count)]
        return futures

    def with_engine() -> Any:
        import engine

        variables = [engine.Var() for _ in range(8)]
        futures = [engine.push(abs, i, writes=[variables[i % 8]]) for i in range(count)]
        engine.wait_all()
        return futures

    work = with_engine if library == "engine" else with_executor
    return work, count, lambda futures: [future.result() for future in futures] == list(range(count))


def _native_tasks(library: str, queued: bool) -> Work:
    pairs = [(i % 8, (i + 3) % 8) for i in range(NATIVE_TASKS)]
    expected = [0] * 8
    for source, target in pairs:
        expected[target] = expected[source] + 1

    if library == "OpenMP":
        with tempfile.TemporaryDirectory() as folder:
            source_file = Path(__file__).with_name("openmp_tasks.c")
            subprocess.run(
                ["cc", "-O2", "-fopenmp", "-fPIC", "-shared", source_file, "-o", f"{folder}/t.so"], check=True
            )
            run = ctypes.CDLL(f"{folder}/t.so").run

        def with_openmp() -> Any:
            cells = np.zeros((8, 16), "float32")
            run(ctypes.c_void_p(cells.ctypes.data), NATIVE_TASKS)
            return cells[:, 0]

        return with_openmp, NATIVE_TASKS, lambda cells: list(cells) == expected

    import engine

    def with_engine() -> Any:
        cells, gate = [engine.nd.zeros(1) for _ in range(8)], threading.Event()
        if queued:
            engine.push(gate.wait, writes=cells)
        for source, target in pairs:
            cells[target] = cells[source] + 1
        gate.set()
        engine.wait_all()
        return cells

    return with_engine, NATIVE_TASKS, lambda cells: [cell.asscalar() for cell in cells] == expected


@row("Trivial native tasks over 8 variables, pushed from Python", peer="OpenMP", reach=1, goal=2)
def native_tasks(library: str) -> Work:
    return _native_tasks(library, queued=False)


@row("The same, all queued behind a held task", peer="OpenMP", reach=1, goal=2)
def queued_tasks(library: str) -> Work:
    return _native_tasks(library, queued=True)


@row("CustomOp that doubles 16 elements, each result awaited", peer="mxnet", reach=10, goal=40)
def custom_op(library: str) -> Work:
    mx, count = import_module(library), 500

    class Double(mx.operator.CustomOp):
        def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
            self.assign(out_data[0], req[0], in_data[0] * 2)

    @mx.operator.register("double")
    class DoubleProp(mx.operator.CustomOpProp):
        def create_operator(self, ctx: Any, shapes: Any, dtypes: Any) -> Any:
            return Double()

    x = mx.nd.ones(16)

    def work() -> Any:
        for _ in range(count):
            y = mx.nd.Custom(x, op_type="double")
            y.wait_to_read()
        return y

    return work, count, lambda y: (y.asnumpy() == 2).all()
