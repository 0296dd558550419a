"""Random numbers from the same generator and counters as engine/_core/kernels/samplers.pyx."""

from __future__ import annotations

import ctypes
from functools import partial

from engine._core.kernels import samplers
from engine._gpu.forms.indexing import order_rows
from engine._gpu.forms.tools import call, form, launch
from engine._gpu.source import define
from engine._ops.dtypes import FLOAT32, FLOAT64, INT64, UINT64
from engine._ops.primitives import sample
from engine._ops.primitives.reduce import running_sum
from engine._ops.tracing import Value, contiguous, converted, empty

define("""
u64 threefry(u64 key, u64 stream, u64 a, u64 b, int half) {
  const u64 keys[3] = {key, stream, key ^ stream ^ 0x1BD11BDAA9FC1A22ULL};
  const int turns[8] = {16, 42, 12, 31, 16, 32, 24, 21};
  a += key;
  b += stream;
  #pragma unroll
  for (int r = 0; r < 20; r++) {
    a += b;
    b = (b << turns[r % 8] | b >> (64 - turns[r % 8])) ^ a;
    if (r % 4 == 3) { a += keys[(r / 4 + 1) % 3]; b += keys[(r / 4 + 2) % 3] + r / 4 + 1; }
  }
  return half ? b : a;
}

double fraction(u64 word) { return (word >> 12) * (1.0 / (1ULL << 52)); }

double exponential(u64 word) { return -log(fraction(word) + 1.0 / (1ULL << 53)); }

double normal(u64 a, u64 b, int half) {
  double angle = fraction(b) * 0.7853981633974483;
  double size = sqrt(2 * exponential(a)) * ((b & 1) == half ? sin(angle) : cos(angle));
  return b >> (1 + half) & 1 ? -size : size;
}
""")

# The nth word of this sample's unit.
_WORD = f"""
    idx j = i % {samplers.UNIT};
    auto word = [&](u64 n) {{ return threefry(*key, stream, n / 2, i / {samplers.UNIT}, n % 2); }};
"""
_LAWS = {
    "uniform": "fraction(word(j))",
    "exponential": "exponential(word(j))",
    "normal": "normal(word(j & ~1), word(j | 1), j & 1)",
}
_SINGLE_UNIFORM = "((u32)(word(j / 2) >> j % 2 * 32) >> 8) * (1.0f / (1 << 24))"


def _standard(law: str, key: Value, y: Value, size: int, stream: int, _varies: bool) -> None:
    drawn = _SINGLE_UNIFORM if law == "uniform" and y.dtype is FLOAT32 else _LAWS[law]
    launch("sample", f"{_WORD} y[i] = {drawn};", size, {"key": key}, {"y": y}, stream=stream)


for _kernels in samplers.STANDARD.values():
    for _law, _kernel in _kernels.items():
        form(_kernel)(partial(_standard, _law))


@form(samplers.INTEGERS)
def _integers(key: Value, lows: Value, highs: Value, y: Value, size: int, stream: int, varies: bool) -> None:
    """Lemire's multiplication. The few words that would bias it are replaced from beyond the unit's own."""
    body = f"""{_WORD}
        i64 low = lows[i * varies], high = highs[i * varies];
        u64 bound = (u64)high - (u64)low, n = j, drawn = word(n);
        if (high <= low) {{ FAIL(0, high); y[i] = low; continue; }}
        while (drawn * bound < bound && drawn * bound < (0 - bound) % bound) drawn = word(n += {samplers.UNIT});
        y[i] = (u64)low + __umul64hi(drawn, bound);"""
    reads, message = {"key": key, "lows": lows, "highs": highs}, "high must be greater than low, got high = {}"
    launch("integers", body, size, reads, {"y": y}, [message], stream=stream, varies=varies)


@form(samplers.PERMUTATION)
def _permutation(key: Value, y: Value, length: int, stream: int) -> None:
    words = empty((length,), UINT64)
    launch("words", f"{_WORD} y[i] = word(j);", length, {"key": key}, {"y": words}, stream=stream)
    call(order_rows, [words], [y])


@form(sample.distinct)
def _distinct(key: Value, length: int, count: int) -> Value:
    return sample.permutation(key, length)[:count]


@form(sample.search_weights)
def _search_weights(weights: Value, fractions: Value) -> Value:
    weights = sample.required(weights, weights >= 0, "probabilities must be at least 0")
    totals, y = contiguous(running_sum(converted(weights, FLOAT64), weights.ndim - 1)), empty(fractions.shape, INT64)
    body = """
        const double* row = totals + i / samples * categories;
        double sum = row[categories - 1], target = fractions[i] * sum;
        if (!(sum > 0 && sum < 1e308)) FAIL(0, i / samples);
        idx first = 0;
        for (idx span = categories; span > 1; span -= span / 2)
            if (row[first + span / 2 - 1] <= target) first += span / 2;
        y[i] = first;"""
    message = "probabilities must have a positive, finite sum, but those of distribution {} do not"
    reads = {"fractions": fractions, "totals": totals}
    launch("categorical", body, y.size, reads, {"y": y}, [message], categories=totals.shape[-1], samples=y.shape[-1])
    return y


@form(samplers.REQUIRE)
def _require(holds: Value, x: Value, y: Value, message: int) -> None:
    text = ctypes.string_at(message).decode()
    launch("require", "if (!holds[i]) FAIL(0, i); y[i] = x[i];", y.size, {"holds": holds, "x": x}, {"y": y}, [text])


# A sampler that rejects takes as many words as it needs, so each sample has a sequence of its own.
_DRAW = "u64 n = 0; auto draw = [&]() { n++; return threefry(*key, stream, n / 2, i, n % 2); };"


@form(samplers.GAMMA)
def _gamma(key: Value, shapes: Value, y: Value, size: int, stream: int, varies: bool) -> None:
    """Marsaglia and Tsang's method. A shape below 1 is raised by 1, which the last factor undoes."""
    body = f"""{_DRAW}
        double shape = shapes[i * varies], d = shape + (shape < 1) - 1. / 3, x, v;
        if (!(shape >= 0 && shape < 1e300)) {{ FAIL(0, i); y[i] = 0; continue; }}
        do {{
            u64 first = draw();
            x = normal(first, draw(), 0);
            v = 1 + x / sqrt(9 * d);
            v *= v * v;
        }} while (!(v > 0 && -exponential(draw()) < x * x / 2 + d * (1 - v + log(v))));
        y[i] = d * v * (shape >= 1 ? 1 : shape ? exp(-exponential(draw()) / shape) : 0);"""
    message = "the shape of a gamma distribution must be finite and not negative, but is not for sample {}"
    launch("gamma", body, size, {"key": key, "shapes": shapes}, {"y": y}, [message], stream=stream, varies=varies)


@form(samplers.POISSON)
def _poisson(key: Value, rates: Value, y: Value, size: int, stream: int, varies: bool) -> None:
    """Counts the arrivals in a unit of time or, for rates from 10, uses Hoermann's transformed rejection."""
    body = f"""{_DRAW}
        double rate = rates[i * varies], k = 0, b = 0.931 + 2.53 * sqrt(rate), a = 0.02483 * b - 0.059;
        if (!(rate >= 0 && rate < 9223372036854775808.0)) FAIL(0, i);
        else if (rate < 10) for (double time = exponential(draw()); time < rate; time += exponential(draw())) k++;
        else while (true) {{
            double u = fraction(draw()) - 0.5, v = fraction(draw()), margin = 0.5 - fabs(u);
            k = floor((2 * a / margin + b) * u + rate + 0.43);
            if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) break;
            if (k < 0 || (margin < 0.013 && v > margin)) continue;
            v *= (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
            if (log(v) <= k * log(rate) - rate - lgamma(k + 1)) break;
        }}
        y[i] = k;"""
    message = "the rate of a Poisson distribution must lie in [0, 2**63), but does not for sample {}"
    launch("poisson", body, size, {"key": key, "rates": rates}, {"y": y}, [message], stream=stream, varies=varies)
