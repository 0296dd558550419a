"""Convolutions of any geometry, as products whose vectors run along the channels. Strides count elements."""

from cython cimport floating
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable, widest
from engine._core.kernels.panels cimport (
    DEPTH, PANEL, Epilogue, Rows, Scattered, epilogue_of, finish, finish_planes, multiply, transpose
)
from engine._core.kernels.vectors cimport LINE


cdef struct Grid:
    # Positions along four axes, in C order.
    int64_t[4] lengths
    int64_t[4] strides

cdef struct Contraction:
    # result[row, column] = the sum over depth of image[row + depth] * factor[depth, column], by group.
    # The factor and the result are stacks of (all columns, segment) matrices, and their other index runs along the
    # segments: a weight is one such matrix, and a batch of images has one for each.
    int64_t stages
    Grid row_grid
    Grid depth_grid
    int64_t group_stride
    int64_t groups
    int64_t rows
    int64_t depth
    int64_t columns
    int64_t factor_segment
    int64_t result_segment
    int64_t block_rows
    int64_t part_depth  # each such stretch of the depth has its own `rows` of the result

cdef struct Spreading:
    # Sums windows into a canvas, which is a padded image with a `bundle` of channels last.
    Grid window_grid
    Grid run_grid  # the stretches of a window that are contiguous on the canvas
    Grid line_grid  # the lines of the image on the canvas, from `origin`
    int64_t origin
    int64_t windows
    int64_t runs
    int64_t run_length
    int64_t lines
    int64_t line_length
    int64_t filters  # of a group
    int64_t bundle
    int64_t bundles  # of an example
    int64_t bundles_in_group
    int64_t block_rows
    int64_t canvas

cdef struct Padding:
    # Here everything counts bytes.
    Grid line_grid
    int64_t origin
    int64_t lines
    int64_t line_length


cdef void locate(const Grid* grid, int64_t first, int64_t count, int64_t* offsets) noexcept nogil:
    """The offsets of `count` consecutive positions."""
    cdef int64_t[4] position
    cdef int64_t offset = 0, i
    cdef int axis
    for axis in range(3, -1, -1):
        position[axis] = first % grid.lengths[axis]
        first //= grid.lengths[axis]
        offset += position[axis] * grid.strides[axis]
    for i in range(count):
        offsets[i] = offset
        for axis in range(3, -1, -1):
            position[axis] += 1
            offset += grid.strides[axis]
            if position[axis] < grid.lengths[axis]:
                break
            position[axis] = 0
            offset -= grid.lengths[axis] * grid.strides[axis]


cdef void exchange(
    const Epilogue* epilogue, floating* stack, int64_t all_columns, int64_t segment, Rows tile, int64_t first,
    int64_t rows, int64_t column, int64_t columns
) noexcept nogil:
    """Copies part of a stack of transposed matrices to a tile or, given an epilogue, the other way."""
    cdef int64_t count
    cdef Rows matrix = Rows(NULL, segment)
    while rows:
        count = min(rows, segment - first % segment)
        matrix.data = stack + (first // segment * all_columns + column) * segment + first % segment
        if epilogue:
            finish(sizeof(floating), epilogue, column, matrix, tile, count, columns)
        else:
            transpose(sizeof(floating), tile, matrix, columns, count)
        tile.data = <floating*>tile.data + count * tile.stride
        first, rows = first + count, rows - count


cdef const char* contract(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """A unit is a panel of a block of rows, for one group and part. Operands: image, factor, the epilogue's."""
    cdef const Contraction* c = <const Contraction*>call.params
    cdef int64_t line = LINE // sizeof(floating), wide = PANEL // sizeof(floating), all_columns = c.groups * c.columns
    cdef int64_t panels = (c.columns + wide - 1) // wide, blocks = (c.rows + c.block_rows - 1) // c.block_rows
    cdef int64_t stride = min(wide, (c.columns + line - 1) // line * line), packed_at = -1, packed_column = -1
    cdef int64_t unit, group, part, row, rows, column, columns, done, last, depth
    cdef Epilogue epilogue = epilogue_of(c.stages, call.data + 2, all_columns)
    cdef floating* factor = <floating*>call.data[1]
    cdef floating* result = <floating*>epilogue.result
    cdef Rows panel = Rows(call.scratch, stride), tile = Rows(call.scratch + DEPTH * PANEL, stride), initial
    cdef int64_t* row_offsets = <int64_t*>(call.scratch + (DEPTH + c.block_rows) * PANEL)
    cdef int64_t[DEPTH] depth_offsets
    cdef Scattered left = Scattered(NULL, row_offsets, 0, &depth_offsets[0], 0)
    if c.columns % line:  # spare lanes must not hold slow denormals
        memset(panel.data, 0, min(c.depth, <int64_t>DEPTH) * stride * sizeof(floating))
    for unit in range(begin, end):
        group, part = unit // panels // blocks % c.groups, unit // panels // blocks // c.groups
        row, column = unit // panels % blocks * c.block_rows, unit % panels * wide
        rows, columns = min(c.block_rows, c.rows - row), min(wide, c.columns - column)
        column += group * c.columns
        left.data = <floating*>call.data[0] + group * c.group_stride
        locate(&c.row_grid, row, rows, row_offsets)
        initial, done, last = Rows(NULL, 0), part * c.part_depth, min((part + 1) * c.part_depth, c.depth)
        while done < last:
            depth = min(<int64_t>DEPTH, last - done)
            if packed_at != done or packed_column != column:
                packed_at, packed_column = done, column
                locate(&c.depth_grid, done, depth, depth_offsets)
                exchange(NULL, factor, all_columns, c.factor_segment, panel, done, depth, column, columns)
            multiply(sizeof(floating), tile, initial, left, panel, rows, depth, columns)
            initial, done = tile, done + depth
        exchange(&epilogue, result, all_columns, c.result_segment, tile, part * c.rows + row, rows, column, columns)
    return NULL


cdef inline bint copy_runs(
    floating* target, const floating* source, const int64_t* offsets, int64_t count, int64_t length, int size
) noexcept nogil:
    """To each row of a panel, in pieces of `size` bytes, of which the last may overlap. False if those are too long."""
    cdef int64_t step = size // sizeof(floating), row, i
    if length < step:
        return False
    for row in range(count):
        i = 0
        while i + step < length:
            memcpy(target + i, source + offsets[row] + i, size)
            i += step
        memcpy(target + length - step, source + offsets[row] + length - step, size)
        target += PANEL // sizeof(floating)
    return True


cdef inline void pack_windows(
    floating* panel, const floating* image, const int64_t* starts, int64_t windows, const int64_t* taps, int64_t depth
) noexcept nogil:
    """panel[tap, window], a run of adjacent windows at a time."""
    cdef int64_t first = 0, end
    cdef const floating* source
    while first < windows:
        end, source = first + 1, image + starts[first]
        while end < windows and starts[end] == starts[end - 1] + 1:
            end += 1
        if not (
            copy_runs(panel + first, source, taps, depth, end - first, 64)
            or copy_runs(panel + first, source, taps, depth, end - first, 32)
            or copy_runs(panel + first, source, taps, depth, end - first, 16)
        ):
            copy_runs(panel + first, source, taps, depth, end - first, sizeof(floating))
        first = end


cdef const char* contract_pixels(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """`contract` for a weight, with vectors along the rows. So it packs the image, and transposes nothing.

    A unit is a block of `block_rows` columns by a panel of rows, for one group.
    """
    cdef const Contraction* c = <const Contraction*>call.params
    cdef int64_t wide = PANEL // sizeof(floating), all_columns = c.groups * c.columns, segment = c.result_segment
    cdef int64_t panels = (c.rows + wide - 1) // wide, blocks = (c.columns + c.block_rows - 1) // c.block_rows
    cdef int64_t unit, group, row, rows, column, columns, done, depth, count, located = -1
    cdef Epilogue epilogue = epilogue_of(c.stages, call.data + 2, all_columns)
    cdef floating* panel = <floating*>call.scratch
    cdef floating* tile = panel + DEPTH * wide
    cdef floating* target
    cdef int64_t[DEPTH] row_offsets, depth_offsets
    cdef Rows initial
    cdef Scattered left = Scattered(NULL, NULL, c.depth, NULL, 1)
    for unit in range(begin, end):
        group, row, column = unit // blocks // panels, unit // blocks % panels * wide, unit % blocks * c.block_rows
        rows, columns = min(wide, c.rows - row), min(c.block_rows, c.columns - column)
        column += group * c.columns
        if rows < wide:  # spare lanes must not hold slow denormals
            memset(panel, 0, min(c.depth, <int64_t>DEPTH) * PANEL)
        locate(&c.row_grid, row, rows, row_offsets)
        initial, done = Rows(NULL, wide), 0
        while done < c.depth:
            depth = min(<int64_t>DEPTH, c.depth - done)
            if located != done:
                located = done
                locate(&c.depth_grid, done, depth, depth_offsets)
            pack_windows(
                panel, <floating*>call.data[0] + group * c.group_stride, row_offsets, rows, depth_offsets, depth
            )
            left.data = <floating*>call.data[1] + column * c.depth + done
            multiply(sizeof(floating), Rows(tile, wide), initial, left, Rows(panel, wide), columns, depth, rows)
            initial.data = tile
            done += depth
        done = 0
        while done < rows:
            count = min(rows - done, segment - row % segment)
            target = <floating*>epilogue.result + (row // segment * all_columns + column) * segment + row % segment
            finish_planes(
                sizeof(floating), &epilogue, column, Rows(target, segment), Rows(tile + done, wide), columns, count
            )
            row, done = row + count, done + count
    return NULL


cdef const char* spread(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """A unit is a bundle of one example. Operands: the windows' factors, each bundle's weight in panels, the image."""
    cdef const Spreading* s = <const Spreading*>call.params
    cdef int64_t wide = PANEL // sizeof(floating), length = s.run_length, columns = s.runs * length
    cdef int64_t panels = (columns + wide - 1) // wide, stride = panels * wide + LINE // sizeof(floating)
    cdef int64_t unit, row, rows, panel, run, i, j
    cdef floating* tile = <floating*>call.scratch
    cdef int64_t* window_offsets = <int64_t*>(tile + s.block_rows * stride)
    cdef int64_t* run_offsets = window_offsets + s.block_rows
    cdef int64_t* line_offsets = run_offsets + s.runs
    cdef floating* canvas = <floating*>call.scratch + s.canvas
    cdef floating* target
    cdef const floating* source
    cdef Scattered left = Scattered(NULL, NULL, 1, NULL, s.windows)
    locate(&s.run_grid, 0, s.runs, run_offsets)
    locate(&s.line_grid, 0, s.lines, line_offsets)
    for unit in range(begin, end):
        memset(canvas, 0, s.line_grid.strides[0] * sizeof(floating))
        row = 0
        while row < s.windows:
            rows = min(s.block_rows, s.windows - row)
            left.data = <floating*>call.data[0] + unit // s.bundles_in_group * s.filters * s.windows + row
            for panel in range(panels):
                target = <floating*>call.data[1] + (unit % s.bundles * panels + panel) * s.filters * wide
                multiply(
                    sizeof(floating), Rows(tile + panel * wide, stride), Rows(NULL, 0), left, Rows(target, wide),
                    rows, s.filters, min(wide, columns - panel * wide),
                )
            locate(&s.window_grid, row, rows, window_offsets)
            for i in range(rows):
                for run in range(s.runs):
                    target, source = canvas + window_offsets[i] + run_offsets[run], tile + i * stride + run * length
                    for j in range(length):
                        target[j] += source[j]
            row += rows
        target = <floating*>call.data[2] + unit * s.bundle * s.lines * s.line_length
        for i in range(s.lines):
            transpose(
                sizeof(floating), Rows(target + i * s.line_length, s.lines * s.line_length),
                Rows(canvas + s.origin + line_offsets[i], s.bundle), s.line_length, s.bundle,
            )
    return NULL


cdef const char* pad(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """A unit is a plane. Operands: image, padded image."""
    cdef const Padding* p = <const Padding*>call.params
    cdef int64_t* offsets = <int64_t*>call.scratch
    cdef int64_t unit, i, size = p.line_grid.strides[0]
    locate(&p.line_grid, 0, p.lines, offsets)
    for unit in range(begin, end):
        memset(call.data[1] + unit * size, 0, size)
        for i in range(p.lines):
            memcpy(
                call.data[1] + unit * size + p.origin + offsets[i],
                call.data[0] + (unit * p.lines + i) * p.line_length, p.line_length,
            )
    return NULL


cdef const char* mirror(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """Turns a weight of (groups, filters, channels, taps) into (groups, channels, filters, taps in reverse).

    A unit is a channel of a group. Parameters: the last three lengths.
    """
    cdef int64_t filters = call.params[0], channels = call.params[1], taps = call.params[2], unit, row, tap, last
    cdef const floating* first
    cdef const floating* source
    cdef floating* target
    while begin < end:
        last = min(begin + 8, begin - begin % channels + channels, end)  # neighbours share lines of the source
        first = <floating*>call.data[0] + (begin // channels * filters * channels + begin % channels) * taps
        for row in range(filters):
            for unit in range(begin, last):
                source = first + (row * channels + unit - begin) * taps
                target = <floating*>call.data[1] + (unit * filters + row) * taps
                for tap in range(taps):
                    target[tap] = source[taps - 1 - tap]
        begin = last
    return NULL


PAD = <size_t>pad
KERNELS = {
    "float32": {
        "contract": portable(contract[float], 0),
        "contract pixels": widest(contract_pixels[float], 0),
        "spread": widest(spread[float], 0),
        "mirror": portable(mirror[float], 0),
    },
    "float64": {
        "contract": portable(contract[double], 0),
        "contract pixels": widest(contract_pixels[double], 0),
        "spread": widest(spread[double], 0),
        "mirror": portable(mirror[double], 0),
    },
}
