"""Times every native operator against NumPy at three sizes, and prints NumPy's time over ours, the worst first."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import engine

# Rows and columns: 16, 10,000 and 10 million elements.
SHAPES = {16: (4, 4), 10_000: (100, 100), 10_000_000: (2_500, 4_000)}
FLOOR = 0.9
RUN_SECONDS = 0.005
RUNS = 5

UNARY = """abs negative sign square sqrt cbrt reciprocal exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan
sinh cosh tanh arcsinh arctanh degrees floor ceil trunc logical_not zeros_like ones_like"""
# Code that means the same to both, with `xp` as the module. `a` and `b` are matrices between 0 and 1, `whole` is one of
# integers, `line` and `column` broadcast against them, `picks` indexes their rows and `places` each row.
SHARED = """
a + b; a - b; a * b; a / b; a % b; a ** b; a // b; a + 1; 2 * a; a ** 2; a ** 0.5; a ** 3; whole + whole; whole * 3
a + line; a * column; xp.maximum(a, b); xp.minimum(a, 0.5); xp.logical_and(a, b); a.clip(0.2, 0.8); xp.where(a, a, b)
a.copy(); a.astype("float64"); a.astype("float16"); a.astype("int32"); a.astype("uint8"); whole.astype("float32")
a[1]; a[1:]; a.reshape(-1); a.sum(); a.sum(0); a.sum(1); a.mean(); a.prod(1); a.max(); a.max(0); a.min(1)
a.argmax(1); a.argmin(0); xp.cumsum(a, 1); xp.sort(a); xp.argsort(a); a[picks]; a[picks, places]; a.take(picks, 0)
xp.tile(line, (rows, 1)); a.repeat(2, 0); xp.dot(a, line); xp.ones(shape, dtype="float32")
xp.full(shape, 3, dtype="float32"); xp.arange(size, dtype="float32"); b.__iadd__(a); b[...] = 1; b[:, ::2] = 1
b[picks] = a
"""
# Ours, and NumPy's way to the same array. As in MXNet, a transpose and a selection with gaps are copies.
PAIRED = {
    "a.T": "a.T.copy()",
    "a[:, ::2]": "a[:, ::2].copy()",
    "a[:, 1:]": "a[:, 1:].copy()",
    "xp.zeros(shape)": "xp.full(shape, 0, 'float32')",  # NumPy's zeros leaves the filling to the first page faults
}
SIGMOID = "1 / (1 + xp.exp(-a))"
SOFTMAX = "(e := xp.exp(a - a.max(1, keepdims=True))) / e.sum(1, keepdims=True)"
# In mx.nd a comparison has its inputs' dtype, and a position is a float.
ONLY_ND = {
    "a.argmax(1)": "a.argmax(1).astype('float32')",
    "a > b": "(a > b).astype('float32')",
    "a == 0.5": "(a == 0.5).astype('float32')",
    "a.flip(1)": "a[:, ::-1].copy()",
    "xp.concat(a, b, dim=0)": "xp.concatenate((a, b), 0)",
    "xp.concat(a, b, dim=1)": "xp.concatenate((a, b), 1)",
    "xp.stack(a, b)": "xp.stack((a, b))",
    "a.relu()": "xp.maximum(a, 0)",
    "a.sigmoid()": SIGMOID,
    "a.softmax()": SOFTMAX,
    "a.norm()": "xp.linalg.norm(a)",
    "a.pick(places)": "xp.take_along_axis(a, places[:, None], 1)",
    "xp.dot(a, b[:64], False, True)": "a @ b[:64].T",
    "xp.linalg.potrf(definite)": "xp.linalg.cholesky(definite)",
    "xp.linalg.inverse(definite)": "xp.linalg.inv(definite)",
    "xp.random.uniform(shape=shape)": "generator.random(shape, 'float32')",
    "xp.random.normal(shape=shape)": "generator.standard_normal(shape, 'float32')",
}
SHARED_WITH_NP = """
a > b; a == 0.5; xp.concatenate((a, b), 0); xp.concatenate((a, b), 1); xp.stack((a, b)); xp.vstack((a, b)); a.flatten()
xp.linalg.norm(a); a @ b[:64].T; xp.linalg.cholesky(definite); xp.linalg.inv(definite); a.var(); a.std(1); xp.mean(a, 0)
xp.sum(a, axis=1); a.any(); a.round(); xp.isnan(a); xp.arctan2(a, b); xp.hypot(a, b); whole & whole; xp.roll(a, 1, 1)
xp.diff(a); xp.tril(a); xp.outer(column, line); xp.einsum("ij,ij->i", a, b); xp.pad(a, 1); xp.nan_to_num(a)
"""
# mx.np's reshape and split are copies, as MXNet's are, so NumPy's side copies its views.
ONLY_NP = {
    "a.reshape(-1)": "a.reshape(-1).copy()",
    "xp.split(a, 2)": "[part.copy() for part in xp.split(a, 2)]",
    "xp.expand_dims(a, 0)": "xp.expand_dims(a, 0).copy()",
    "xp.flip(a, 1)": "xp.flip(a, 1).copy()",
    "npx.relu(a)": "xp.maximum(a, 0)",
    "npx.sigmoid(a)": SIGMOID,
    "npx.softmax(a)": SOFTMAX,
    "xp.random.uniform(size=shape)": "generator.random(shape, 'float32')",
    "xp.random.normal(size=shape)": "generator.standard_normal(shape, 'float32')",
}


def alike(code: str) -> dict[str, str]:
    return {call.strip(): call.strip() for call in code.replace("\n", ";").split(";") if call}


COMMON = alike(";".join(f"xp.{name}(a)" for name in UNARY.split())) | alike(SHARED) | PAIRED
CALLS = {"nd": COMMON | ONLY_ND, "np": COMMON | alike(SHARED_WITH_NP) | ONLY_NP}


def operands(size: int) -> dict[str, Any]:
    generator, (rows, columns) = np.random.default_rng(0), SHAPES[size]
    a, b = generator.uniform(0.01, 0.99, (2, rows, columns)).astype("float32")
    side = min(rows, 100)
    return {
        "a": a,
        "b": b,
        "whole": (a * 100).astype("int32"),
        "line": a[0].copy(),
        "column": a[:, :1].copy(),
        "picks": generator.permutation(rows),
        "places": generator.integers(columns, size=rows),
        "definite": a.reshape(-1, side, side) + side * np.eye(side, dtype="float32"),
        "generator": generator,
        "rows": rows,
        "shape": (rows, columns),
        "size": size,
    }


def let_threads_rest() -> None:
    """OpenBLAS's threads spin for a while after a product, on the cores that the next run needs."""
    while True:
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def timer(
    code: str, names: dict[str, Any], wait: Callable[[], None], clock: Callable[[], float]
) -> Callable[[int], float]:
    """A function that gives the seconds for each of so many calls, through the final wait."""
    # Each result is kept until the next has been asked for, so that none can be skipped as unused.
    exec(f"def repeat(count):\n for _ in range(count): result = {code}\n return result", names)
    repeat = names.pop("repeat")

    def seconds(count: int) -> float:
        start = clock()
        result = repeat(count)
        wait()
        del result
        return (clock() - start) / count

    return seconds


def measure(space: str, size: int, calls: list[str], clock: Callable[[], float]) -> dict[str, tuple[float, float]]:
    """Our best time and NumPy's, for each call."""
    theirs = operands(size) | {"xp": np}
    xp = getattr(engine, space)
    ours = {name: xp.array(x, dtype=x.dtype) if isinstance(x, np.ndarray) else x for name, x in theirs.items()}
    ours |= {"xp": xp, "npx": engine.npx}
    times = {}
    for call in calls:
        timers = timer(call, ours, engine.nd.waitall, clock), timer(CALLS[space][call], theirs, lambda: None, clock)
        count = max(1, int(RUN_SECONDS / max(min(each(1), each(1)) for each in timers)))
        runs = []
        for _ in range(RUNS):
            let_threads_rest()
            runs.append([min(each(count), each(count)) for each in timers])
        times[call] = min(run[0] for run in runs), min(run[1] for run in runs)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="time only the calls that contain one of these")
    parser.add_argument("--namespace", choices=CALLS, default="nd", help="mx.nd or mx.np")
    parser.add_argument("--sizes", type=int, nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--cpu-time", action="store_true", help="add up all threads' time, for a busy machine")
    options = parser.parse_args()
    calls = [call for call in CALLS[options.namespace] if any(word in call for word in options.words or [""])]
    clock = time.process_time if options.cpu_time else time.perf_counter
    columns = [measure(options.namespace, size, calls, clock) for size in options.sizes]
    rows = {call: [(times[call][1] / times[call][0], times[call][0]) for times in columns] for call in calls}
    print(f"| Call | {' | '.join(f'{size:,}' for size in options.sizes)} |\n|---{'|---' * len(columns)}|")
    for call in sorted(calls, key=lambda call: min(rows[call])):
        cells = [f"{ratio:.2f}x, {ours * 1e6:,.2f} us{' (miss)' * (ratio < FLOOR)}" for ratio, ours in rows[call]]
        print(f"| `{call}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
