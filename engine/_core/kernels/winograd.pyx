# distutils: extra_compile_args = -Wno-psabi
"""3x3 convolution with a quarter of the multiplications: Winograd's F(4x4, 3x3).

A 6x6 tile of the image and a filter are each turned into their values at 36 points, the convolution becomes one matrix
product for each point, and the 36 results turn into a 4x4 tile. See Lavin and Gray, "Fast Algorithms for Convolutional
Neural Networks" (2016). Along an axis the points are 0, A, -A, B, -B and infinity, where A and B round several times
better than 1 and 2.

Transformed values are too large to keep both kinds in memory. One step transforms the smaller kind, tiles or filters,
and the next transforms the other piece by piece, in the cache, as it multiplies. The weight's gradient runs the
same steps transposed.
"""

from cython cimport floating
from libc.stdint cimport int64_t
from libc.string cimport memset

from engine._core.kernel cimport Call
from engine._core.kernels.panels cimport (
    PANEL, Epilogue, Rows, Scattered, Upcoming, epilogue_of, fetch_line, finish, multiply, multiply_fetching, transpose
)
from engine._core.kernels.vectors cimport LINE, Bytes16, Bytes32, Bytes64, Vector, fastest, fill, load, store, width


cdef extern from *:
    """
    constexpr double A = 0.625, B = 1.5;
    constexpr double FOR_0 = 1 / (A * A * B * B), FOR_A = 0.5 / (A * A * (A * A - B * B));
    constexpr double FOR_B = -FOR_A * A * A / (B * B);
    """
    const double A, B
    const double FOR_0, FOR_A, FOR_B  # one over the product of a point's distances from the other finite ones

cdef enum:
    POINTS = 36
    FILTER_RUN = 16  # channels whose filters are transposed together
    FEW_CHANNELS = 32  # in a chunk of WITH_FEW_TILES

cdef enum:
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
    int64_t channels
    int64_t filters
    int64_t[2] image
    int64_t[2] result
    int64_t[2] pad
    int64_t[2] tiles  # of one example, down and across
    int64_t tile_rows  # of all examples
    int64_t block  # rows of tiles that are multiplied together
    int64_t chunk  # channels that are multiplied together
    int64_t part  # blocks whose gradient of the weight is summed together
    # Elements from one point's matrix to the next. Transformed tiles are (chunks, points, tiles, chunk), filters are
    # (chunks, points, chunk, panel), and sums are (points, tiles, panel).
    int64_t tile_point
    int64_t filter_point
    int64_t sum_point  # for MATCH the sums are shaped as filters, and a chunk is as wide as a panel
    int64_t strip  # elements of scratch for transposing. Then come the sums, and then what this step transforms.


cdef inline void evaluate_tile(Vector[floating, width]* d, int step, floating* _f, width* _w) noexcept nogil:
    """In place, on six values `step` apart, as are the next two."""
    cdef floating a = A, b = B, aa = A * A, bb = B * B
    cdef Vector[floating, width] even_a = d[4 * step] - d[2 * step] * bb, odd_a = d[3 * step] - d[step] * bb
    cdef Vector[floating, width] even_b = d[4 * step] - d[2 * step] * aa, odd_b = d[3 * step] - d[step] * aa
    d[0] = even_a - (d[2 * step] - d[0] * bb) * aa
    d[5 * step] = d[5 * step] - d[3 * step] * bb - odd_a * aa
    d[step] = even_a + odd_a * a
    d[2 * step] = even_a - odd_a * a
    d[3 * step] = even_b + odd_b * b
    d[4 * step] = even_b - odd_b * b


cdef inline double weight_of(int point) noexcept nogil:
    return FOR_0 if point == 0 else FOR_A if point < 3 else FOR_B if point < 5 else 1


cdef inline void evaluate_unweighted(Vector[floating, width]* g, int step, floating* _f, width* _w) noexcept nogil:
    """A filter, from three values to six."""
    cdef floating a = A, b = B, aa = A * A, bb = B * B
    cdef Vector[floating, width] middle = g[step], last = g[2 * step]
    cdef Vector[floating, width] even_a = g[0] + last * aa, even_b = g[0] + last * bb
    g[step] = even_a + middle * a
    g[2 * step] = even_a - middle * a
    g[3 * step] = even_b + middle * b
    g[4 * step] = even_b - middle * b
    g[5 * step] = last


cdef inline void evaluate_filter(Vector[floating, width]* g, int step, floating* f, width* w) noexcept nogil:
    cdef int i
    evaluate_unweighted(g, step, f, w)
    for i in range(5):
        g[i * step] = g[i * step] * <floating>weight_of(i)


cdef inline void interpolate(Vector[floating, width]* m, int step, floating* _f, width* _w) noexcept nogil:
    """From six values to four."""
    cdef floating a = A, b = B
    cdef Vector[floating, width] even_a = m[step] + m[2 * step], odd_a = m[step] - m[2 * step]
    cdef Vector[floating, width] even_b = m[3 * step] + m[4 * step], odd_b = m[3 * step] - m[4 * step]
    m[0] = m[0] + even_a + even_b
    m[step] = odd_a * a + odd_b * b
    m[2 * step] = even_a * (a * a) + even_b * (b * b)
    m[3 * step] = m[5 * step] + odd_a * (a * a * a) + odd_b * (b * b * b)


cdef inline void evaluate_results(Vector[floating, width]* y, int step, floating* _f, width* _w) noexcept nogil:
    """The transpose of `interpolate`."""
    cdef floating a = A, b = B
    cdef Vector[floating, width] even_a = y[0] + y[2 * step] * (a * a), odd_a = y[step] + y[3 * step] * (a * a)
    cdef Vector[floating, width] even_b = y[0] + y[2 * step] * (b * b), odd_b = y[step] + y[3 * step] * (b * b)
    y[5 * step] = y[3 * step]
    y[step] = even_a + odd_a * a
    y[2 * step] = even_a - odd_a * a
    y[3 * step] = even_b + odd_b * b
    y[4 * step] = even_b - odd_b * b


cdef inline void interpolate_filter(Vector[floating, width]* m, int step, floating* _f, width* _w) noexcept nogil:
    """The transpose of `evaluate_filter`."""
    cdef floating a = A, b = B, for_0 = FOR_0, for_a = FOR_A, for_b = FOR_B
    cdef Vector[floating, width] even_a = (m[step] + m[2 * step]) * for_a, even_b = (m[3 * step] + m[4 * step]) * for_b
    m[0] = m[0] * for_0 + even_a + even_b
    m[step] = (m[step] - m[2 * step]) * (a * for_a) + (m[3 * step] - m[4 * step]) * (b * for_b)
    m[2 * step] = m[5 * step] + even_a * (a * a) + even_b * (b * b)


cdef struct Band:
    # The rows of tiles of a block that lie in one example.
    int64_t example
    int64_t first  # row of tiles in that example
    int64_t rows
    int64_t done  # rows of the block before it


cdef inline bint next_band(const Layout* p, int64_t block, Band* band) noexcept nogil:
    """Start with a band of zeros."""
    band.done += band.rows
    cdef int64_t row = block * p.block + band.done
    band.example, band.first = row // p.tiles[0], row % p.tiles[0]
    band.rows = min(p.tiles[0] - band.first, p.block - band.done, p.tile_rows - row)
    return band.rows > 0


cdef inline void transform_tile(
    int side, floating* target, int64_t point, const floating* strip, int64_t y, int64_t x, int64_t height,
    int64_t length, width* w
) noexcept nogil:
    """A tile of the image, whose side is 6, or of the results, whose side is 4."""
    cdef int64_t line = LINE // sizeof(floating)
    cdef int i, j
    cdef Vector[floating, width] d[POINTS]
    for i in range(side):
        for j in range(side):
            if 0 <= y + i < height and 0 <= x + j < length:
                d[6 * i + j] = load(strip + ((y + i) * length + x + j) * line, w)
            else:
                fill(&d[6 * i + j], 0)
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
    cdef int64_t rows = p.result[0], length = p.result[1], top, height, channel, row, across, v
    cdef floating* target
    cdef Band band = Band(0, 0, 0, 0)
    if side == 6:
        rows, length, above, left = p.image[0], p.image[1], p.pad[0], p.pad[1]
    while next_band(p, block, &band):
        top = max(4 * band.first - above, 0)
        height = max(min(4 * (band.first + band.rows - 1) + side - above, rows) - top, 0)
        channel = chunk * p.chunk
        while channel < min((chunk + 1) * p.chunk, channels):
            transpose(
                sizeof(floating), Rows(strip, line),
                Rows(source + ((band.example * channels + channel) * rows + top) * length, rows * length),
                min(line, channels - channel), height * length,
            )
            target = tiles + band.done * p.tiles[1] * p.chunk + channel % p.chunk
            for row in range(band.first, band.first + band.rows):
                for across in range(p.tiles[1]):
                    for v in range(line // lanes):
                        transform_tile(
                            side, target + v * lanes, p.tile_point, strip + v * lanes, 4 * row - above - top,
                            4 * across - left, height, length, w,
                        )
                    target += p.chunk
            channel += line


cdef inline void transform_filters(
    const Layout* p, int64_t panel, int64_t chunk, floating* weight, floating* filters, floating* strip, width* w
) noexcept nogil:
    cdef int64_t wide = PANEL // sizeof(floating), lanes = sizeof(width) // sizeof(floating), point = p.filter_point
    cdef int64_t columns = min(wide, p.filters - panel * wide), channels = min(p.chunk, p.channels - chunk * p.chunk)
    cdef int64_t channel, v
    cdef int i, j
    cdef const floating* source
    cdef floating* target
    cdef Vector[floating, width] g[POINTS]
    weight += (panel * wide * p.channels + chunk * p.chunk) * 9
    for channel in range(channels):
        if channel % FILTER_RUN == 0:
            transpose(
                sizeof(floating), Rows(strip, wide), Rows(weight + 9 * channel, 9 * p.channels),
                columns, 9 * min(<int64_t>FILTER_RUN, channels - channel),
            )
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


cdef inline Upcoming filters_of(
    const Layout* p, floating* weight, int64_t first, int64_t count, int64_t chunk
) noexcept nogil:
    """A chunk of `count` filters, as far as the weight has them."""
    cdef int64_t channels = min(p.chunk, p.channels - chunk * p.chunk), size = 9 * sizeof(floating)
    return Upcoming(
        <char*>weight + (first * p.channels + chunk * p.chunk) * size, p.channels * size,
        max(min(count, p.filters - first), 0) if channels > 0 else 0, channels * size, 0,
    )


cdef inline void multiply_row(
    int row, int count, const Layout* p, int64_t channels, const floating* strip, const floating* tiles,
    floating* sums, Upcoming* upcoming, width* w
) noexcept nogil:
    """Adds to the sums of `count` tiles, at one row of the points, for a vector of filters."""
    cdef int64_t wide = PANEL // sizeof(floating), lanes = sizeof(width) // sizeof(floating), channel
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
            total = sums + (6 * row + j) * p.sum_point + t * wide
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
    cdef int64_t wide = PANEL // sizeof(floating), lanes = sizeof(width) // sizeof(floating), first, done, v
    cdef int64_t count = min(p.block, p.tile_rows - block * p.block) * p.tiles[1]
    cdef int64_t channels = min(p.chunk, p.channels - chunk * p.chunk), end = min((panel + 1) * wide, p.filters)
    cdef int most = 4 if width is Bytes64 else 2  # the widest vectors come with 32 registers
    cdef floating* own_tiles
    cdef floating* own_sums
    cdef Upcoming upcoming
    if not chunk:
        memset(sums, 0, POINTS * p.sum_point * sizeof(floating))
    for v in range((end - panel * wide + lanes - 1) // lanes):
        first, done = panel * wide + v * lanes, 0
        transpose(
            sizeof(floating), Rows(strip, lanes),
            Rows(weight + (first * p.channels + chunk * p.chunk) * 9, 9 * p.channels), min(lanes, end - first),
            9 * channels,
        )
        if first + lanes < end:
            upcoming = filters_of(p, weight, first + lanes, lanes, chunk)
        else:
            upcoming = filters_of(p, weight, panel * wide, lanes, chunk + 1)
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
    cdef int64_t wide = PANEL // sizeof(floating), length = p.result[1], plane = p.result[0] * length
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
                            length - 4 * across, length, source + v * lanes, p.sum_point, w,
                        )
                    source += wide
            finish(
                sizeof(floating), epilogue, column,
                Rows(result + (band.example * p.filters + column) * plane + 4 * band.first * length, plane),
                Rows(strip, line), height * length, columns,
            )
            column += line


cdef inline void restore_filters(
    const Layout* p, int64_t part, int64_t panel, int64_t chunk, floating* sums, const Epilogue* epilogue,
    floating* strip, width* w
) noexcept nogil:
    cdef int64_t wide = PANEL // sizeof(floating), lanes = sizeof(width) // sizeof(floating), channel, run, v
    cdef int64_t columns = min(wide, p.filters - panel * wide), channels = min(wide, p.channels - chunk * wide)
    cdef floating* weight = <floating*>epilogue.result + 9 * ((part * p.filters + panel * wide) * p.channels)
    cdef int i, j
    cdef Vector[floating, width] m[POINTS]
    for channel in range(channels):
        run = channel % FILTER_RUN
        for v in range((columns + lanes - 1) // lanes):
            for j in range(6):
                for i in range(6):
                    m[6 * i + j] = load(sums + (6 * i + j) * p.sum_point + channel * wide + v * lanes, w)
                interpolate_filter(&m[j], 6, strip, w)
            for i in range(3):
                interpolate_filter(&m[6 * i], 1, strip, w)
                for j in range(3):
                    store(strip + (9 * run + 3 * i + j) * wide + v * lanes, m[6 * i + j], w)
        if run == FILTER_RUN - 1 or channel == channels - 1:
            finish(
                sizeof(floating), epilogue, panel * wide,
                Rows(weight + 9 * (chunk * wide + channel - run), 9 * p.channels), Rows(strip, wide), 9 * (run + 1),
                columns,
            )


cdef inline void match(Call* call, int64_t unit, floating* strip, width* w) noexcept nogil:
    cdef const Layout* p = <const Layout*>call.params
    cdef int64_t wide = PANEL // sizeof(floating), panels = (p.filters + wide - 1) // wide
    cdef int64_t chunks = (p.channels + wide - 1) // wide, blocks = (p.tile_rows + p.block - 1) // p.block
    cdef int64_t part = unit // panels // chunks, chunk = unit // panels % chunks, panel = unit % panels, block, point
    cdef floating* sums = strip + p.strip
    cdef floating* tiles = sums + POINTS * p.sum_point
    cdef floating* results = tiles + POINTS * p.tile_point
    cdef Epilogue epilogue = epilogue_of(p.stages, call.data + 2, p.filters)
    cdef Rows total
    for block in range(part * p.part, min((part + 1) * p.part, blocks)):
        transform_tiles(6, p, block, chunk, <floating*>call.data[0], tiles, strip, w)
        transform_tiles(4, p, block, panel, <floating*>call.data[1], results, strip, w)
        for point in range(POINTS):
            total = Rows(sums + point * p.sum_point, wide)
            multiply(
                sizeof(floating), total, total if block % p.part else Rows(NULL, 0),
                Scattered(tiles + point * p.tile_point, NULL, 1, NULL, wide),
                Rows(results + point * p.tile_point, wide), min(wide, p.channels - chunk * wide),
                min(p.block, p.tile_rows - block * p.block) * p.tiles[1], min(wide, p.filters - panel * wide),
            )
    restore_filters(p, part, panel, chunk, sums, &epilogue, strip, w)


cdef const char* convolve(Call* call, int64_t begin, int64_t end, int _v, floating* _f, width* w) noexcept nogil:
    cdef const Layout* p = <const Layout*>call.params
    cdef floating** data = <floating**>call.data
    cdef int64_t wide = PANEL // sizeof(floating), panels = (p.filters + wide - 1) // wide
    cdef int64_t chunks = (p.channels + p.chunk - 1) // p.chunk, unit, block, panel, chunk, point
    cdef floating* strip = <floating*>call.scratch
    cdef floating* sums = strip + p.strip
    cdef floating* own = sums + POINTS * p.sum_point
    cdef floating* tiles = own
    cdef floating* filters
    cdef Upcoming upcoming
    cdef Rows total
    cdef Epilogue epilogue
    if (p.channels | p.filters) % (LINE // sizeof(floating)):
        memset(strip, 0, p.strip * sizeof(floating))  # spare lanes must not hold slow denormals
    begin, end = begin * p.grain, end * p.grain
    for unit in range(begin, end):
        if p.job == MATCH:
            match(call, unit, strip, w)
            continue
        if p.job == FILTERS:
            filters = data[1] + unit * POINTS * p.filter_point
            transform_filters(p, unit // chunks, unit % chunks, data[0], filters, strip, w)
            continue
        block, panel = unit if p.job == TILES else unit // panels, unit % panels
        if p.job != WITH_FILTERS:
            tiles = data[p.job == TILES] + block * chunks * POINTS * p.tile_point
        if p.job == TILES or (p.job == WITH_FILTERS and (unit == begin or not panel)):
            for chunk in range(chunks):
                transform_tiles(6, p, block, chunk, data[0], tiles + chunk * POINTS * p.tile_point, strip, w)
        if p.job == TILES:
            continue
        for chunk in range(chunks):
            if p.job == WITH_FEW_TILES:
                multiply_few(p, block, panel, chunk, data[1], tiles + chunk * POINTS * p.tile_point, sums, strip, w)
                continue
            if p.job == WITH_TILES:
                filters = own
                transform_filters(p, panel, chunk, data[1], filters, strip, w)
            else:
                filters = data[1] + (panel * chunks + chunk) * POINTS * p.filter_point
            for point in range(POINTS):
                if p.job == WITH_TILES and 2 * point < wide:  # the next chunk's filters arrive two at each point
                    upcoming = filters_of(p, data[1], panel * wide + 2 * point, 2, chunk + 1)
                else:
                    upcoming = Upcoming(NULL, 0, 0, 0, 0)
                total = Rows(sums + point * p.sum_point, wide)
                multiply_fetching(
                    sizeof(floating), total, total if chunk else Rows(NULL, 0),
                    Scattered(tiles + (chunk * POINTS + point) * p.tile_point, NULL, p.chunk, NULL, 1),
                    Rows(filters + point * p.filter_point, wide),
                    min(p.block, p.tile_rows - block * p.block) * p.tiles[1],
                    min(p.chunk, p.channels - chunk * p.chunk), min(wide, p.filters - panel * wide), upcoming,
                )
        epilogue = epilogue_of(p.stages, call.data + 2, p.filters)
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
