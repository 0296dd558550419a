# A tile stays in registers only if the loops over it are unrolled whole.
# distutils: extra_compile_args = --param=max-completely-peeled-insns=2000
"""3x3 convolution with a quarter of the multiplications: Winograd's F(4x4, 3x3).

A 6x6 tile of the image and a filter are each turned into their values at 36 points, the convolution becomes one matrix
product for each point, and the 36 results turn into a 4x4 tile. winograd_points.pxd has the formulas.

Transformed values are too large to keep both kinds in memory. One step transforms the smaller kind, tiles or filters,
and the next transforms the other piece by piece, in the cache, as it multiplies. The weight's gradient runs the
same steps transposed.
"""

from cython cimport floating
from libc.stdint cimport INT64_MIN, int64_t
from libc.string cimport memset

from engine._core.kernel cimport Call
from engine._core.kernels.panels cimport (
    PANEL, Rows, Scattered, Upcoming, fetch_line, finish, multiply, multiply_fetching, transpose
)
from engine._core.kernels.stages cimport Epilogue, epilogue_of
from engine._core.kernels.vectors cimport (
    LINE, Bytes16, Bytes32, Bytes64, Vector, fastest, fill, load, store, third, width
)
from engine._core.kernels.winograd_points cimport (
    evaluate_filter, evaluate_results, evaluate_tile, evaluate_unweighted, interpolate, interpolate_filter, weight_of
)


cdef enum:
    POINTS = 36
    FILTER_RUN = 16  # channels whose filters are transposed together
    FEW_CHANNELS = 32  # in a chunk of WITH_FEW_TILES

cdef enum:
    # Each group has its own run of these units.
    TILES  # a unit is a block. Operands: image, transformed tiles
    FILTERS  # a unit is a chunk of a panel. Operands: weight, transformed filters
    WITH_TILES  # a unit is a panel of a block. Operands: transformed tiles, weight, the epilogue's
    WITH_FEW_TILES  # the same, but filters are transformed in registers, and again for every few tiles
    WITH_FILTERS  # the same units. Operands: image, transformed filters, the epilogue's
    MATCH  # a unit is a chunk of a panel, over a part of the blocks. Operands: image, results, the epilogue's

cdef struct Layout:
    int64_t stages
    int64_t job
    int64_t grain  # units that are handed out as one
    int64_t mirrored  # the weight is (channels, filters, taps in reverse), as it is for the gradient of an image
    int64_t groups
    int64_t channels  # of a group, as are the filters
    int64_t filters
    int64_t[2] image
    int64_t[2] result
    int64_t[2] pad
    int64_t[2] tiles  # of one example, down and across
    int64_t tile_rows  # of all examples
    int64_t block  # rows of tiles that are multiplied together
    int64_t blocks  # of a group. Those of all groups are numbered in one sequence.
    int64_t chunk  # channels that are multiplied together
    int64_t panel  # filters that are multiplied together, in whole lines
    int64_t part  # blocks whose gradient of the weight is summed together
    # Elements from one point's matrix to the next. Transformed tiles are (chunks, points, tiles, chunk), filters are
    # (chunks, points, chunk, panel), and results are (points, tiles, panel).
    int64_t tile_point
    int64_t filter_point
    int64_t result_point
    int64_t strip  # elements for transposing. Scratch has a line of zeros, these, the results, and the job's others.


cdef struct Band:
    # The rows of tiles of a block that lie in one example.
    int64_t example  # as if each group of an example were one
    int64_t first  # row of tiles in that example
    int64_t rows
    int64_t done  # rows of the block before it


cdef inline int64_t tiles_in(const Layout* p, int64_t block) noexcept nogil:
    return min(p.block, p.tile_rows - block % p.blocks * p.block) * p.tiles[1]


cdef inline bint next_band(const Layout* p, int64_t block, Band* band) noexcept nogil:
    """Start with a band of zeros."""
    band.done += band.rows
    cdef int64_t row = block % p.blocks * p.block + band.done
    band.example, band.first = row // p.tiles[0] * p.groups + block // p.blocks, row % p.tiles[0]
    band.rows = min(p.tiles[0] - band.first, p.block - band.done, p.tile_rows - row)
    return band.rows > 0


cdef inline void transform_tile(
    int side, floating* target, int64_t point, const floating* strip, int64_t y, int64_t x, int64_t height,
    int64_t length, width* w
) noexcept nogil:
    """A tile of the image, whose side is 6, or of the results, with 4. Padding reads the line before `strip`."""
    cdef int64_t line = LINE // sizeof(floating), outside = INT64_MIN // 2
    cdef int i, j
    cdef int64_t[6] rows, columns
    cdef Vector[floating, width] d[POINTS]
    for i in range(side):
        rows[i] = (y + i) * length * line if <size_t>(y + i) < <size_t>height else outside
        columns[i] = (x + i) * line if <size_t>(x + i) < <size_t>length else outside
    for i in range(side):
        for j in range(side):
            d[6 * i + j] = load(strip + max(rows[i] + columns[j], -line), w)
        if side == 6:
            evaluate_tile(&d[6 * i], 1, target, w)
        else:
            evaluate_results(&d[6 * i], 1, target, w)
    for j in range(6):
        if side == 6:
            evaluate_tile(&d[j], 6, target, w)
        else:
            evaluate_results(&d[j], 6, target, w)
        for i in range(6):
            store(target + (6 * i + j) * point, d[6 * i + j], w)


cdef inline void transform_tiles(
    int side, const Layout* p, int64_t block, int64_t chunk, floating* source, floating* tiles, floating* strip,
    width* w
) noexcept nogil:
    cdef int64_t line = LINE // sizeof(floating), lanes = sizeof(width) // sizeof(floating)
    cdef int64_t channels = p.channels if side == 6 else p.filters, above = 0, left = 0
    cdef int64_t rows = p.result[0], length = p.result[1], run = p.panel, point = p.result_point
    cdef int64_t top, height, channel, row, across, v
    cdef floating* target
    cdef Band band = Band(0, 0, 0, 0)
    if side == 6:
        rows, length, above, left = p.image[0], p.image[1], p.pad[0], p.pad[1]
        run, point = p.chunk, p.tile_point
    while next_band(p, block, &band):
        top = max(4 * band.first - above, 0)
        height = max(min(4 * (band.first + band.rows - 1) + side - above, rows) - top, 0)
        channel = chunk * run
        while channel < min((chunk + 1) * run, channels):
            transpose(
                sizeof(floating), Rows(strip, line),
                Rows(source + ((band.example * channels + channel) * rows + top) * length, rows * length),
                min(line, channels - channel), height * length,
            )
            target = tiles + band.done * p.tiles[1] * run + channel % run
            for row in range(band.first, band.first + band.rows):
                for across in range(p.tiles[1]):
                    for v in range(line // lanes):
                        transform_tile(
                            side, target + v * lanes, point, strip + v * lanes, 4 * row - above - top,
                            4 * across - left, height, length, w,
                        )
                    target += run
            channel += line


cdef inline Upcoming filters_of(
    const Layout* p, floating* weight, int64_t first, int64_t count, int64_t channel, int64_t channels
) noexcept nogil:
    """Some filters of one group at some channels, as far as the weight has them."""
    cdef int64_t size = 9 * sizeof(floating)
    count, channels = min(count, p.filters - first), min(channels, p.channels - channel)
    if count <= 0 or channels <= 0:
        return Upcoming(NULL, 0, 0, 0, 0)
    if p.mirrored:
        weight += 9 * (channel * p.filters + first)
        return Upcoming(<char*>weight, p.filters * size, channels, count * size, 0)
    weight += 9 * (first * p.channels + channel)
    return Upcoming(<char*>weight, p.channels * size, count, channels * size, 0)


cdef inline void gather_taps(const Layout* p, floating* strip, int64_t stride, Upcoming part, width* w) noexcept nogil:
    """Gives the strip a row for each tap of each channel of a part of the weight, with the filters along it."""
    cdef int64_t lanes = sizeof(width) // sizeof(floating), length = part.length // sizeof(floating), channel, v, i
    cdef int j, k
    cdef floating* source = <floating*>part.row
    cdef floating* target
    cdef Vector[floating, width] taps[9]
    cdef Vector[floating, width] thirds[3]
    cdef Vector[floating, width] tap
    if not p.mirrored:
        transpose(sizeof(floating), Rows(strip, stride), Rows(source, 9 * p.channels), part.rows, length)
        return
    for channel in range(part.rows):
        target = strip + (9 * channel + 8) * stride
        for v in range(length // (9 * lanes)):
            for j in range(9):
                taps[j] = load(source + (9 * v + j) * lanes, w)
            for k in range(3):  # every ninth element is every third of every third
                for j in range(3):
                    third(&thirds[j], k, &taps[3 * j])
                for j in range(3):
                    third(&tap, j, &thirds[0])
                    store(target - (3 * j + k) * stride + v * lanes, tap, w)
        for i in range(length - length % (9 * lanes), length):
            target[i // 9 - i % 9 * stride] = source[i]
        source += 9 * p.filters


cdef inline void transform_filters(
    const Layout* p, int64_t panel, int64_t chunk, floating* weight, floating* filters, floating* strip, width* w
) noexcept nogil:
    cdef int64_t wide = p.panel, lanes = sizeof(width) // sizeof(floating), point = p.filter_point
    cdef int64_t columns = min(wide, p.filters - panel * wide), channels = min(p.chunk, p.channels - chunk * p.chunk)
    cdef int64_t first = chunk * p.chunk, channel, v
    cdef int i, j
    cdef const floating* source
    cdef floating* target
    cdef Vector[floating, width] g[POINTS]
    for channel in range(channels):
        if channel % FILTER_RUN == 0:
            gather_taps(p, strip, wide, filters_of(p, weight, panel * wide, wide, first + channel, FILTER_RUN), w)
        for v in range((columns + lanes - 1) // lanes):
            source, target = strip + channel % FILTER_RUN * 9 * wide + v * lanes, filters + channel * wide + v * lanes
            for i in range(3):
                for j in range(3):
                    g[6 * i + j] = load(source + (3 * i + j) * wide, w)
                evaluate_filter(&g[6 * i], 1, strip, w)
            for j in range(6):
                evaluate_filter(&g[j], 6, strip, w)
                for i in range(6):
                    store(target + (6 * i + j) * point, g[6 * i + j], w)


cdef inline void multiply_row(
    int row, int count, const Layout* p, int64_t channels, const floating* strip, const floating* tiles,
    floating* sums, Upcoming* upcoming, width* w
) noexcept nogil:
    """Adds to the sums of `count` tiles, at one row of the points, for a vector of filters."""
    cdef int64_t wide = p.panel, lanes = sizeof(width) // sizeof(floating), channel
    cdef int i, j, t
    cdef floating* total
    cdef (const floating*)[6] factors
    cdef Upcoming ahead = upcoming[0]
    cdef Vector[floating, width] products[24]
    cdef Vector[floating, width] column[6]
    cdef Vector[floating, width] g[6]
    for j in range(6):
        factors[j] = tiles + (6 * row + j) * p.tile_point
        for t in range(count):
            fill(&products[4 * j + t], 0)
    for channel in range(channels):
        if 0 < row < 5:  # the six rows together fetch a channel's nine lines
            fetch_line(&ahead)
        fetch_line(&ahead)
        for j in range(3):
            for i in range(3):
                column[i] = load(strip + (9 * channel + 3 * i + j) * lanes, w)
            evaluate_unweighted(&column[0], 1, sums, w)
            g[j] = column[row]
        evaluate_unweighted(&g[0], 1, sums, w)
        for j in range(6):
            for t in range(count):
                products[4 * j + t] = products[4 * j + t] + g[j] * factors[j][t * FEW_CHANNELS]
            factors[j] += 1
    upcoming[0] = ahead
    for j in range(6):
        for t in range(count):
            total = sums + (6 * row + j) * p.result_point + t * wide
            store(total, load(total, w) + products[4 * j + t] * <floating>(weight_of(row) * weight_of(j)), w)


cdef inline void multiply_points(
    int count, const Layout* p, int64_t channels, const floating* strip, const floating* tiles, floating* sums,
    Upcoming* upcoming, width* w
) noexcept nogil:
    """Each row gets its own copy of the loop."""
    multiply_row(0, count, p, channels, strip, tiles, sums, upcoming, w)
    multiply_row(1, count, p, channels, strip, tiles, sums, upcoming, w)
    multiply_row(2, count, p, channels, strip, tiles, sums, upcoming, w)
    multiply_row(3, count, p, channels, strip, tiles, sums, upcoming, w)
    multiply_row(4, count, p, channels, strip, tiles, sums, upcoming, w)
    multiply_row(5, count, p, channels, strip, tiles, sums, upcoming, w)


cdef inline void multiply_few(
    const Layout* p, int64_t block, int64_t panel, int64_t chunk, floating* weight, floating* tiles, floating* sums,
    floating* strip, width* w
) noexcept nogil:
    """With few tiles, storing the transformed filters would take longer than using them."""
    cdef int64_t wide = p.panel, lanes = sizeof(width) // sizeof(floating), first, done, v
    cdef int64_t count = tiles_in(p, block), channel = chunk * p.chunk
    cdef int64_t channels = min(p.chunk, p.channels - chunk * p.chunk), end = min((panel + 1) * wide, p.filters)
    cdef int most = 4 if width is Bytes64 else 2  # the widest vectors come with 32 registers
    cdef floating* own_tiles
    cdef floating* own_sums
    cdef Upcoming upcoming
    if not chunk:
        memset(sums, 0, POINTS * p.result_point * sizeof(floating))
    for v in range((end - panel * wide + lanes - 1) // lanes):
        first, done = panel * wide + v * lanes, 0
        gather_taps(p, strip, lanes, filters_of(p, weight, first, lanes, channel, p.chunk), w)
        if first + lanes < end:
            upcoming = filters_of(p, weight, first + lanes, lanes, channel, p.chunk)
        else:
            upcoming = filters_of(p, weight, panel * wide, lanes, channel + p.chunk, p.chunk)
        while done < count:
            own_tiles, own_sums = tiles + done * FEW_CHANNELS, sums + done * wide + v * lanes
            if done + most <= count:
                multiply_points(most, p, channels, strip, own_tiles, own_sums, &upcoming, w)
                done += most
            else:
                multiply_points(1, p, channels, strip, own_tiles, own_sums, &upcoming, w)
                done += 1


cdef inline void restore_tile(
    floating* strip, int64_t rows, int64_t columns, int64_t length, const floating* sums, int64_t point, width* w
) noexcept nogil:
    cdef int64_t line = LINE // sizeof(floating)
    cdef int i, j
    cdef Vector[floating, width] m[POINTS]
    for j in range(6):
        for i in range(6):
            m[6 * i + j] = load(sums + (6 * i + j) * point, w)
        interpolate(&m[j], 6, strip, w)
    for i in range(4):
        interpolate(&m[6 * i], 1, strip, w)
        for j in range(4):
            if i < rows and j < columns:
                store(strip + (i * length + j) * line, m[6 * i + j], w)


cdef inline void restore_tiles(
    const Layout* p, int64_t block, int64_t panel, floating* sums, const Epilogue* epilogue, floating* strip, width* w
) noexcept nogil:
    cdef int64_t line = LINE // sizeof(floating), lanes = sizeof(width) // sizeof(floating)
    cdef int64_t wide = p.panel, length = p.result[1], plane = p.result[0] * length
    cdef int64_t height, column, columns, row, across, v
    cdef floating* result = <floating*>epilogue.result
    cdef const floating* source
    cdef Band band = Band(0, 0, 0, 0)
    while next_band(p, block, &band):
        height, column = min(4 * band.rows, p.result[0] - 4 * band.first), panel * wide
        while column < min((panel + 1) * wide, p.filters):
            columns, source = min(line, p.filters - column), sums + band.done * p.tiles[1] * wide + column % wide
            for row in range(band.rows):
                for across in range(p.tiles[1]):
                    for v in range((columns + lanes - 1) // lanes):
                        restore_tile(
                            strip + 4 * (row * length + across) * line + v * lanes, height - 4 * row,
                            length - 4 * across, length, source + v * lanes, p.result_point, w,
                        )
                    source += wide
            finish(
                sizeof(floating), epilogue, band.example * p.filters + column,
                Rows(result + (band.example * p.filters + column) * plane + 4 * band.first * length, plane),
                Rows(strip, line), height * length, columns,
            )
            column += line


cdef inline void restore_filters(
    const Layout* p, int64_t part, int64_t panel, int64_t chunk, floating* sums, const Epilogue* epilogue,
    floating* strip, width* w
) noexcept nogil:
    cdef int64_t wide = p.panel, lanes = sizeof(width) // sizeof(floating), channel, run, v
    cdef int64_t columns = min(wide, p.filters - panel * wide), channels = min(p.chunk, p.channels - chunk * p.chunk)
    cdef int64_t first = part * p.filters + panel * wide
    cdef floating* weight = <floating*>epilogue.result + 9 * (first * p.channels + chunk * p.chunk)
    cdef int i, j
    cdef Vector[floating, width] m[POINTS]
    for channel in range(channels):
        run = channel % FILTER_RUN
        for v in range((columns + lanes - 1) // lanes):
            for j in range(6):
                for i in range(6):
                    m[6 * i + j] = load(sums + (6 * i + j) * p.filter_point + channel * wide + v * lanes, w)
                interpolate_filter(&m[j], 6, strip, w)
            for i in range(3):
                interpolate_filter(&m[6 * i], 1, strip, w)
                for j in range(3):
                    store(strip + (9 * run + 3 * i + j) * wide + v * lanes, m[6 * i + j], w)
        if run == FILTER_RUN - 1 or channel == channels - 1:
            finish(
                sizeof(floating), epilogue, first, Rows(weight + 9 * (channel - run), 9 * p.channels),
                Rows(strip, wide), 9 * (run + 1), columns,
            )


cdef inline void match(Call* call, int64_t unit, floating* strip, width* w) noexcept nogil:
    cdef const Layout* p = <const Layout*>call.params
    cdef int64_t wide = p.panel, panels = (p.filters + wide - 1) // wide
    cdef int64_t chunks = (p.channels + p.chunk - 1) // p.chunk, block, point
    cdef int64_t part = unit // panels // chunks, chunk = unit // panels % chunks, panel = unit % panels
    cdef int64_t start = part % p.groups * p.blocks, first = start + part // p.groups * p.part
    cdef floating* results = strip + p.strip
    cdef floating* tiles = results + POINTS * p.result_point
    cdef floating* sums = tiles + POINTS * p.tile_point
    cdef Epilogue epilogue = epilogue_of(p.stages, call.data + 2, p.groups * p.filters)
    cdef Rows total
    for block in range(first, min(first + p.part, start + p.blocks)):
        transform_tiles(6, p, block, chunk, <floating*>call.data[0], tiles, strip, w)
        transform_tiles(4, p, block, panel, <floating*>call.data[1], results, strip, w)
        for point in range(POINTS):
            total = Rows(sums + point * p.filter_point, wide)
            multiply(
                sizeof(floating), total, total if block > first else Rows(NULL, 0),
                Scattered(tiles + point * p.tile_point, NULL, 1, NULL, p.chunk),
                Rows(results + point * p.result_point, wide), min(p.chunk, p.channels - chunk * p.chunk),
                tiles_in(p, block), min(wide, p.filters - panel * wide),
            )
    restore_filters(p, part, panel, chunk, sums, &epilogue, strip, w)


cdef const char* convolve(Call* call, int64_t begin, int64_t end, int _v, floating* _f, width* w) noexcept nogil:
    cdef const Layout* p = <const Layout*>call.params
    cdef floating** data = <floating**>call.data
    cdef int64_t wide = p.panel, panels = (p.filters + wide - 1) // wide
    cdef int64_t chunks = (p.channels + p.chunk - 1) // p.chunk, unit, group, block, panel, chunk, point
    cdef floating* strip = <floating*>(call.scratch + LINE)
    cdef floating* sums = strip + p.strip
    cdef floating* own = sums + POINTS * p.result_point
    cdef floating* tiles = own
    cdef floating* filters
    cdef floating* weight
    cdef Upcoming upcoming, later = Upcoming(NULL, 0, 0, 0, 0)
    cdef Rows total
    cdef Epilogue epilogue
    if (p.channels | p.filters) % (LINE // sizeof(floating)):
        memset(strip, 0, p.strip * sizeof(floating))  # spare lanes must not hold slow denormals
    memset(call.scratch, 0, LINE)
    begin, end = begin * p.grain, end * p.grain
    for unit in range(begin, end):
        if p.job == MATCH:
            match(call, unit, strip, w)
            continue
        if p.job == FILTERS:
            filters = data[1] + unit * POINTS * p.filter_point
            weight = data[0] + unit // chunks // panels * 9 * p.filters * p.channels
            transform_filters(p, unit // chunks % panels, unit % chunks, weight, filters, strip, w)
            continue
        block, panel = unit if p.job == TILES else unit // panels, unit % panels
        if p.job != WITH_FILTERS:
            tiles = data[p.job == TILES] + block * chunks * POINTS * p.tile_point
        if p.job == TILES or (p.job == WITH_FILTERS and (unit == begin or not panel)):
            for chunk in range(chunks):
                transform_tiles(6, p, block, chunk, data[0], tiles + chunk * POINTS * p.tile_point, strip, w)
        if p.job == TILES:
            continue
        group = block // p.blocks
        weight = data[1] + group * 9 * p.filters * p.channels
        for chunk in range(chunks):
            if p.job == WITH_FEW_TILES:
                multiply_few(p, block, panel, chunk, weight, tiles + chunk * POINTS * p.tile_point, sums, strip, w)
                continue
            if p.job == WITH_TILES:
                filters = own
                transform_filters(p, panel, chunk, weight, filters, strip, w)
                later = filters_of(p, weight, panel * wide, wide, (chunk + 1) * p.chunk, p.chunk)
            else:
                filters = data[1] + ((group * panels + panel) * chunks + chunk) * POINTS * p.filter_point
            for point in range(POINTS):
                # The next chunk's filters arrive two rows at each point.
                upcoming = Upcoming(later.row, later.stride, min(later.rows, 2), later.length, 0)
                later.row, later.rows = later.row + upcoming.rows * later.stride, later.rows - upcoming.rows
                total = Rows(sums + point * p.result_point, wide)
                multiply_fetching(
                    sizeof(floating), total, total if chunk else Rows(NULL, 0),
                    Scattered(tiles + (chunk * POINTS + point) * p.tile_point, NULL, p.chunk, NULL, 1),
                    Rows(filters + point * p.filter_point, wide), tiles_in(p, block),
                    min(p.chunk, p.channels - chunk * p.chunk), min(wide, p.filters - panel * wide), upcoming,
                )
        epilogue = epilogue_of(p.stages, call.data + 2, p.groups * p.filters)
        restore_tiles(p, block, panel, sums, &epilogue, strip, w)
    return NULL


cdef const char* tell_few(int* most, int64_t _b, int64_t _e, int _v, width* _w) noexcept nogil:
    """The most tiles for which WITH_FEW_TILES pays. It needs registers."""
    most[0] = 16 if width is Bytes64 else 4
    return NULL


cdef int few_tiles
(<const char* (*)(int*, int64_t, int64_t) noexcept nogil>fastest(
    tell_few[Bytes16], tell_few[Bytes32], tell_few[Bytes64], 0
))(&few_tiles, 0, 0)

CONVOLVE = fastest(convolve[float, Bytes16], convolve[float, Bytes32], convolve[float, Bytes64], 0)
JOBS = {"tiles": TILES, "filters": FILTERS, "with tiles": WITH_TILES, "with filters": WITH_FILTERS, "match": MATCH}
JOBS["with few tiles"] = WITH_FEW_TILES
FEW_CHUNK, FEW_TILES = FEW_CHANNELS, few_tiles
FILTER_STRIP_BYTES = 9 * FILTER_RUN * PANEL
