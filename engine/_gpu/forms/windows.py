"""Pooling, and convolution as a matrix product over unfolded windows. No two threads write one element."""

from __future__ import annotations

from math import prod

from engine._gpu.forms.tools import form, launch
from engine._ops.dtypes import INT64
from engine._ops.primitives import convolve, pool
from engine._ops.primitives.layout import packed
from engine._ops.primitives.matmul import matmul
from engine._ops.primitives.windows import Windows
from engine._ops.tracing import Value, contiguous, copied, empty

# In the kernels, `w` counts windows along an axis, `t` a window's taps, and `q` the image's pixels.
_LENGTHS = {"w": "counts", "t": "kernel", "q": "image"}


def _run(name: str, body: str, windows: Windows, y: Value, reads: dict[str, Value], **numbers: int) -> Value:
    """Fill `y`, an element for each thread."""
    for field, lengths in windows._asdict().items():
        numbers |= {f"{field}{axis}": length for axis, length in enumerate(lengths)}
    numbers |= {"pixels": prod(windows.image), "places": prod(windows.counts), "taps": prod(windows.kernel)}
    operands = {key: contiguous(x) for key, x in reads.items()}
    launch(name, f"idx rest = i;\n{body}", y.size, operands, {"y": y}, (), **numbers)
    return y


def _split(letter: str, windows: Windows) -> str:
    """C that takes these coordinates off the end of `rest`."""
    axes, lengths = reversed(range(len(windows.image))), _LENGTHS[letter]
    return "".join(f"idx {letter}{a} = rest % {lengths}{a}; rest /= {lengths}{a};\n" for a in axes)


def _flat(letter: str, windows: Windows) -> str:
    text = f"{letter}0"
    for axis in range(1, len(windows.image)):
        text = f"({text} * {_LENGTHS[letter]}{axis} + {letter}{axis})"
    return text


_PIXEL = "idx q@ = w@ * stride@ + t@ * dilate@ - pad@; if (q@ < 0 || q@ >= image@) continue;\n"
_WINDOW = (
    "idx e@ = q@ + pad@ - t@ * dilate@, w@ = e@ / stride@; if (e@ < 0 || e@ % stride@ || w@ >= counts@) continue;\n"
)


def _over_taps(find: str, windows: Windows, statement: str) -> str:
    """C that runs `statement` for each `tap` at which a window, `place`, meets a `pixel`. `find` gives the other."""
    axes = range(len(windows.image))
    loops = "".join(f"for (idx t@ = 0; t@ < kernel@; t@++) {{ {find}".replace("@", str(axis)) for axis in axes)
    names = ", ".join(
        f"{name} = {_flat(letter, windows)}" for name, letter in (("tap", "t"), ("pixel", "q"), ("place", "w"))
    )
    return f"{loops}idx {names};\n{statement}{'}' * len(axes)}\n"


def _for_each_window(name: str, start: str, step: str, end: str, windows: Windows, y: Value, **reads: Value) -> Value:
    """`rest` numbers the plane."""
    body = f"{_split('w', windows)}{start}{_over_taps(_PIXEL, windows, step)}y[i] = {end};"
    return _run(name, body, windows, y, reads, channels=y.shape[1])


def _for_each_pixel(name: str, term: str, windows: Windows, batch: int, channels: int, **reads: Value) -> Value:
    """The image that sums `term` over the windows that meet each pixel."""
    y = empty((batch, channels, *windows.image), reads["x"].dtype)
    body = f"{_split('q', windows)}T total = 0; {_over_taps(_WINDOW, windows, f'total += {term};')}y[i] = total;"
    return _run(name, body, windows, y, reads, batch=batch, channels=channels)


_WEIGHT = " * weight[rest % channels * taps + tap]"
# The first maximum, or the first NaN.
_PEAK = (
    "auto peak = *x; peak = -INF; idx best = -1;",
    "auto value = x[rest * pixels + pixel];"
    "if (best < 0 || value > peak || (value != value && peak == peak)) { peak = value; best = tap; }",
)


@form(pool.fold)
def _fold(form: str, x: Value, windows: Windows, weight: Value | None = None) -> Value:
    y = empty((*x.shape[:2], *windows.counts), x.dtype)
    if form == "max":
        return _for_each_window("pool", *_PEAK, "peak", windows, y, x=x)
    step = f"total += x[rest * pixels + pixel]{'' if weight is None else _WEIGHT};"
    reads = {"x": x} if weight is None else {"x": x, "weight": weight}
    return _for_each_window("pool", "T total = 0;", step, "total", windows, y, **reads)


@form(pool.spread)
def _unpool(y: Value, windows: Windows, weight: Value | None = None) -> Value:
    term = f"x[rest * places + place]{'' if weight is None else _WEIGHT}"
    reads = {"x": y} if weight is None else {"x": y, "weight": weight}
    return _for_each_pixel("unpool", term, windows, y.shape[0], y.shape[1], **reads)


@form(pool.route)
def _route(y: Value, x: Value, windows: Windows) -> Value:
    best = _for_each_window("peaks", *_PEAK, "best", windows, empty(y.shape, INT64), x=x)
    term = "best[rest * places + place] == tap ? x[rest * places + place] : 0"
    return _for_each_pixel("route", term, windows, y.shape[0], y.shape[1], x=y, best=best)


def _unfolded(x: Value, windows: Windows, groups: int) -> Value:
    """(groups, a group's channels and taps, examples and windows), with zeros for padding."""
    batch, channels = x.shape[:2]
    y = empty((groups, channels // groups * prod(windows.kernel), batch * prod(windows.counts)), x.dtype)
    pixel = "".join(_PIXEL.replace("@", str(axis)) for axis in range(len(windows.image)))
    body = f"""{_split("w", windows)}idx example = rest % batch; rest /= batch; {_split("t", windows)}
        T value = 0;
        do {{ {pixel} value = x[(example * channels + rest) * pixels + {_flat("q", windows)}]; }} while (false);
        y[i] = value;"""
    return _run("unfold", body, windows, y, {"x": x}, batch=batch, channels=channels)


def _by_filter(y: Value, groups: int) -> Value:
    """(groups, a group's filters, examples and windows)."""
    return packed(y.swapaxes(0, 1), (groups, y.shape[1] // groups, y.shape[0] * prod(y.shape[2:])))


def _matrices(weight: Value, groups: int) -> Value:
    return packed(weight, (groups, weight.shape[0] // groups, prod(weight.shape[1:])))


@form(convolve.correlate)
def _correlate(x: Value, weight: Value, windows: Windows, groups: int) -> Value:
    if x.shape[1] == weight.shape[0] == groups:
        return _fold("correlate", x, windows, weight)
    y = matmul(_matrices(weight, groups), _unfolded(x, windows, groups))
    y = copied(y) if y.buffer.weight else y  # to autograd, an empty product would be a constant
    return packed(y, (weight.shape[0], x.shape[0], *windows.counts)).swapaxes(0, 1)


@form(convolve.match)
def _match(x: Value, y: Value, windows: Windows, groups: int) -> Value:
    gradient = matmul(_by_filter(y, groups), _unfolded(x, windows, groups).swapaxes(1, 2))
    return packed(gradient, (y.shape[1], x.shape[1] // groups, *windows.kernel))


@form(pool.match)
def _match_by_channel(x: Value, y: Value, windows: Windows) -> Value:
    return _match(x, y, windows, x.shape[1])


@form(convolve.spread)
def _spread(y: Value, weight: Value, windows: Windows, groups: int) -> Value:
    if weight.shape[:2] == (groups, 1):
        return _unpool(y, windows, weight)
    unfolded = matmul(_matrices(weight, groups).swapaxes(1, 2), _by_filter(y, groups))
    term = "x[((rest % channels * taps + tap) * batch + rest / channels) * places + place]"
    return _for_each_pixel("fold", term, windows, y.shape[0], groups * weight.shape[1], x=unfolded)
