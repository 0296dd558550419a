"""Convolutions of any geometry, as products whose vectors run along the channels. Strides count elements."""

from cython cimport floating
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable, widest
from engine._core.kernels.panels cimport (
    DEPTH, PANEL, Rows, Scattered, Upcoming, dot_rows, fetch_line, finish, finish_planes, multiply_fetching,
    multiply_planes, transpose
)
from engine._core.kernels.stages cimport Epilogue, epilogue_of
from engine._core.kernels.vectors cimport LINE


cdef enum:
    AHEAD = 4  # rows of a weight that are on their way while one is packed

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
    int64_t adjacent  # rows at a time lie side by side in the image
    int64_t block_rows
    int64_t loose_rows  # the last ones, if they are too few to fill a vector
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
    int64_t examples
    int64_t batch  # examples that share one packing of the weight
    int64_t stride  # of the rows of the tile, and of the packed weight
    int64_t panel  # columns of those that are multiplied together
    int64_t block_rows
    int64_t canvas
    int64_t in_place  # the weight is multiplied where it lies

cdef struct Padding:
    # Here everything counts bytes.
    Grid line_grid
    int64_t origin
    int64_t lines
    int64_t line_length


cdef void locate(const Grid* grid, int64_t first, int64_t count, int64_t* offsets) noexcept nogil:
    """The offsets of `count` consecutive positions."""
    cdef int64_t[4] position
    cdef int64_t offset = 0, step, run, i
    cdef int axis, last = 3
    while last and grid.lengths[last] == 1:
        last -= 1
    step = grid.strides[last]
    for axis in range(last, -1, -1):
        position[axis] = first % grid.lengths[axis]
        first //= grid.lengths[axis]
        offset += position[axis] * grid.strides[axis]
    while count:
        run = min(count, grid.lengths[last] - position[last])
        for i in range(run):
            offsets[i] = offset + i * step
        offsets, count = offsets + run, count - run
        offset -= position[last] * step
        position[last] = 0
        for axis in range(last - 1, -1, -1):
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


cdef Upcoming part_of(
    floating* stack, int64_t all_columns, int64_t segment, int64_t first, int64_t rows, int64_t column, int64_t columns
) noexcept nogil:
    """What `exchange` would touch of the stack, as far as that lies in one matrix."""
    return Upcoming(
        <char*>(stack + (first // segment * all_columns + column) * segment + first % segment),
        segment * sizeof(floating), min(columns, all_columns - column),
        min(rows, segment - first % segment) * sizeof(floating), 0,
    )


cdef const char* contract(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """A unit is a panel of a block of rows, for one group and part. Operands: image, factor, the epilogue's."""
    cdef const Contraction* c = <const Contraction*>call.params
    cdef int64_t line = LINE // sizeof(floating), wide = PANEL // sizeof(floating), all_columns = c.groups * c.columns
    cdef int64_t panels = (c.columns + wide - 1) // wide, blocks = (c.rows + c.block_rows - 1) // c.block_rows
    cdef int64_t stride = min(wide, (c.columns + line - 1) // line * line), packed_at = -1, packed_column = -1
    cdef int64_t unit, group, part, row, rows, column, columns, first, done, last, depth
    cdef Epilogue epilogue = epilogue_of(c.stages, call.data + 2, all_columns)
    cdef floating* factor = <floating*>call.data[1]
    cdef floating* result = <floating*>epilogue.result
    cdef Rows panel = Rows(call.scratch, stride), tile = Rows(call.scratch + DEPTH * PANEL, stride), initial
    cdef int64_t* row_offsets = <int64_t*>(call.scratch + (DEPTH + c.block_rows) * PANEL)
    cdef int64_t[DEPTH] depth_offsets
    cdef Upcoming upcoming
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
        first = part * c.part_depth
        initial, done, last = Rows(NULL, 0), first, min(first + c.part_depth, c.depth)
        while done < last:
            depth = min(<int64_t>DEPTH, last - done)
            if packed_at != done or packed_column != column:
                packed_at, packed_column = done, column
                locate(&c.depth_grid, done, depth, depth_offsets)
                exchange(NULL, factor, all_columns, c.factor_segment, panel, done, depth, column, columns)
            if done + depth < last:
                upcoming = part_of(factor, all_columns, c.factor_segment, done + depth, DEPTH, column, wide)
            elif column + columns < all_columns and rows <= c.depth:
                upcoming = part_of(factor, all_columns, c.factor_segment, first, DEPTH, column + columns, wide)
            else:
                upcoming = part_of(result, all_columns, c.result_segment, part * c.rows + row, rows, column, columns)
            multiply_fetching(sizeof(floating), tile, initial, left, panel, rows, depth, columns, upcoming)
            initial, done = tile, done + depth
        exchange(&epilogue, result, all_columns, c.result_segment, tile, part * c.rows + row, rows, column, columns)
    return NULL


cdef inline void copy_pieces(
    floating* target, int64_t stride, const floating* source, const int64_t* starts, int64_t runs, int64_t length,
    int size
) noexcept nogil:
    """In pieces of `size` bytes, of which the last may overlap."""
    cdef int64_t piece = size // sizeof(floating), done = 0, run
    while done < length:
        done = min(done, length - piece)
        for run in range(runs):
            memcpy(target + run * stride + done, source + starts[run] + done, size)
        done += piece


cdef inline void copy_runs(
    floating* target, int64_t stride, const floating* source, const int64_t* starts, int64_t runs, int64_t length
) noexcept nogil:
    """target[run, :length] = source[starts[run]:][:length], for runs too short to be worth a call of `memcpy`."""
    if length * sizeof(floating) >= 64:
        copy_pieces(target, stride, source, starts, runs, length, 64)
    elif length * sizeof(floating) >= 32:
        copy_pieces(target, stride, source, starts, runs, length, 32)
    elif length * sizeof(floating) >= 16:
        copy_pieces(target, stride, source, starts, runs, length, 16)
    else:
        copy_pieces(target, stride, source, starts, runs, length, sizeof(floating))


cdef inline void pack_windows(
    const Contraction* c, floating* panel, int64_t stride, const floating* image, int64_t first, const int64_t* starts,
    int64_t windows, const int64_t* taps, int64_t depth
) noexcept nogil:
    """panel[tap, window], for the windows from the `first` on, a run of adjacent ones at a time."""
    cdef int64_t done = 0, run = c.adjacent - first % c.adjacent, tap, i
    cdef const floating* source
    if c.adjacent == 1:
        for tap in range(depth):
            source = image + taps[tap]
            for i in range(windows):
                panel[tap * stride + i] = source[starts[i]]
        return
    while done < windows:
        copy_runs(panel + done, stride, image + starts[done], taps, depth, min(run, windows - done))
        done, run = done + run, c.adjacent


cdef inline void finish_pixels(
    const Contraction* c, const Epilogue* epilogue, floating* tile, int64_t stride, int64_t row, int64_t rows,
    int64_t column, int64_t columns
) noexcept nogil:
    """Stores a tile that has a row for each column of the result."""
    cdef int64_t segment = c.result_segment, count
    cdef floating* target
    while rows:
        count = min(rows, segment - row % segment)
        target = <floating*>epilogue.result + (row // segment * epilogue.channels + column) * segment + row % segment
        finish_planes(sizeof(floating), epilogue, column, Rows(target, segment), Rows(tile, stride), columns, count)
        tile, row, rows = tile + count, row + count, rows - count


cdef const char* contract_pixels(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """`contract` for a weight, with vectors along the rows. So it packs the image, and transposes nothing.

    A unit is a block of `block_rows` columns by a panel of rows, for one group.
    """
    cdef const Contraction* c = <const Contraction*>call.params
    cdef int64_t wide = PANEL // sizeof(floating), all_columns = c.groups * c.columns
    cdef int64_t panels = (c.rows + wide - 1) // wide, blocks = (c.columns + c.block_rows - 1) // c.block_rows
    cdef int64_t unit, group, row, rows, column, columns, done, depth, located = -1
    cdef Epilogue epilogue = epilogue_of(c.stages, call.data + 2, all_columns)
    cdef floating* image = <floating*>call.data[0]
    cdef floating* panel = <floating*>call.scratch
    cdef floating* tile = panel + DEPTH * wide
    cdef int64_t[DEPTH] row_offsets, depth_offsets
    cdef Rows initial, target
    cdef bint direct
    cdef Upcoming upcoming
    cdef Scattered left = Scattered(NULL, NULL, c.depth, NULL, 1)
    for unit in range(begin, end):
        group, row, column = unit // blocks // panels, unit // blocks % panels * wide, unit % blocks * c.block_rows
        rows, columns = min(wide, c.rows - row), min(c.block_rows, c.columns - column)
        column += group * c.columns
        if rows < wide:  # spare lanes must not hold slow denormals
            memset(panel, 0, min(c.depth, <int64_t>DEPTH) * PANEL)
        locate(&c.row_grid, row, rows, row_offsets)
        initial, done = Rows(NULL, wide), 0
        upcoming = part_of(<floating*>epilogue.result, all_columns, c.result_segment, row, rows, column, columns)
        # A whole panel within one example goes from the registers to the result, and its stores overlap the sums.
        target, direct = Rows(<void*>upcoming.row, c.result_segment), upcoming.length == PANEL
        while done < c.depth:
            depth = min(<int64_t>DEPTH, c.depth - done)
            if located != done:
                located = done
                locate(&c.depth_grid, done, depth, depth_offsets)
            pack_windows(c, panel, wide, image + group * c.group_stride, row, row_offsets, rows, depth_offsets, depth)
            left.data = <floating*>call.data[1] + column * c.depth + done
            done += depth
            if direct and done == c.depth:
                multiply_planes(
                    sizeof(floating), &epilogue, column, target, initial, Rows(left.data, c.depth), Rows(panel, wide),
                    columns, depth, upcoming,
                )
            else:
                upcoming = multiply_fetching(
                    sizeof(floating), Rows(tile, wide), initial, left, Rows(panel, wide), columns, depth, rows, upcoming
                )
            initial.data = tile
        if not direct:
            finish_pixels(c, &epilogue, tile, wide, row, rows, column, columns)
    return NULL


cdef const char* unfold(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """Copies out the windows of one group: a (depth, rows) matrix in whole lines, and a (loose rows, depth) one.

    A unit is a stretch of DEPTH. Operands: the image, and those two.
    """
    cdef const Contraction* c = <const Contraction*>call.params
    cdef floating** data = <floating**>call.data
    cdef int64_t line = LINE // sizeof(floating), rows = c.rows - c.loose_rows
    cdef int64_t stride = (rows + line - 1) // line * line, unit, done, depth, row, i
    cdef int64_t* row_offsets = <int64_t*>call.scratch
    cdef int64_t[DEPTH] depth_offsets
    locate(&c.row_grid, 0, c.rows, row_offsets)
    for unit in range(begin, end):
        done, depth = unit * DEPTH, min(<int64_t>DEPTH, c.depth - unit * DEPTH)
        locate(&c.depth_grid, done, depth, depth_offsets)
        if rows < stride:  # spare lanes must not hold slow denormals
            memset(data[1] + done * stride, 0, depth * stride * sizeof(floating))
        pack_windows(c, data[1] + done * stride, stride, data[0], 0, row_offsets, rows, depth_offsets, depth)
        for row in range(c.loose_rows):
            for i in range(depth):
                data[2][row * c.depth + done + i] = data[0][row_offsets[rows + row] + depth_offsets[i]]
    return NULL


cdef const char* contract_unfolded(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """`contract_pixels` for so few rows that they are packed beforehand, and the weight is read once, where it lies.

    A unit is a block of `block_rows` columns. Operands: the results of `unfold`, the weight, the epilogue's.
    """
    cdef const Contraction* c = <const Contraction*>call.params
    cdef floating** data = <floating**>call.data
    cdef int64_t line = LINE // sizeof(floating), wide = PANEL // sizeof(floating), rows = c.rows - c.loose_rows
    cdef int64_t stride = (rows + line - 1) // line * line, tile_stride = stride + line
    cdef int64_t unit, column, columns, panel, row
    cdef Epilogue epilogue = epilogue_of(c.stages, call.data + 3, c.columns)
    cdef floating* tile = <floating*>call.scratch
    cdef floating* weight
    cdef Upcoming upcoming
    for unit in range(begin, end):
        column, columns = unit * c.block_rows, min(c.block_rows, c.columns - unit * c.block_rows)
        weight = data[2] + column * c.depth
        upcoming = Upcoming(
            <char*>(weight + columns * c.depth), 0, unit + 1 < end,
            min(c.block_rows, c.columns - column - columns) * c.depth * sizeof(floating), 0,
        )
        for panel in range((rows + wide - 1) // wide):
            multiply_fetching(
                sizeof(floating), Rows(tile + panel * wide, tile_stride), Rows(NULL, 0),
                Scattered(weight, NULL, c.depth, NULL, 1), Rows(data[0] + panel * wide, stride), columns, c.depth,
                min(wide, rows - panel * wide), upcoming,
            )
            upcoming.rows = 0
        for row in range(c.loose_rows):
            dot_rows(
                sizeof(floating), Rows(tile + rows + row, tile_stride), Rows(weight, c.depth), data[1] + row * c.depth,
                columns, c.depth,
            )
        finish_pixels(c, &epilogue, tile, tile_stride, 0, c.rows, column, columns)
    return NULL


cdef inline bint reorders_weight(const Spreading* s) noexcept nogil:
    """The weight has (channels, taps) and the canvas (taps, channels). Reorders it, or the products if fewer."""
    return s.runs * s.run_length > s.bundle and s.filters <= s.windows * s.batch


cdef inline Rows pack_bundle(const Spreading* s, floating* packed, floating* weight, int64_t bundle) noexcept nogil:
    """A row for each filter."""
    cdef int64_t size = s.runs * s.run_length, taps = size // s.bundle, step = s.bundles_in_group * size, row
    cdef Upcoming upcoming
    weight += bundle // s.bundles_in_group * s.filters * step + bundle % s.bundles_in_group * size
    if s.in_place:
        return Rows(weight, step)
    for row in range(s.filters):
        upcoming = Upcoming(<char*>(weight + AHEAD * step), 0, row + AHEAD < s.filters, size * sizeof(floating), 0)
        while upcoming.rows:
            fetch_line(&upcoming)
        memset(packed + size, 0, LINE)  # spare lanes must not hold slow denormals
        if reorders_weight(s):
            transpose(sizeof(floating), Rows(packed, s.bundle), Rows(weight, taps), s.bundle, taps)
        else:
            memcpy(packed, weight, size * sizeof(floating))
        packed, weight = packed + s.stride, weight + step
    return Rows(packed - s.filters * s.stride, s.stride)


cdef inline void spread_bundle(
    const Spreading* s, floating* image, floating* factors, Rows weight, floating* tile
) noexcept nogil:
    """Of one example. After the tile come a spare row, the tables of offsets and the canvas."""
    cdef int64_t wide = s.panel, length = s.run_length, columns = s.runs * length, stride = s.stride
    cdef int64_t row = 0, taps = columns // s.bundle, rows, panel, run, i, j
    cdef int64_t fetched = s.filters if s.in_place else 0
    cdef floating* spare = tile + s.block_rows * stride
    cdef int64_t* window_offsets = <int64_t*>(spare + stride)
    cdef int64_t* run_offsets = window_offsets + s.block_rows
    cdef int64_t* line_offsets = run_offsets + s.runs
    cdef floating* canvas = tile + s.canvas
    cdef floating* target
    cdef floating* source
    locate(&s.run_grid, 0, s.runs, run_offsets)
    locate(&s.line_grid, 0, s.lines, line_offsets)
    memset(canvas, 0, s.line_grid.strides[0] * sizeof(floating))
    while row < s.windows:
        rows = min(s.block_rows, s.windows - row)
        for panel in range((columns + wide - 1) // wide):
            source = <floating*>weight.data + panel * wide
            multiply_fetching(
                sizeof(floating), Rows(tile + panel * wide, stride), Rows(NULL, 0),
                Scattered(factors + row, NULL, 1, NULL, s.windows), Rows(source, weight.stride), rows, s.filters,
                min(wide, columns - panel * wide),
                Upcoming(<char*>(source + wide), weight.stride * sizeof(floating), fetched, wide * sizeof(floating), 0),
            )
        locate(&s.window_grid, row, rows, window_offsets)
        for i in range(rows):
            source = tile + i * stride
            if taps > 1 and not reorders_weight(s):
                transpose(sizeof(floating), Rows(spare, s.bundle), Rows(source, taps), s.bundle, taps)
                source = spare
            for run in range(s.runs):
                target = canvas + window_offsets[i] + run_offsets[run]
                for j in range(length):
                    target[j] += source[j]
                source += length
        row += rows
    for i in range(s.lines):
        transpose(
            sizeof(floating), Rows(image + i * s.line_length, s.lines * s.line_length),
            Rows(canvas + s.origin + line_offsets[i], s.bundle), s.line_length, s.bundle,
        )


cdef const char* spread(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """A unit is a bundle of a batch of examples. Operands: the windows' factors, the weight, the image."""
    cdef const Spreading* s = <const Spreading*>call.params
    cdef floating** data = <floating**>call.data
    cdef floating* packed = <floating*>call.scratch
    cdef int64_t batches = (s.examples + s.batch - 1) // s.batch, unit, example, at
    cdef Rows weight = Rows(NULL, 0)
    for unit in range(begin, end):
        if unit == begin or not unit % batches:
            weight = pack_bundle(s, packed, data[1], unit // batches)
        for example in range(unit % batches * s.batch, min((unit % batches + 1) * s.batch, s.examples)):
            at = example * s.bundles + unit // batches
            spread_bundle(
                s, data[2] + at * s.bundle * s.lines * s.line_length,
                data[0] + at // s.bundles_in_group * s.filters * s.windows, weight, packed + s.filters * s.stride,
            )
    return NULL


cdef inline void copy_short(char* target, const char* source, int64_t length) noexcept nogil:
    cdef int64_t start = 0
    copy_runs(<float*>target, 0, <const float*>source, &start, 1, length // sizeof(float))


cdef const char* pad(Call* call, int64_t begin, int64_t end, int _v) noexcept nogil:
    """A unit is a plane. Operands: image, padded image."""
    cdef const Padding* p = <const Padding*>call.params
    cdef int64_t* offsets = <int64_t*>call.scratch
    cdef int64_t unit, i, size = p.line_grid.strides[0]
    locate(&p.line_grid, 0, p.lines, offsets)
    for unit in range(begin, end):
        memset(call.data[1] + unit * size, 0, size)
        for i in range(p.lines):
            copy_short(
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


PAD = widest(pad, 0)
KERNELS = {
    "float32": {
        "contract": portable(contract[float], 0),
        "contract pixels": widest(contract_pixels[float], 0),
        "unfold": widest(unfold[float], 0),
        "contract unfolded": widest(contract_unfolded[float], 0),
        "spread": widest(spread[float], 0),
        "mirror": portable(mirror[float], 0),
    },
    "float64": {
        "contract": portable(contract[double], 0),
        "contract pixels": widest(contract_pixels[double], 0),
        "unfold": widest(unfold[double], 0),
        "contract unfolded": widest(contract_unfolded[double], 0),
        "spread": widest(spread[double], 0),
        "mirror": portable(mirror[double], 0),
    },
}
