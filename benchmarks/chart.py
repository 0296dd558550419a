"""Draws the table that `python -m benchmarks` prints: `python -m benchmarks.chart TABLE.md PICTURE.svg`."""

from __future__ import annotations

import re
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

ROW = re.compile(r"^\| (.+?) \|[^|]+\| (\S+)[^|]+\| ([\d.e+]+)x[^|]*\| ([\d.]+)x \| ([\d.]+)x \|", re.MULTILINE)


def main(table: str, picture: str) -> None:
    first_table = next(block for block in Path(table).read_text().split("\n\n") if ROW.search(block))
    titles, peers, *columns = zip(*ROW.findall(first_table), strict=True)
    ratios, targets, goals = ([float(cell) for cell in column] for column in columns)
    labels = [f"{title.replace('`', '')} ({peer})" for title, peer in zip(titles, peers, strict=True)]
    figure = Figure(figsize=(10, 0.32 * len(labels) + 1), layout="constrained")
    axes = figure.subplots()
    colors = ["#4c8dbf" if ratio >= target else "#d1603d" for ratio, target in zip(ratios, targets, strict=True)]
    axes.barh(labels, ratios, color=colors)
    axes.scatter(targets, labels, marker="|", color="black", label="target", zorder=3)
    axes.scatter(goals, labels, marker="d", color="black", s=14, label="goal", zorder=3)
    axes.set(xscale="log", xlabel="the peer's time over ours", xlim=(0.5, None))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.tick_params(labelsize=8)
    axes.invert_yaxis()
    axes.legend(loc="lower right")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(picture, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
