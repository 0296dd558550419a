# distutils: extra_compile_args = -Wno-psabi
"""Sliding windows that keep channels apart: pooling, depthwise convolution, and their gradients.

A line's worth of planes is transposed so that each lane has one. Then all loops are over whole lines, whatever the
stride and however small the planes. Windows are folded in registers, and the gradients go a tap at a time.
"""

from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from engine._core.kernel cimport Call
from engine._core.kernels.panels cimport Rows, finish, transpose
from engine._core.kernels.stages cimport Epilogue, epilogue_of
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
    GROUP = 8  # windows that are folded together, to hide the latency of each step
    LISTED = 8 * GROUP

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
    int64_t result_lines  # then two of this many, then a line for each tap, then the Taps
    int64_t bands  # that many Bands follow

cdef struct Stretch:
    # The windows along an axis whose tap lies in the image.
    int64_t count
    int64_t image_start
    int64_t result_start
    int64_t image_step
    int64_t result_step

cdef struct Clipping:
    # Consecutive windows along an axis, [first, end), that have the same taps in the image, [low, high).
    int64_t first
    int64_t end
    int64_t low
    int64_t high

cdef struct Tap:
    # Offsets from a window's start, and in the weights.
    int64_t image
    int64_t weight

cdef struct Folding:
    Tap* taps
    Tap* end
    void* weights
    (void*)[LISTED] starts  # of windows, in the image
    (void*)[LISTED] results

ctypedef const char* (*Folder)(Folding*, int64_t, int64_t) noexcept nogil

cdef float[16] lowest_floats = [-INFINITY] * 16
cdef double[8] lowest_doubles = [-INFINITY] * 8


cdef inline bint next_clipping(const Axis* axis, Clipping* c) noexcept nogil:
    """Start with zeros."""
    cdef int64_t start = c.end * axis.stride - axis.pad, room = axis.count * axis.stride
    if c.end >= axis.count:
        return False
    c.low, c.high = 0, axis.kernel
    if start < 0:
        c.low = (axis.dilate - 1 - start) // axis.dilate
        room = -start - (c.low - 1) * axis.dilate
    if start + (c.high - 1) * axis.dilate >= axis.image:
        c.high = (axis.image - start + axis.dilate - 1) // axis.dilate
    if c.high > 0:
        room = min(room, axis.image - start - (c.high - 1) * axis.dilate)
    c.first, c.end = c.end, min(c.end + (room + axis.stride - 1) // axis.stride, axis.count)
    return True


cdef inline int64_t list_taps(const Axis* axes, const Clipping* c, int64_t line, Tap* taps) noexcept nogil:
    """Returns how many there are."""
    cdef int64_t count = 0, a, b, j, row, first
    for a in range(c[0].low, c[0].high):
        for b in range(c[1].low, c[1].high):
            row = (a * axes[0].dilate * axes[1].image + b * axes[1].dilate) * axes[2].image
            first = (a * axes[1].kernel + b) * axes[2].kernel
            for j in range(c[2].low, c[2].high):
                taps[count] = Tap((row + j * axes[2].dilate) * line, (first + j) * line)
                count += 1
    return count


cdef inline void fold_windows(
    int form, int count, const Folding* p, int64_t first, int64_t lane, floating* _f, width* w
) noexcept nogil:
    """A vector of each of `count` windows."""
    cdef int i
    cdef const Tap* tap = p.taps
    cdef (const floating*)[GROUP] starts
    cdef Vector[floating, width] totals[GROUP]
    cdef Vector[floating, width] x, total, weight
    for i in range(count):
        starts[i] = <floating*>p.starts[first + i] + lane
        if form == MAXIMUM:
            totals[i] = load(<floating*>lowest_floats if floating is float else <floating*>lowest_doubles, w)
        else:
            fill(&totals[i], 0)
    while tap < p.end:
        if form == CORRELATE:
            weight = load(<floating*>p.weights + tap.weight + lane, w)
        for i in range(count):
            x, total = load(starts[i] + tap.image, w), totals[i]
            if form == MAXIMUM:
                totals[i] = choose(x, total, x, total)
            elif form == SUM:
                totals[i] = total + x
            else:
                totals[i] = total + x * weight
        tap += 1
    for i in range(count):
        store(<floating*>p.results[first + i] + lane, totals[i], w)


cdef const char* fold_listed(Folding* p, int64_t done, int64_t end, int form, floating* f, width* w) noexcept nogil:
    """Compiled apart, since deep inside other loops it would be left too few registers."""
    cdef int64_t lanes = sizeof(width) // sizeof(floating), vectors = LINE // sizeof(width), v
    while done + GROUP <= end:
        for v in range(vectors):
            fold_windows(form, GROUP, p, done, v * lanes, f, w)
        done += GROUP
    while done < end:  # the last pair may overlap the one before
        for v in range(vectors):
            if end > 1:
                fold_windows(form, 2, p, min(done, end - 2), v * lanes, f, w)
            else:
                fold_windows(form, 1, p, 0, v * lanes, f, w)
        done += 2
    return NULL


# For float32 and then float64, by form.
cdef size_t[2][3] folders
folders[0][MAXIMUM] = fastest(
    fold_listed[float, Bytes16], fold_listed[float, Bytes32], fold_listed[float, Bytes64], MAXIMUM
)
folders[0][SUM] = fastest(
    fold_listed[float, Bytes16], fold_listed[float, Bytes32], fold_listed[float, Bytes64], SUM
)
folders[0][CORRELATE] = fastest(
    fold_listed[float, Bytes16], fold_listed[float, Bytes32], fold_listed[float, Bytes64], CORRELATE
)
folders[1][MAXIMUM] = fastest(
    fold_listed[double, Bytes16], fold_listed[double, Bytes32], fold_listed[double, Bytes64], MAXIMUM
)
folders[1][SUM] = fastest(
    fold_listed[double, Bytes16], fold_listed[double, Bytes32], fold_listed[double, Bytes64], SUM
)
folders[1][CORRELATE] = fastest(
    fold_listed[double, Bytes16], fold_listed[double, Bytes32], fold_listed[double, Bytes64], CORRELATE
)


cdef inline void fold_box(
    Folder folder, Folding* p, const Axis* axes, const Clipping* c, floating* image, floating* results
) noexcept nogil:
    """The windows that are clipped alike."""
    cdef int64_t line = LINE // sizeof(floating), listed = 0, a, b, j, start, result
    p.end = p.taps + list_taps(axes, c, line, p.taps)
    for a in range(c[0].first, c[0].end):
        for b in range(c[1].first, c[1].end):
            start = (a * axes[0].stride - axes[0].pad) * axes[1].image + b * axes[1].stride - axes[1].pad
            start, result = start * axes[2].image - axes[2].pad, (a * axes[1].count + b) * axes[2].count
            for j in range(c[2].first, c[2].end):
                p.starts[listed] = image + (start + j * axes[2].stride) * line
                p.results[listed] = results + (result + j) * line
                listed += 1
                if listed == LISTED:
                    folder(p, 0, listed)
                    listed = 0
    folder(p, 0, listed)


cdef inline void fold(int form, const Axis* axes, floating* image, floating* results, floating* weights) noexcept nogil:
    cdef Clipping[3] c
    cdef Folding p
    p.weights, p.taps = weights, <Tap*>(<char*>weights + axes[0].kernel * axes[1].kernel * axes[2].kernel * LINE)
    c[0].end = 0
    while next_clipping(&axes[0], &c[0]):
        c[1].end = 0
        while next_clipping(&axes[1], &c[1]):
            c[2].end = 0
            while next_clipping(&axes[2], &c[2]):
                fold_box(<Folder>folders[sizeof(floating) // 8][form], &p, axes, c, image, results)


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
    tap = load(weight, w) if form == SPREAD_WEIGHTED else nothing
    for i in range(outer.count):
        element = image + outer.image_start + inner.image_start + i * outer.image_step
        result = results + outer.result_start + inner.result_start + i * outer.result_step
        for _j in range(inner.count):
            x, y = load(element, w), load(result, w)
            if form == SPREAD:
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

        if forward or form == ROUTE:
            fold(form if forward else <int64_t>MAXIMUM, axes, image, results, weight)
        # Each branch gets its own copy of the loops.
        if form == SPREAD:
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
