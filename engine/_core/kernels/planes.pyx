# distutils: extra_compile_args = -Wno-psabi
"""Sliding windows that keep channels apart: pooling, depthwise convolution, and their gradients.

A line's worth of planes is transposed so that each lane has one. Then a tap is a loop over whole lines, whatever the
stride and however small the planes.
"""

from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from engine._core.kernel cimport Call
from engine._core.kernels.panels cimport Epilogue, Rows, epilogue_of, finish, transpose
from engine._core.kernels.vectors cimport (
    LINE, Bytes16, Bytes32, Bytes64, Vector, choose, fastest, fill, load, store, width
)


# The last operand of each form goes through an epilogue.
cdef enum:
    MAXIMUM  # operands: image, results
    SUM  # image, results
    CORRELATE  # image, weight, results
    SPREAD  # results, image
    SPREAD_WEIGHTED  # results, weight, image
    ROUTE  # results, image, and the image that gets each result at the first maximum of its window
    MATCH  # results, image, and each band's and plane's sums for each tap

cdef enum:
    HOT_LINES = 400  # which stay in the first-level cache from one tap to the next

cdef struct Axis:
    int64_t image
    int64_t count
    int64_t kernel
    int64_t stride
    int64_t dilate
    int64_t pad

cdef struct Band:
    # Stretches [begin, end) of the first axis: of windows, of the image that they cover, and of the image to write.
    int64_t[2] windows
    int64_t[2] covered
    int64_t[2] owned

cdef struct Sliding:
    int64_t stages
    int64_t form
    Axis[3] axes
    int64_t planes
    int64_t channels
    int64_t image_lines  # scratch has two buffers of this many lines,
    int64_t result_lines  # then two of this many, then a line for each tap
    int64_t bands  # that many Bands follow

cdef struct Stretch:
    # The windows along an axis whose tap lies in the image.
    int64_t count
    int64_t image_start
    int64_t result_start
    int64_t image_step
    int64_t result_step


cdef inline void meet(
    int form, const Sliding* p, Stretch outer, Stretch inner, floating* image, floating* results, floating* weight,
    width* w
) noexcept nogil:
    """One tap of a rectangle of windows. ROUTE has the gradients in the second buffer of each kind."""
    cdef int64_t line = LINE // sizeof(floating), i, _j
    cdef int64_t other_image = p.image_lines * line, other_result = p.result_lines * line
    cdef Vector[floating, width] x, y, tap, share, nothing
    cdef floating* element
    cdef floating* result
    fill(&nothing, 0)
    tap = load(weight, w) if form == CORRELATE or form == SPREAD_WEIGHTED else nothing
    for i in range(outer.count):
        element = image + outer.image_start + inner.image_start + i * outer.image_step
        result = results + outer.result_start + inner.result_start + i * outer.result_step
        for _j in range(inner.count):
            x, y = load(element, w), load(result, w)
            if form == MAXIMUM:
                store(result, choose(x, y, x, y), w)
            elif form == SUM:
                store(result, y + x, w)
            elif form == CORRELATE:
                store(result, y + x * tap, w)
            elif form == SPREAD:
                store(element, x + y, w)
            elif form == SPREAD_WEIGHTED:
                store(element, x + y * tap, w)
            elif form == MATCH:
                tap = tap + x * y
            else:
                share = load(result + other_result, w)
                store(element + other_image, load(element + other_image, w) + choose(y, x, nothing, share), w)
                store(result + other_result, choose(y, x, share, nothing), w)
            element, result = element + inner.image_step, result + inner.result_step
    if form == MATCH:
        store(weight, load(weight, w) + tap, w)


cdef inline Stretch stretch(const Axis* axis, int64_t tap, int64_t image_line, int64_t result_line) noexcept nogil:
    """Given how far apart the axis has the elements of the image and of the results."""
    cdef int64_t shift = tap * axis.dilate - axis.pad, first = 0, end = axis.count
    if shift < 0:
        first = (axis.stride - 1 - shift) // axis.stride
    if (end - 1) * axis.stride + shift >= axis.image:
        end = (axis.image - shift + axis.stride - 1) // axis.stride
    return Stretch(
        end - first, (first * axis.stride + shift) * image_line, first * result_line, axis.stride * image_line,
        result_line,
    )


cdef inline void sweep(
    int form, const Sliding* p, const Axis* axes, floating* image, floating* results, floating* weights, width* w
) noexcept nogil:
    """Every tap of every window, for a few rows of windows at a time."""
    cdef int64_t line = LINE // sizeof(floating), lanes = sizeof(width) // sizeof(floating), done = 0, a, b, c, j, v
    cdef int64_t image_row = axes[1].image * axes[2].image, result_row = axes[1].count * axes[2].count
    cdef int64_t rows = max(1, HOT_LINES // (result_row + axes[0].stride * image_row))
    cdef Axis some = axes[0]
    cdef Stretch first, middle, outer, inner
    cdef floating* weight
    while done < axes[0].count:
        some.count, some.pad, weight = min(rows, axes[0].count - done), axes[0].pad - done * some.stride, weights
        for a in range(some.kernel):
            first = stretch(&some, a, image_row * line, result_row * line)
            for b in range(axes[1].kernel):
                middle = stretch(&axes[1], b, axes[2].image * line, axes[2].count * line)
                for c in range(axes[2].kernel):
                    outer, inner = first, stretch(&axes[2], c, line, line)
                    if inner.count < outer.count // 4:
                        outer, inner = inner, first
                    for j in range(middle.count):
                        for v in range(line // lanes):
                            meet(
                                form, p, outer, inner, image + middle.image_start + j * middle.image_step + v * lanes,
                                results + middle.result_start + j * middle.result_step + v * lanes,
                                weight + v * lanes, w,
                            )
                    weight += line
        results, done = results + rows * result_row * line, done + rows


cdef const char* slide(Call* call, int64_t begin, int64_t end, int _v, floating* _f, width* w) noexcept nogil:
    """A unit is a band of a line's worth of planes."""
    cdef const Sliding* p = <const Sliding*>call.params
    cdef const Band* band
    cdef floating** data = <floating**>call.data
    cdef Axis[3] axes = [p.axes[0], p.axes[1], p.axes[2]]
    cdef int64_t form = p.form, line = LINE // sizeof(floating), taps = axes[0].kernel * axes[1].kernel * axes[2].kernel
    cdef int64_t image_row = axes[1].image * axes[2].image, image_plane = axes[0].image * image_row
    cdef int64_t result_row = axes[1].count * axes[2].count, result_plane = axes[0].count * result_row
    cdef int64_t unit, plane, planes, covered, windows, image_at, results_at, lane, i
    cdef bint forward = form <= CORRELATE, weighted = form == CORRELATE or form == SPREAD_WEIGHTED
    cdef floating* image = <floating*>call.scratch
    cdef floating* results = image + 2 * p.image_lines * line
    cdef floating* weight = results + 2 * p.result_lines * line
    cdef floating* other_image = image + p.image_lines * line * (form == ROUTE)
    cdef floating* other_results = results + p.result_lines * line * (form == ROUTE)
    cdef int inputs = 1 if form == MAXIMUM or form == SUM or form == SPREAD else 2
    cdef Epilogue epilogue = epilogue_of(p.stages, call.data + inputs, p.channels)
    cdef floating* target = <floating*>epilogue.result
    for unit in range(begin, end):
        band, plane = <const Band*>(p + 1) + unit % p.bands, unit // p.bands * line
        planes = min(line, p.planes - plane)
        if planes < line:  # spare lanes must not hold slow denormals
            memset(image, 0, (2 * p.image_lines + 2 * p.result_lines + taps) * LINE)
        axes[0].image, axes[0].count = band.covered[1] - band.covered[0], band.windows[1] - band.windows[0]
        axes[0].pad = p.axes[0].pad + band.covered[0] - band.windows[0] * axes[0].stride
        covered, windows = axes[0].image * image_row, axes[0].count * result_row
        image_at = plane * image_plane + band.covered[0] * image_row
        results_at = plane * result_plane + band.windows[0] * result_row

        if forward or form >= ROUTE:
            transpose(
                sizeof(floating), Rows(image, line), Rows(data[not forward] + image_at, image_plane), planes, covered
            )
        if not forward:
            transpose(
                sizeof(floating), Rows(other_results, line), Rows(data[0] + results_at, result_plane), planes, windows
            )
            memset(weight if form == MATCH else other_image, 0, (taps if form == MATCH else covered) * LINE)
        for lane in range(planes if weighted else 0):
            for i in range(taps):
                weight[i * line + lane] = data[1][(plane + lane) % p.channels * taps + i]

        if form == MAXIMUM or form == ROUTE:
            for i in range(windows * line):
                results[i] = -INFINITY
            sweep(MAXIMUM, p, axes, image, results, weight, w)
        elif forward:
            memset(results, 0, windows * LINE)
        # Each branch gets its own copy of the loops.
        if form == SUM:
            sweep(SUM, p, axes, image, results, weight, w)
        elif form == CORRELATE:
            sweep(CORRELATE, p, axes, image, results, weight, w)
        elif form == SPREAD:
            sweep(SPREAD, p, axes, image, results, weight, w)
        elif form == SPREAD_WEIGHTED:
            sweep(SPREAD_WEIGHTED, p, axes, image, results, weight, w)
        elif form == ROUTE:
            sweep(ROUTE, p, axes, image, results, weight, w)
        elif form == MATCH:
            sweep(MATCH, p, axes, image, results, weight, w)

        if forward:
            finish(
                sizeof(floating), &epilogue, plane, Rows(target + results_at, result_plane), Rows(results, line),
                windows, planes,
            )
        elif form == MATCH:
            i = (unit % p.bands * p.planes + plane) * taps
            finish(sizeof(floating), &epilogue, plane, Rows(target + i, taps), Rows(weight, line), taps, planes)
        else:
            i = (band.owned[0] - band.covered[0]) * image_row
            finish(
                sizeof(floating), &epilogue, plane, Rows(target + image_at + i, image_plane),
                Rows(other_image + i * line, line), (band.owned[1] - band.owned[0]) * image_row, planes,
            )
    return NULL


KERNELS = {
    "float32": fastest(slide[float, Bytes16], slide[float, Bytes32], slide[float, Bytes64], 0),
    "float64": fastest(slide[double, Bytes16], slide[double, Bytes32], slide[double, Bytes64], 0),
}
FORMS = {
    "max": MAXIMUM,
    "sum": SUM,
    "correlate": CORRELATE,
    "spread": SPREAD,
    "spread weighted": SPREAD_WEIGHTED,
    "route": ROUTE,
    "match": MATCH,
}
