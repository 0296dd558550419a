# Folding a contiguous run into one value. The order of operations is fixed by LANES, not by the vector width.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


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

ctypedef fused float_bits:
    uint32_t
    uint64_t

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


cdef inline void float_extreme(int fold, const float_bits* run, int64_t length, void* result) noexcept nogil:
    """Compares floats as integers, which a compiler may reorder and need not branch on."""
    cdef float_bits sign = <float_bits>1 << (8 * sizeof(float_bits) - 1)
    cdef float_bits infinity = sign - (<float_bits>1 << (23 if float_bits is uint32_t else 52))
    # As unsigned words, positive floats come before negative ones, and each kind grows in magnitude up to its NaNs.
    cdef float_bits word, first = ~(<float_bits>0), last = 0, last_flipped = 0
    cdef int64_t i
    for i in range(length):
        memcpy(&word, run + i, sizeof(word))
        first, last, last_flipped = min(first, word), max(last, word), max(last_flipped, word ^ sign)
    cdef float_bits wanted = last_flipped ^ sign if fold == MAXIMUM else last
    cdef float_bits opposite = last if fold == MAXIMUM else last_flipped ^ sign
    word = wanted if (last_flipped if fold == MAXIMUM else last) & sign else first
    word = opposite if opposite & ~sign > infinity else word
    memcpy(result, &word, sizeof(word))


cdef inline void fold_run(int fold, const item* run, int64_t length, accumulator* result) noexcept nogil:
    """`length` is at least 1."""
    cdef accumulator[LANES] lanes
    cdef accumulator total
    cdef int64_t done = 1, lane
    if fold == MAXIMUM or fold == MINIMUM:
        if item is float:
            float_extreme(fold, <const uint32_t*>run, length, result)
            return
        elif item is double:
            float_extreme(fold, <const uint64_t*>run, length, result)
            return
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
