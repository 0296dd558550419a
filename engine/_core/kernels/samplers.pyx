"""Random numbers from Threefry-2x64-20, a counter-based generator (Salmon and others, "Parallel random numbers: as
easy as 1, 2, 3", 2011). It needs only additions, rotations and exclusive ors, which every vector unit has.

A unit is UNIT consecutive results, drawn in order from a sequence of their own: the generator's key is (the call's
key, the step's stream) and its counter is (position, unit). The first operand is the int64 key and the last the
results. Parameters begin (size, stream).
"""

from cython cimport floating
from libc.math cimport M_PI_4, exp, fabs, floor, log, sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable, widest
from engine._core.kernels.logarithm cimport as_double, as_word, logarithm


cdef extern from "<math.h>" nogil:
    double lgamma_r(double x, int* sign)  # lgamma itself writes a global

cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"

cdef enum:
    UNIT_SIZE = 1024
    BUFFER = 64
    LANES = 8  # partial sums, whatever the vectors' width

cdef enum:
    BITS
    UNIFORM
    NORMAL
    EXPONENTIAL

UNIT = UNIT_SIZE


cdef struct Pair:
    uint64_t a
    uint64_t b

cdef struct Sequence:
    Pair key
    uint64_t unit
    uint64_t position

# Values made ahead, so that samplers which take them one at a time still get them from vector code.
cdef struct Supply:
    uint64_t[BUFFER] words
    int left


cdef inline Pair mix(Pair x, int rotation) noexcept nogil:
    x.a += x.b
    x.b = (x.b << rotation | x.b >> (64 - rotation)) ^ x.a
    return x


cdef inline Pair four_rounds(Pair x, uint64_t number, uint64_t key_a, uint64_t key_b) noexcept nogil:
    x = mix(mix(mix(mix(x, 16), 42), 12), 31) if number & 1 else mix(mix(mix(mix(x, 16), 32), 24), 21)
    x.a += key_a
    x.b += key_b + number
    return x


cdef inline Pair threefry(Pair key, uint64_t a, uint64_t b) noexcept nogil:
    cdef uint64_t parity = key.a ^ key.b ^ 0x1BD11BDAA9FC1A22ULL
    cdef Pair x
    x.a, x.b = a + key.a, b + key.b
    x = four_rounds(x, 1, key.b, parity)
    x = four_rounds(x, 2, parity, key.a)
    x = four_rounds(x, 3, key.a, key.b)
    x = four_rounds(x, 4, key.b, parity)
    return four_rounds(x, 5, parity, key.a)


cdef inline double fraction(uint64_t word) noexcept nogil:
    """The top 52 bits, in [0, 1)."""
    return as_double(word >> 12 | as_word(1.0)) - 1.0


cdef inline double exponential(uint64_t word) noexcept nogil:
    return -logarithm(fraction(word) + 2.0 ** -53)


cdef inline Pair normals(Pair x) noexcept nogil:
    """Box and Muller's transform. The angle lies in the first octant, and three spare bits choose a reflection."""
    cdef double radius = sqrt(2 * exponential(x.a)), angle = fraction(x.b) * M_PI_4, series = 1
    cdef int term
    for term in range(7):
        series = 1 - series * (angle * angle * (1.0 / ((14 - 2 * term) * (15 - 2 * term))))
    cdef double sine = series * angle
    cdef uint64_t minor = as_word(radius * sine), major = as_word(radius * sqrt(1 - sine * sine))
    cdef uint64_t swap = (minor ^ major) & (0 - (x.b & 1))
    x.a = minor ^ swap ^ (x.b >> 1 << 63)
    x.b = major ^ swap ^ (x.b >> 2 << 63)
    return x


cdef inline void generate(Sequence* sequence, int law, uint64_t* words, int64_t pairs) noexcept nogil:
    """Fills `words` with raw bits, or with the bits of normal or exponential doubles."""
    cdef Sequence start = sequence[0]
    cdef Pair x
    cdef int64_t i
    for i in range(pairs):
        x = threefry(start.key, start.position + i, start.unit)
        if law == NORMAL:
            x = normals(x)
        elif law == EXPONENTIAL:
            x.a, x.b = as_word(exponential(x.a)), as_word(exponential(x.b))
        words[2 * i], words[2 * i + 1] = x.a, x.b
    sequence.position += pairs


cdef inline Sequence sequence_of(Call* call, int64_t unit) noexcept nogil:
    cdef Sequence sequence
    sequence.key.a, sequence.key.b = (<uint64_t*>call.data[0])[0], call.params[1]
    sequence.unit, sequence.position = unit, 0
    return sequence


cdef inline int64_t unit_end(Call* call, int64_t unit) noexcept nogil:
    return min((unit + 1) * UNIT_SIZE, call.params[0])


cdef inline uint64_t draw(Sequence* sequence, Supply* supply, int law) noexcept nogil:
    if supply.left == 0:
        generate(sequence, law, supply.words, BUFFER // 2)
        supply.left = BUFFER
    supply.left -= 1
    return supply.words[BUFFER - 1 - supply.left]


cdef inline uint64_t below(uint64_t bound, uint64_t word, Sequence* sequence) noexcept nogil:
    """Lemire's multiplication. The few words that would bias it are replaced from the sequence."""
    cdef uint128 product = <uint128>word * bound
    while <uint64_t>product < bound and <uint64_t>product < (0 - bound) % bound:
        product = <uint128>threefry(sequence.key, sequence.position, sequence.unit).a * bound
        sequence.position += 1
    return <uint64_t>(product >> 64)


cdef const char* standard(Call* call, int64_t begin, int64_t end, int law, floating* _f) noexcept nogil:
    """Uniform in [0, 1), standard normal or standard exponential."""
    cdef uint64_t[UNIT_SIZE] words
    cdef Sequence sequence
    cdef floating* results
    cdef int64_t unit, count, i
    cdef uint32_t half
    for unit in range(begin, end):
        sequence, count = sequence_of(call, unit), unit_end(call, unit) - unit * UNIT_SIZE
        results = <floating*>call.data[1] + unit * UNIT_SIZE
        if floating is float and law == UNIFORM:
            # Only the 24 bits that a float holds exactly, so that rounding cannot reach 1.
            generate(&sequence, law, words, (count + 3) // 4)
            for i in range(count):
                memcpy(&half, <char*>words + 4 * i, 4)
                results[i] = <float><int32_t>(half >> 8) * <float>(2.0 ** -24)
        else:
            generate(&sequence, law, words, (count + 1) // 2)
            for i in range(count):
                results[i] = <floating>(fraction(words[i]) if law == UNIFORM else as_double(words[i]))
    return NULL


cdef const char* integers(Call* call, int64_t begin, int64_t end, int _variant) noexcept nogil:
    """Operands: key, int64 low, high, results. A third parameter is the step through low and high, 0 or 1."""
    cdef Sequence sequence
    cdef uint64_t[UNIT_SIZE] words
    cdef const int64_t* lows = <int64_t*>call.data[1]
    cdef const int64_t* highs = <int64_t*>call.data[2]
    cdef uint64_t* results = <uint64_t*>call.data[3]
    cdef int64_t step = call.params[2], unit, first, count, i, low, high
    for unit in range(begin, end):
        sequence, first = sequence_of(call, unit), unit * UNIT_SIZE
        count = unit_end(call, unit) - first
        generate(&sequence, BITS, words, (count + 1) // 2)
        for i in range(first, first + count):
            low, high = lows[i * step], highs[i * step]
            if high <= low:
                call.detail = high
                return "high must be greater than low, got high = {}"
            results[i] = <uint64_t>low + below(<uint64_t>high - <uint64_t>low, words[i - first], &sequence)
    return NULL


cdef const char* permutation(Call* call, int64_t _begin, int64_t _end, int _variant) noexcept nogil:
    """One unit, whatever the size: Fisher and Yates's shuffle of the int64 positions."""
    cdef Sequence sequence = sequence_of(call, 0)
    cdef Supply bits
    cdef int64_t* results = <int64_t*>call.data[1]
    cdef int64_t i, other
    bits.left = 0
    for i in range(call.params[0]):
        other = below(i + 1, draw(&sequence, &bits, BITS), &sequence)
        results[i] = i
        results[i], results[other] = results[other], results[i]
    return NULL


cdef const char* distinct(Call* call, int64_t _begin, int64_t _end, int _variant) noexcept nogil:
    """One unit: int64 positions, of which any that came before is drawn again.

    Further parameters: their bound, and the words in a hash table in scratch, a power of two above the size.
    """
    cdef Sequence sequence = sequence_of(call, 0)
    cdef Supply bits
    cdef int64_t* taken = <int64_t*>call.scratch
    cdef int64_t found = 0, last = call.params[3] - 1, position, slot
    bits.left = 0
    memset(taken, -1, 8 * call.params[3])
    while found < call.params[0]:
        slot = position = below(call.params[2], draw(&sequence, &bits, BITS), &sequence)
        while taken[slot & last] >= 0 and taken[slot & last] != position:
            slot += 1
        if taken[slot & last] < 0:
            taken[slot & last] = (<int64_t*>call.data[1])[found] = position
            found += 1
    return NULL


cdef const char* gamma(Call* call, int64_t begin, int64_t end, int _variant) noexcept nogil:
    """Marsaglia and Tsang's method. Operands: key, float64 shape, results. A third parameter steps through shape."""
    cdef Sequence sequence
    cdef Supply gaussians, exponentials
    cdef int64_t unit, i
    cdef double shape, known = -1, d = 0, c = 0, x, v, slack, result
    cdef bint accepted
    for unit in range(begin, end):
        sequence, gaussians.left, exponentials.left = sequence_of(call, unit), 0, 0
        for i in range(unit * UNIT_SIZE, unit_end(call, unit)):
            shape = (<double*>call.data[1])[i * call.params[2]]
            if not 0 <= shape < 1e300:
                call.detail = i
                return "the shape of a gamma distribution must be finite and not negative, but is not for sample {}"
            if shape != known:
                known, d = shape, shape + (shape < 1) - 1.0 / 3
                c = 1 / sqrt(9 * d)
            accepted = False
            while True:
                slack = as_double(draw(&sequence, &exponentials, EXPONENTIAL))
                if accepted:
                    # A shape below 1 was raised by 1, which this factor undoes.
                    result *= exp(-slack / shape) if shape else 0
                    break
                x = as_double(draw(&sequence, &gaussians, NORMAL))
                v = (1 + c * x) * (1 + c * x) * (1 + c * x)
                result = d * v
                # Their squeeze, u < 1 - 0.0331 x^4, follows from this one because u = exp(-slack) <= 1 / (1 + slack).
                accepted = v > 0 and (
                    (1 + slack) * (1 - 0.0331 * (x * x) * (x * x)) > 1 or -slack < x * x / 2 + d * (1 - v + log(v))
                )
                if accepted and shape >= 1:
                    break
            (<double*>call.data[2])[i] = result
    return NULL


cdef inline double poisson_by_search(double rate, double chance_of_none, double u) noexcept nogil:
    cdef double count = 0, term = chance_of_none
    while u > term > 0:
        u -= term
        count += 1
        term *= rate / count
    # Rounding can leave the terms' sum just short of u.
    return count if term > 0 else -1


cdef inline double poisson_by_rejection(double rate, double u, double v) noexcept nogil:
    """One attempt of Hoermann's transformed rejection, for rates from 10."""
    cdef double b = 0.931 + 2.53 * sqrt(rate), a = 0.02483 * b - 0.059, margin = 0.5 - fabs(u - 0.5)
    cdef double count = floor((2 * a / margin + b) * (u - 0.5) + rate + 0.43)
    cdef int sign
    if margin >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
        return count
    if count < 0 or (margin < 0.013 and v > margin):
        return -1
    v *= (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)
    return count if log(v) <= count * log(rate) - rate - lgamma_r(count + 1, &sign) else -1


cdef const char* poisson(Call* call, int64_t begin, int64_t end, int _variant) noexcept nogil:
    """Operands: key, float64 rate, results. A third parameter is the step through rate."""
    cdef Sequence sequence
    cdef Supply bits
    cdef int64_t unit, i
    cdef double rate, known = 0, chance_of_none = 1, count, u
    for unit in range(begin, end):
        sequence, bits.left = sequence_of(call, unit), 0
        for i in range(unit * UNIT_SIZE, unit_end(call, unit)):
            rate = (<double*>call.data[1])[i * call.params[2]]
            if not 0 <= rate < 2.0 ** 63:
                call.detail = i
                return "the rate of a Poisson distribution must lie in [0, 2**63), but does not for sample {}"
            if rate < 10 and rate != known:
                known, chance_of_none = rate, exp(-rate)
            count = -1
            while count < 0:
                u = fraction(draw(&sequence, &bits, BITS))
                if rate < 10:
                    count = poisson_by_search(rate, chance_of_none, u)
                else:
                    count = poisson_by_rejection(rate, u, fraction(draw(&sequence, &bits, BITS)))
            (<double*>call.data[2])[i] = count
    return NULL


cdef inline double sum_of(const floating* x, int64_t count) noexcept nogil:
    cdef double[LANES] sums
    cdef double total = 0
    cdef int64_t whole = count // LANES, i, lane
    if whole:
        for lane in range(LANES):
            sums[lane] = 0
        for i in range(whole):
            for lane in range(LANES):
                sums[lane] += x[i * LANES + lane]
        for lane in range(LANES):
            total += sums[lane]
    for i in range(whole * LANES, count):
        total += x[i]
    return total


cdef const char* tally(Call* call, int64_t begin, int64_t end, int _variant, floating* _f) noexcept nogil:
    """A unit is a row of weights. Operands: those, and float64 running totals, one for each block of them.

    Parameters: the weights in a row, those in a block, the blocks in a row, and the samples for each row.
    """
    cdef int64_t categories = call.params[0], block = call.params[1], blocks = call.params[2], row, i
    cdef const floating* weights
    cdef double total
    cdef bint valid
    for row in range(begin, end):
        weights, total, valid = <floating*>call.data[0] + row * categories, 0, True
        for i in range(categories):
            valid &= weights[i] >= 0
        for i in range(0 if valid else categories):
            if not weights[i] >= 0:
                call.detail = row * categories + i
                return "probabilities must be at least 0, which element {} is not"
        for i in range(blocks):
            total += weights[i] if block == 1 else sum_of(weights + i * block, min(block, categories - i * block))
            (<double*>call.data[1])[row * blocks + i] = total
        if not 0 < total < 1e308:
            call.detail = row
            return "probabilities must have a positive, finite sum, but those of distribution {} do not"
    return NULL


cdef const char* categorical(Call* call, int64_t begin, int64_t end, int _variant, floating* _f) noexcept nogil:
    """A unit is a sample. Operands: `tally`'s, float64 fractions in [0, 1), int64 results. Parameters: `tally`'s."""
    cdef int64_t categories = call.params[0], block = call.params[1], blocks = call.params[2]
    cdef int64_t i, row, first, span, half, chosen, at
    cdef const floating* weights
    cdef const double* totals
    cdef double target, total
    for i in range(begin, end):
        row = i // call.params[3]
        weights, totals = <floating*>call.data[0] + row * categories, <double*>call.data[1] + row * blocks
        target = (<double*>call.data[2])[i] * totals[blocks - 1]
        first, span = 0, blocks
        while span > 1:
            half = span // 2
            first += half * (totals[first + half - 1] <= target)
            span -= half
        chosen = first * block
        if block > 1:
            # Summed in this order the block may fall short of the target, and then its last positive weight is chosen.
            total = totals[first - 1] if first else 0
            for at in range(chosen, min(chosen + block, categories)):
                chosen = at if weights[at] > 0 else chosen
                total += weights[at]
                if total > target:
                    break
        (<int64_t*>call.data[3])[i] = chosen
    return NULL


cdef const char* require(Call* call, int64_t begin, int64_t end) noexcept nogil:
    """Copies 64-bit values whose flags are set. Operands: flags, values, results. Parameter: a static message."""
    cdef int64_t i
    for i in range(begin, end):
        if not call.data[0][i]:
            call.detail = i
            return <const char*>call.params[0]
        memcpy(call.data[2] + 8 * i, call.data[1] + 8 * i, 8)
    return NULL


cdef dict standard_laws(floating* _f):
    return {
        "uniform": widest(standard[floating], UNIFORM),
        "normal": widest(standard[floating], NORMAL),
        "exponential": widest(standard[floating], EXPONENTIAL),
    }


STANDARD = {"float32": standard_laws(<float*>NULL), "float64": standard_laws(<double*>NULL)}
INTEGERS = widest(integers, 0)
PERMUTATION = widest(permutation, 0)
GAMMA = widest(gamma, 0)
POISSON = widest(poisson, 0)
DISTINCT = widest(distinct, 0)
# The totals, and then the samples.
CATEGORICAL = {
    "float32": (widest(tally[float], 0), portable(categorical[float], 0)),
    "float64": (widest(tally[double], 0), portable(categorical[double], 0)),
}
REQUIRE = <size_t>require
