"""Draws the timeline."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from engine._core.trace import Event
from engine._runtime import timeline
from engine._runtime.timeline import labels
from engine.profiler._records import Records, is_labelled
from engine.profiler._scanning import LIVE_BYTES

SPANS_SHOWN = 250  # by default; more than this are thinner than a pixel
COLOURED = 9
_WAITING, _OTHER = "#e2e2e2", "#555555"


def _middle(spans: Records) -> tuple[int, int]:
    """The stretch of SPANS_SHOWN spans from the middle of the run, past its warm-up."""
    first = max(0, (len(spans) - SPANS_SHOWN) // 2)
    chosen = np.sort(spans, order="time")[first : first + SPANS_SHOWN]
    return int(chosen["b"].min()), int(chosen["time"].max())


def draw(records: Records, lanes: dict[int, str], path: str, origin: int, window: tuple[float, float] | None) -> None:
    """Save a picture of `window`, in seconds since the clock read `origin`."""
    labelled = records[is_labelled(records)]

    def of_kind(*kinds: str) -> Records:
        return labelled[np.isin(labelled["a"], [n for n, label in list(labels.items()) if label.kind in kinds])]

    work, waits = of_kind(timeline.OPERATOR, timeline.HELP, timeline.JOB, timeline.STREAM), of_kind(timeline.WAIT)
    if not len(work):
        raise ValueError("no operator ran")
    left, right = [origin + int(seconds * 1e9) for seconds in window] if window else _middle(work)
    work, waits = [spans[(spans["time"] >= left) & (spans["b"] <= right)] for spans in (work, waits)]
    names = np.array([labels[number].name.partition("(")[0] or "task" for number in work["a"].tolist()], object)
    cost: Counter[str] = Counter()
    for name, duration in zip(names, (work["time"] - work["b"]).tolist(), strict=True):
        cost[name] += duration
    palette = [colormaps["tab10"](index) for index in range(10) if index != 7]  # without its grey
    colours = dict(zip([name for name, _ in cost.most_common(COLOURED)], palette, strict=False))

    shown = sorted({*work["thread"].tolist(), *waits["thread"].tolist()}, key=lanes.__getitem__)
    figure = Figure(figsize=(11, 2.6 + 0.4 * len(shown)), layout="constrained")
    threads, pending, memory = figure.subplots(3, sharex=True, height_ratios=[max(len(shown), 1) * 0.6, 1, 1])

    def bars(spans: Records, row: int, height: float, colour: object) -> None:
        extents = np.c_[spans["b"] - origin, spans["time"] - spans["b"]] / 1e6
        threads.broken_barh(extents, (row - height / 2, height), facecolors=colour, edgecolors="white", linewidth=0.15)

    for row, lane in enumerate(shown):
        bars(waits[waits["thread"] == lane], row, 0.9, _WAITING)
        own = np.flatnonzero(work["thread"] == lane)
        own = own[np.argsort(work["b"][own])]  # a span is drawn before those inside it
        bars(work[own], row, 0.6, [colours.get(name, _OTHER) for name in names[own]])
    threads.set_yticks(range(len(shown)), [lanes[lane] for lane in shown], parse_math=False)
    threads.invert_yaxis()

    live = labelled[labelled["a"] == timeline.number_of(*LIVE_BYTES)]
    counts = records[records["event"] == Event.PENDING]
    for axes, title, times, values in (
        (pending, "pending\ntasks", counts["time"], counts["a"]),
        (memory, "memory\n(MB)", live["time"], live["c"] / 1e6),
    ):
        first, last = np.searchsorted(times, [left, right])
        part = slice(max(first - 1, 0), last + 1)
        axes.fill_between((times[part] - origin) / 1e6, values[part], step="post", color="#7f9cc0", linewidth=0)
        axes.set_ylabel(title, rotation=0, ha="right", va="center")
        axes.set_ylim(bottom=0)
    for axes in (threads, pending, memory):
        axes.spines[["top", "right"]].set_visible(False)
    memory.set_xlim((left - origin) / 1e6, (right - origin) / 1e6)
    memory.ticklabel_format(axis="x", useOffset=False)
    memory.set_xlabel("milliseconds since the program started")
    key: list[tuple[str, Any]] = [
        *colours.items(),
        *[("other", _OTHER)] * (len(cost) > COLOURED),
        *[("waiting", _WAITING)] * bool(len(waits)),
    ]
    legend = figure.legend(
        [Patch(color=colour) for _, colour in key], [name[:32] for name, _ in key], loc="outside right upper"
    )
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.savefig(path, dpi=100)
