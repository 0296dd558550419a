"""Times each row's libraries in turn, each in a process of its own, and prints a Markdown table."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys

from benchmarks.harness import Row, load_rows


def measure(name: str, row: Row, library: str) -> float:
    python = os.environ["MXNET_ORACLE_PYTHON"] if library == "mxnet" else sys.executable
    # Settings that pin OpenBLAS to an older kernel would slow some libraries and not others.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    environment["ENABLE_CYTHON"] = "1" if row.frontend == "cython" else "0"
    command = [python, "-c", "from benchmarks.harness import main; main()", name, library]
    return float(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout.split()[-1])


def duration(seconds: float) -> str:
    unit, scale = next(
        (unit, scale) for unit, scale in (("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)) if seconds * scale >= 1
    )
    return f"{seconds * scale:.3g} {unit}"


def main() -> None:
    rows = load_rows()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"by default all: {', '.join(rows)}")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(rows):
        parser.error(f"no such row: {', '.join(unknown)}")
    print("| Work | engine | Peer | Ratio | Target | Goal | Others |\n|---|---|---|---|---|---|---|")
    for name in options.rows or rows:
        row = rows[name]
        libraries = ("engine", row.peer, *row.others)
        rounds = [[measure(name, row, library) for library in libraries] for _ in range(options.rounds)]
        ours, peer, *others = map(min, zip(*rounds, strict=True))
        ratio = f"{peer / ours:.3g}x" + (" (miss)" if peer / ours < row.reach else "")
        rest = ", ".join(f"{library} {duration(time)}" for library, time in zip(row.others, others, strict=True))
        cells = [
            row.title,
            duration(ours),
            f"{row.peer} {duration(peer)}",
            ratio,
            f"{row.reach}x",
            f"{row.goal}x",
            rest,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


main()
