"""Connectionist temporal classification, with a kernel for each step. See engine/_core/kernels/alignments.pyx."""

from __future__ import annotations

from engine._core.kernels import alignments
from engine._gpu.forms.tools import form, launch
from engine._ops.dtypes import FLOAT64, INT64
from engine._ops.tracing import Value, empty

_MESSAGES = (
    "data_lengths holds {}, which is negative or more than the number of steps",
    "label_lengths holds {}, which is negative or more than the labels' width",
    "a label holds {}, which is not one of the classes",
)

# A thread has an example. `extents` gets its numbers of steps and of places.
_SPELL = """
    i64 steps = given_steps[i], length = lengths[i], places = 1, *own = symbols + i * width;
    if (steps < 0 || steps > most_steps) { FAIL(0, steps); steps = length = 0; }
    if (length < 0 || length > width / 2) { FAIL(1, length); length = 0; }
    own[0] = blank;
    for (idx s = 0; s < length; s++) {
        i64 symbol = labels[i * (width / 2) + s];
        if (is_padded && symbol == padding) break;
        if (symbol < 0 || symbol >= classes) { FAIL(2, symbol); break; }
        own[places++] = symbol;
        own[places++] = blank;
    }
    extents[2 * i] = steps;
    extents[2 * i + 1] = places;"""

# `paths(way, t, s)` sums those that arrive at a place in a step, before its score. Way 1 counts both from the end.
_EXAMPLE = """
    idx e = {example}, steps = extents[2 * e], places = extents[2 * e + 1];
    const i64* own = symbols + e * width;
    auto paths = [&](idx way, idx t, idx s) {{
        return arrived + ((way * (most_steps + 1) + t) * examples + e) * width + s;
    }};
    auto row = [&](idx t) {{ return (t * examples + e) * classes; }};
    auto total = [&]() {{ return *paths(0, steps, places - 1); }};
"""

_STEP = """
    idx s = i % width, way = i / width / examples;
    if (s >= places || now > steps) continue;
    auto symbol = [&](idx at) { return own[way ? places - 1 - at : at]; };
    auto left = [&](idx at) -> double {
        if (!now) return at ? -INF : 0;
        return *paths(way, now - 1, at) + scores[row(way ? steps - now : now - 1) + symbol(at)];
    };
    double stay = left(s), move = s > 0 ? left(s - 1) : -INF;
    double skip = s > 1 && symbol(s) != symbol(s - 2) ? left(s - 2) : -INF, peak = fmax(stay, fmax(move, skip));
    if (peak == -INF) *paths(way, now, s) = stay + move + skip;  // which keeps a NaN
    else *paths(way, now, s) = peak + log(exp(stay - peak) + exp(move - peak) + exp(skip - peak));"""

_LOSS = "y[i] = total() == -INF ? 0 : -total();"
_PROBABILITY = "if (i / classes / examples < steps && total() != -INF) y[i] = exp(scores[i]);"
_SUBTRACT_SHARES = """
    idx t = i / examples;
    for (idx s = 0; s < places && t < steps && total() != -INF; s++) {
        idx at = row(t) + own[s];
        y[at] -= exp(*paths(0, t, s) + scores[at] + *paths(1, steps - 1 - t, places - 1 - s) - total());
    }"""


@form(*alignments.KERNELS.values())
def _align(scores: Value, labels: Value, steps: Value, lengths: Value, losses: Value, dx: Value, *params: int) -> None:
    most_steps, examples, classes, longest, blank, padding, is_padded, wants_gradient = params
    width, ways = 2 * longest + 1, 1 + wants_gradient
    sizes = {"most_steps": most_steps, "examples": examples, "classes": classes, "width": width}
    spelled = {"symbols": empty((examples, width), INT64), "extents": empty((examples, 2), INT64)}
    given = {"labels": labels, "given_steps": steps, "lengths": lengths}
    marks = {"blank": blank, "padding": padding, "is_padded": is_padded}
    launch("ctc_spell", _SPELL, examples, given, spelled, _MESSAGES, **sizes, **marks)

    known, paths = {"scores": scores, **spelled}, {"arrived": empty((ways, most_steps + 1, examples, width), FLOAT64)}
    body = _EXAMPLE.format(example="i / width % examples") + _STEP
    for now in range(most_steps + 1):
        launch("ctc_step", body, ways * examples * width, known, paths, (), now=now, **sizes)
    for name, example, end, count, y in (
        ("ctc_loss", "i", _LOSS, examples, losses),
        ("ctc_probability", "i / classes % examples", _PROBABILITY, dx.size, dx),
        ("ctc_shares", "i % examples", _SUBTRACT_SHARES, dx.size // classes, dx),
    ):
        launch(name, _EXAMPLE.format(example=example) + end, count, known | paths, {"y": y}, (), **sizes)
