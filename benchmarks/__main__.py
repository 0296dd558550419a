"""Times each row's libraries in turn, each in a process of its own, and prints a Markdown table."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys

from benchmarks.harness import Row, load_rows


def measure(name: str, row: Row, library: str, options: argparse.Namespace) -> float:
    python = os.environ["MXNET_ORACLE_PYTHON"] if library == "mxnet" else sys.executable
    # Settings that pin OpenBLAS to an older kernel would slow some libraries and not others.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    environment["ENABLE_CYTHON"] = "1" if (options.frontend or row.frontend) == "cython" else "0"
    command = [python, "-c", "from benchmarks.harness import main; main()", name, library, options.clock]
    *_, seconds, peak = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout.split()
    return float(peak if options.memory else seconds)


def duration(seconds: float) -> str:
    unit, scale = next(
        (unit, scale) for unit, scale in (("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)) if seconds * scale >= 1
    )
    return f"{seconds * scale:.3g} {unit}"


def megabytes(size: float) -> str:
    return f"{size / 1e6:.0f} MB"


def main() -> None:
    rows = load_rows()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"by default all with a target: {', '.join(rows)}")
    parser.add_argument("--survey", action="store_true", help="by default, run the other rows")
    parser.add_argument("--frontend", choices=("cython", "ctypes"), help="in place of each row's own")
    parser.add_argument("--memory", action="store_true", help="compare the peak memory of the main processes")
    parser.add_argument("--mxnet-only", action="store_true", help="compare with MXNet alone")
    parser.add_argument(
        "--cpu-time",
        dest="clock",
        action="store_const",
        const="process_time",
        default="perf_counter",
        help="add up the time of the main process's threads, for a busy machine",
    )
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(rows):
        parser.error(f"no such row: {', '.join(unknown)}")
    print("| Work | engine | Peer | Ratio | Target | Goal | Others |\n|---|---|---|---|---|---|---|")
    shown = megabytes if options.memory else duration
    for name in options.rows or [name for name, row in rows.items() if row.is_target != options.survey]:
        row = rows[name]
        if options.memory or options.mxnet_only:
            row = row._replace(peer="mxnet", others=(), reach=1, goal=2)
        libraries = ("engine", row.peer, *row.others)
        rounds = [[measure(name, row, library, options) for library in libraries] for _ in range(options.rounds)]
        ours, peer, *others = map(min, zip(*rounds, strict=True))
        ratio = f"{float(f'{peer / ours:.3g}'):g}x" + (" (miss)" if peer / ours < row.reach else "")
        rest = ", ".join(f"{library} {shown(time)}" for library, time in zip(row.others, others, strict=True))
        cells = [
            row.title,
            shown(ours),
            f"{row.peer} {shown(peer)}",
            ratio,
            f"{row.reach}x",
            f"{row.goal}x",
            rest,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


main()
