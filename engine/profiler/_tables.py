"""Statistics as text."""

from __future__ import annotations

import json
import linecache
import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from engine._runtime import timeline
from engine._runtime.settings import settings
from engine.profiler._records import Statistics, Totals
from engine.profiler._scanning import LIVE_BYTES

# Quantity, then category, then name, then column: the layout of MXNet's JSON.
Sections = dict[str, dict[str, dict[str, dict[str, float]]]]
UNITS = {"Time": "ms", "Memory": "kB"}
_SCALES = {"Time": 1e6, "Memory": 1e3, "Counter": 1}


def sections(statistics: Statistics, sort_by: str, ascending: bool) -> Sections:
    result: Sections = {quantity: {} for quantity in _SCALES}
    rows = sorted(statistics.totals.items(), key=lambda row: getattr(row[1], sort_by), reverse=not ascending)
    for label, totals in rows:
        if label.kind == timeline.MARKER:
            continue
        quantity = "Memory" if label == LIVE_BYTES else "Counter" if label.kind == timeline.COUNTER else "Time"
        category = label.detail if label.kind in (timeline.RANGE, timeline.COUNTER) else label.kind
        name = f"{label.name} at {label.detail}" if label.kind == timeline.WAIT else label.name
        columns = ["Total"] * (quantity == "Time") + ["Min", "Max", "Avg"]
        values = {column: round(getattr(totals, column.lower()) / _SCALES[quantity], 6) for column in columns}
        result[quantity].setdefault(category, {})[name] = {"Count": totals.count, **values}
    return {quantity: dict(sorted(categories.items())) for quantity, categories in result.items()}


def as_json(sections: Sections) -> str:
    return json.dumps({**sections, "Unit": UNITS}, indent=2)


def _aligned(header: Sequence[str], rows: Sequence[Sequence[Any]], text_columns: int = 1) -> str:
    """Text to the left and numbers to the right."""
    cells = [[f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row] for row in [header, *rows]]
    cells.insert(1, ["-" * len(title) for title in header])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(f"{cell:{'<' if at < text_columns else '>'}{widths[at]}}" for at, cell in enumerate(row)).rstrip()
        for row in cells
    ]
    return "\n".join(lines)


def as_table(sections: Sections) -> str:
    parts = ["Profile Statistics:"]
    for quantity, categories in sections.items():
        unit = f" ({UNITS[quantity]})" if quantity in UNITS else ""
        titles = ["Time", "Min Time", "Max Time", "Avg Time"] if quantity == "Time" else ["Min", "Max", "Avg"]
        header = ["Name", "Total Count", *[title + unit for title in titles]]
        for category, rows in categories.items():
            table = _aligned(header, [[name, *columns.values()] for name, columns in rows.items()])
            parts.append(f"{category}\n{'=' * len(category)}\n{table}")
    return "\n\n".join(parts) + "\n"


def _costliest(statistics: Statistics, top: int, *kinds: str) -> list[tuple[timeline.Label, Totals]]:
    rows = [row for row in statistics.totals.items() if row[0].kind in kinds]
    return sorted(rows, key=lambda row: -row[1].total)[:top]


def _place(detail: str) -> tuple[str, str]:
    path, _, line = detail.rpartition(":")
    if not line.isdigit():
        return detail, ""
    return f"{path.removeprefix(os.getcwd() + os.sep)}:{line}", linecache.getline(path, int(line)).strip()[:60]


def summary(statistics: Statistics, lanes: dict[int, str], top: int) -> str:
    """What `python -m engine profile` prints."""
    elapsed = max(statistics.elapsed, 1)

    def times(totals: Totals) -> list[Any]:
        return [totals.count, f"{totals.total / 1e6:.2f}", f"{totals.avg / 1e3:.1f}", f"{totals.total / elapsed:.1%}"]

    def work(title: str, *kinds: str) -> str:
        rows = [
            [label.name[:70] + " (Python)" * (label.kind == timeline.JOB), *times(totals)]
            for label, totals in _costliest(statistics, top, *kinds)
        ]
        return _aligned([title, "Calls", *columns], rows) if rows else ""

    columns = ["Total ms", "Mean us", "Of the run"]
    use = [[lanes[lane], f"{time / 1e6:.2f}", f"{time / elapsed:.1%}"] for lane, time in statistics.native_time.items()]
    lines: dict[str, Totals] = defaultdict(Totals)
    for label, totals in _costliest(statistics, len(statistics.totals), timeline.WAIT):
        lines[label.detail].count += totals.count
        lines[label.detail].total += totals.total
    waits = [[*_place(line), *times(totals)] for line, totals in sorted(lines.items(), key=lambda row: -row[1].total)]
    cores = sum(statistics.native_time.values()) / elapsed
    headline = f"{elapsed / 1e9:.3f} s profiled. Operators kept {cores:.2f} of {settings.workers} cores busy."
    if LIVE_BYTES in statistics.totals:
        headline += f" Memory peaked at {statistics.totals[LIVE_BYTES].max / 1e6:.1f} MB."
    parts = [
        headline,
        work("Costliest operators", timeline.OPERATOR, timeline.JOB),
        work("Kernels inside them", timeline.KERNEL),
        work("On the GPUs", timeline.STREAM),
        _aligned(["Worker use", "Busy ms", "Of the run"], sorted(use)) if use else "",
        _aligned(["Longest waits", "Code", "Waits", *columns], waits[:top], 2) if waits else "Nothing waited.",
    ]
    return "\n\n".join(filter(None, parts))
