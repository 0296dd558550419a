"""The greedy choices of engine/_core/kernels/boxes.pyx. Only the choosing is serial, and not the comparing."""

from __future__ import annotations

from engine._core.kernels import boxes as kernels
from engine._gpu.forms.tools import form, launch
from engine._gpu.source import define
from engine._ops import multibox
from engine._ops.boxes import bipartite_matching, box_iou
from engine._ops.dtypes import INT64, UINT8, UINT64
from engine._ops.elementwise import where
from engine._ops.gathering import positions
from engine._ops.reductions import argmax, max_
from engine._ops.tracing import Value, assign, copied, empty

define("""
double larger(double a, double b) { return b > a ? b : a; }

double area(double left, double top, double right, double bottom) {
  return larger(right - left, 0) * larger(bottom - top, 0);
}

bool suppresses(const double* a, const double* b, double threshold) {
  if (a[4] != b[4]) return false;
  double both = area(larger(a[0], b[0]), larger(a[1], b[1]), -larger(-a[2], -b[2]), -larger(-a[3], -b[3]));
  return both / (area(a[0], a[1], a[2], a[3]) + area(b[0], b[1], b[2], b[3]) - both) > threshold;
}
""")

# Boxes are decided a block at a time, so memory does not grow with the square of their number.
_LANES = 32
_BLOCK = 8 * _LANES

# A box's lanes share those kept from earlier blocks. Each also fills a byte of its `rivals`: a bit for each box of this
# block that would suppress it.
_COMPARE = f"""
    idx lane = i % {_LANES}, me = start + i / {_LANES} % {_BLOCK}, image = i / {_LANES * _BLOCK}, base = image * length;
    if (me >= length || !alive[base + me]) continue;
    auto beaten_by = [&](idx box) {{ return suppresses(boxes + 5 * (base + box), boxes + 5 * (base + me), *most); }};
    for (idx j = lane; j < kept[image]; j += {_LANES})
        if (beaten_by(places[base + j])) {{ alive[base + me] = 0; break; }}
    u8 bits = 0;
    for (idx bit = 0, other = start + 8 * lane; bit < 8 && other < me; bit++, other++) bits |= beaten_by(other) << bit;
    rivals[i] = bits;"""

_CHOOSE = f"""
    u64 chosen[{_BLOCK // 64}] = {{}};
    idx found = kept[i];
    for (idx box = 0; box < {_BLOCK} && start + box < length; box++) {{
        const u64* words = (const u64*)(rivals + (i * {_BLOCK} + box) * {_LANES});
        u64 against = !alive[i * length + start + box];
        for (int word = 0; word < {_BLOCK // 64}; word++) against |= words[word] & chosen[word];
        if (against) continue;
        chosen[box / 64] |= 1ULL << box % 64;
        places[i * length + found++] = start + box;
    }}
    kept[i] = found;"""


@form(kernels.SUPPRESS)
def _suppress(boxes: Value, valid: Value, threshold: Value, places: Value, length: int) -> None:
    images = places.shape[0]
    compared = {"alive": copied(valid), "rivals": empty((images, _BLOCK, _LANES), UINT8)}
    chosen = {"places": places, "kept": empty((images,), INT64)}
    assign(places, -1)
    assign(chosen["kept"], 0)
    reads = {"boxes": boxes, "most": threshold, **chosen}
    for start in range(0, length, _BLOCK):
        launch("nms_compare", _COMPARE, compared["rivals"].size, reads, compared, start=start, length=length)
        launch("nms_choose", _CHOOSE, images, compared, chosen, start=start, length=length)


_MOST_SEARCHERS = 4096  # for each image

# Each round finds the next match. A `winner` counts from the end of the pairs, so 0 is none. Lane 0 enters the previous
# round's, which the others therefore rule out for themselves.
_ROUND = """
    idx lane = i % lanes, image = i / lanes, pairs = rows * columns, next = 0, row = -1, column = -1;
    u64* winners = all_winners + image * (rounds + 1);
    i64 *of_row = of_rows + image * rows, *of_column = of_columns + image * columns;
    const i64* own = order + image * pairs;
    if (now) {
        if (!winners[now - 1]) continue;
        next = pairs - winners[now - 1] + 1;
        row = own[next - 1] / columns;
        column = own[next - 1] % columns;
        if (!lane) { of_row[row] = column; of_column[column] = row; }
    }
    for (idx at = next + lane; now < rounds && at < pairs && valid[image * pairs + at]; at += lanes) {
        idx r = own[at] / columns, c = own[at] % columns;
        if (r == row || c == column || of_row[r] >= 0 || of_column[c] >= 0) continue;
        atomicMax(winners + now, (u64)(pairs - at));
        break;
    }"""


@form(kernels.MATCH)
def _match(order: Value, valid: Value, of_rows: Value, of_columns: Value, rows: int, columns: int, most: int) -> None:
    images, lanes = order.shape[0], min(rows * columns, _MOST_SEARCHERS)
    writes = {"of_rows": of_rows, "of_columns": of_columns, "all_winners": empty((images, most + 1), UINT64)}
    for each, start in zip(writes.values(), (-1, -1, 0), strict=True):
        assign(each, start)
    numbers = {"rows": rows, "columns": columns, "lanes": lanes, "rounds": most}
    for now in range(most + 1):
        launch("match", _ROUND, images * lanes, {"order": order, "valid": valid}, writes, (), now=now, **numbers)


@form(multibox.match_anchors)
def _match_anchors(anchors: Value, objects: Value, present: Value) -> tuple[Value, Value, Value]:
    """From the overlaps of all pairs, which a GPU finds at once."""
    counted = positions(objects.shape[1]) < present
    overlaps = where(counted[:, None], box_iou(anchors, objects).swapaxes(0, 1), 0)
    matched = bipartite_matching(overlaps, threshold=multibox.LEAST_OVERLAP)[0]
    return matched, argmax(overlaps, axis=2), max_(overlaps, axis=2)
