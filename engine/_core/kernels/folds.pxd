# Folding a contiguous run into one value. The order of operations is fixed by LANES, not by the vector width.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


ctypedef fused item:
    float
    double
    uint8_t
    int32_t
    int64_t

ctypedef fused accumulator:
    float
    double
    uint8_t
    int32_t
    int64_t

cdef enum:
    SUM
    SUM_OF_SQUARES
    PRODUCT
    MAXIMUM
    MINIMUM

cdef enum:
    LANES = 32  # independent chains: enough to hide the latency of an addition in the widest vectors


cdef inline bint is_nan(item value) noexcept nogil:
    if item is float or item is double:
        return value != value
    else:
        return False


cdef inline accumulator lift(int fold, accumulator value) noexcept nogil:
    return value * value if fold == SUM_OF_SQUARES else value


cdef inline accumulator combine(int fold, accumulator a, accumulator b) noexcept nogil:
    if fold == MAXIMUM:
        return b if (b > a) | is_nan(b) else a
    if fold == MINIMUM:
        return b if (b < a) | is_nan(b) else a
    if accumulator is int64_t:
        # Unsigned, so that overflow wraps.
        return <int64_t>(<uint64_t>a * <uint64_t>b if fold == PRODUCT else <uint64_t>a + <uint64_t>b)
    else:
        return a * b if fold == PRODUCT else a + b


cdef inline void halve(int fold, accumulator* lanes, int half) noexcept nogil:
    cdef int lane
    for lane in range(half):
        lanes[lane] = combine(fold, lanes[lane], lanes[lane + half])


cdef inline void fold_run(int fold, const item* run, int64_t length, accumulator* result) noexcept nogil:
    """`length` is at least 1."""
    cdef accumulator[LANES] lanes
    cdef accumulator total
    cdef int64_t done = 1, lane
    if length < LANES:
        total = lift(fold, <accumulator>run[0])
    else:
        for lane in range(LANES):
            lanes[lane] = lift(fold, <accumulator>run[lane])
        done = LANES
        while done + LANES <= length:
            for lane in range(LANES):
                lanes[lane] = combine(fold, lanes[lane], lift(fold, <accumulator>run[done + lane]))
            done += LANES
        halve(fold, &lanes[0], 16)
        halve(fold, &lanes[0], 8)
        halve(fold, &lanes[0], 4)
        halve(fold, &lanes[0], 2)
        total = combine(fold, lanes[0], lanes[1])
    while done < length:
        total = combine(fold, total, lift(fold, <accumulator>run[done]))
        done += 1
    result[0] = total
