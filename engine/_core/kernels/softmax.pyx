"""Softmax, its logarithm and their gradients, over contiguous rows."""

from cython cimport floating
from libc.math cimport log
from libc.stdint cimport int64_t

from engine._core.kernel cimport Call, Loop
from engine._core.kernels.dispatch cimport widest
from engine._core.kernels.exponential cimport UNDERFLOW, exponential_less
from engine._core.kernels.folds cimport LANES, MAXIMUM, SUM, fold_run
from engine._core.kernels.vectors cimport LINE, prefetch


cdef enum:
    PLAIN
    LOGARITHM

cdef enum:
    GROUP = 2048  # elements of short rows that share one call of the exponential loop
    STRETCH = 128  # elements between requests for memory


cdef inline void exponentiate(const Call* call, floating* target, floating* source, Py_ssize_t count) noexcept nogil:
    cdef (char*)[2] operands = [<char*>source, <char*>target]
    cdef Py_ssize_t[2] strides = [sizeof(floating), sizeof(floating)]
    (<Loop>call.params[1])(operands, &count, strides, <void*>call.params[2])


cdef inline void exponentiate_below(
    floating* target, const floating* row, floating peak, int64_t length, bint fetches
) noexcept nogil:
    """Of a long float32 row, in a pass whose arithmetic hides the wait for the target and for the next row."""
    cdef int64_t start = 0, i
    while start < length:
        if fetches:
            for i in range(<int64_t>(STRETCH * sizeof(floating) // LINE)):
                prefetch(<const char*>(row + length + start) + i * LINE, 0, 2)
        for i in range(start, min(start + STRETCH, length)):
            target[i] = exponential_less(row[i] - peak, 0, UNDERFLOW)
        start += STRETCH


cdef inline double total_of(const floating* row, const floating* factors, int64_t length) noexcept nogil:
    """The sum of a row, times `factors` if there are any. Lanes are added up in float64 before rounding builds up."""
    cdef floating[LANES] sums
    cdef floating part
    cdef double total = 0
    cdef int64_t done = 0, end, lane
    while done + LANES <= length:
        end = min(done + GROUP, length)
        for lane in range(LANES):
            sums[lane] = 0
        while done + LANES <= end:
            for lane in range(LANES):
                sums[lane] += row[done + lane] * factors[done + lane] if factors else row[done + lane]
            done += LANES
        fold_run(SUM, &sums[0], LANES, &part)
        total += part
    while done < length:
        total += row[done] * factors[done] if factors else row[done]
        done += 1
    return total


cdef const char* softmax(Call* call, int64_t begin, int64_t end, int form, floating* _f) noexcept nogil:
    """A unit is a row. Operands: source, results. Parameters: the rows' length, an exponential loop and its data."""
    cdef int64_t length = call.params[0], group = max(1, GROUP // length), rows, row, i
    cdef const floating* source
    cdef floating* results
    cdef floating[GROUP] peaks
    cdef floating peak, factor
    cdef double total
    cdef bint at_once = sizeof(floating) == sizeof(float) and group == 1
    while begin < end:
        rows = min(group, end - begin)
        source, results = <floating*>call.data[0] + begin * length, <floating*>call.data[1] + begin * length
        for row in range(rows):
            fold_run(MAXIMUM, source + row * length, length, &peak)
            peaks[row] = peak
            if at_once:
                exponentiate_below(results, source, peak, length, begin + 1 < end)
                continue
            for i in range(row * length, (row + 1) * length):
                results[i] = source[i] - peak
        if not at_once:
            exponentiate(call, results, results, rows * length)
        for row in range(rows):
            total = total_of(results + row * length, <floating*>NULL, length)
            if form == LOGARITHM:
                peak, factor = peaks[row], <floating>log(total)
                for i in range(row * length, (row + 1) * length):
                    results[i] = source[i] - peak - factor
            else:
                factor = <floating>(1 / total)
                for i in range(row * length, (row + 1) * length):
                    results[i] *= factor
        begin += rows
    return NULL


cdef const char* gradient(Call* call, int64_t begin, int64_t end, int form, floating* _f) noexcept nogil:
    """With the same units and parameters. Operands: the results' gradient, the results, the source's gradient."""
    cdef int64_t length = call.params[0], group = max(1, GROUP // length), start, rows, _row, i
    cdef floating* dy = <floating*>call.data[0]
    cdef floating* y = <floating*>call.data[1]
    cdef floating* dx = <floating*>call.data[2]
    cdef floating total
    while begin < end:
        rows, start = min(group, end - begin), begin * length
        if form == LOGARITHM:
            exponentiate(call, dx + start, y + start, rows * length)
        for _row in range(rows):
            total = <floating>total_of(dy + start, y + start if form == PLAIN else <floating*>NULL, length)
            for i in range(start, start + length):
                dx[i] = y[i] * (dy[i] - total) if form == PLAIN else dy[i] - dx[i] * total
            start += length
        begin += rows
    return NULL


KERNELS = {
    "float32": {"softmax": widest(softmax[float], PLAIN), "log_softmax": widest(softmax[float], LOGARITHM)},
    "float64": {"softmax": widest(softmax[double], PLAIN), "log_softmax": widest(softmax[double], LOGARITHM)},
}
GRADIENTS = {
    "float32": {"softmax": widest(gradient[float], PLAIN), "log_softmax": widest(gradient[float], LOGARITHM)},
    "float64": {"softmax": widest(gradient[double], PLAIN), "log_softmax": widest(gradient[double], LOGARITHM)},
}
