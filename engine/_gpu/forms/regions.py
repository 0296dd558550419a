"""Pooling over regions of images, a cell for each thread. See regions.pyx and aligning.pyx in engine/_core/kernels."""

from __future__ import annotations

from functools import partial

from engine._core.kernels import aligning, regions
from engine._core.kernels.aligning import SAMPLES
from engine._gpu.forms.tools import form, launch
from engine._gpu.source import define
from engine._ops.tracing import Value

define("template <class T> T within(T at, T last) { return at < 0 ? 0 : at > last ? last : at; }")

_LOCATE = """
    idx plane = i / across / down, region = plane / channels, best = -1;
    const i64 *vertical = rows + 2 * (region * down + i / across % down);
    const i64 *horizontal = columns + 2 * (region * across + i % across), image = sources[region];
    if (0 <= image && image < images) {
        idx base = (image * channels + plane % channels) * height;
        idx top = within<i64>(vertical[0], height), bottom = within<i64>(vertical[1], height);
        idx left = within<i64>(horizontal[0], width), right = within<i64>(horizontal[1], width);
        for (idx row = base + top; row < base + bottom; row++)
            for (idx at = row * width + left; at < row * width + right; at++)
                if (best < 0 || (!(x[at] <= x[best]) && x[best] == x[best])) best = at;
    }
    y[i] = best;"""


@form(*regions.LOCATE.values())
def _locate(x: Value, sources: Value, rows: Value, columns: Value, y: Value, *lengths: int) -> None:
    numbers = dict(zip(("images", "channels", "height", "width", "down", "across"), lengths, strict=True))
    reads = {"x": x, "sources": sources, "rows": rows, "columns": columns}
    launch("region_peaks", _LOCATE, y.size, reads, {"y": y}, (), **numbers)


_MESSAGES = "region {} names an image that is not in the batch", "region {} is inside out, not finite or far too large"

# `SHARE` is the statement for one `pixel` and its `weight` in the cell.
_ALIGN = f"""
    idx cells = rows * columns, cell = i % cells, r = i / cells / outputs, spread = channels / outputs;
    const double* region = boxes + 5 * r;
    double wide = region[3] / columns, high = region[4] / rows;
    if (region[0] < 0) continue;
    if (!(region[0] < images)) {{ FAIL(0, r); continue; }}
    if (!(0 <= high && high <= {SAMPLES} && 0 <= wide && wide <= {SAMPLES})) {{ FAIL(1, r); continue; }}
    i64 down = samples > 0 ? samples : ceil(high), across = samples > 0 ? samples : ceil(wide);
    idx plane = (idx)region[0] * channels + i / cells % outputs * spread + cell % spread;
    for (i64 j = 0; j < down; j++) for (i64 k = 0; k < across; k++) {{
        double v = region[2] + high * (cell / columns + (j + 0.5) / down);
        double h = region[1] + wide * (cell % columns + (k + 0.5) / across);
        if (!(-1 <= v && v <= height && -1 <= h && h <= width && height && width)) continue;
        v = within(v, height - 1.);
        h = within(h, width - 1.);
        idx top = v, left = h;
        for (int below = 0; below < 2; below++) for (int beside = 0; beside < 2; beside++) {{
            T weight = (below ? v - top : 1 - (v - top)) * (beside ? h - left : 1 - (h - left)) / (down * across);
            idx pixel = (plane * height + top + below) * width + left + beside;
            if (weight) SHARE  // one beyond the last row or column has none
        }}
    }}"""


def _align(share: str, boxes: Value, x: Value, y: Value, *lengths: int) -> None:
    names = "images", "channels", "height", "width", "regions", "outputs", "rows", "columns", "samples"
    n = dict(zip(names, lengths, strict=True))
    count = n.pop("regions") * n["outputs"] * n["rows"] * n["columns"]
    launch("align", _ALIGN.replace("SHARE", share), count, {"boxes": boxes, "x": x}, {"y": y}, _MESSAGES, **n)


for _forward, _backward in aligning.ALIGN.values():
    form(_forward)(partial(_align, "y[i] += weight * x[pixel];"))
    form(_backward)(partial(_align, "atomicAdd(y + pixel, weight * x[i]);"))
