"""Softmax and its logarithm over contiguous rows."""

from cython cimport floating
from libc.math cimport log
from libc.stdint cimport int64_t

from engine._core.kernel cimport Call, Loop
from engine._core.kernels.dispatch cimport widest
from engine._core.kernels.folds cimport MAXIMUM, SUM, fold_run


cdef enum:
    PLAIN
    LOGARITHM

cdef enum:
    GROUP = 2048  # elements of short rows that share one call of the exponential loop


cdef const char* softmax(Call* call, int64_t begin, int64_t end, int form, floating* _f) noexcept nogil:
    """A unit is a row. Operands: source, results. Parameters: the rows' length, NumPy's exp loop and its data."""
    cdef int64_t length = call.params[0], group = max(1, GROUP // length), rows, row, i
    cdef const floating* source
    cdef floating* results
    cdef floating[GROUP] peaks
    cdef floating peak, factor
    cdef double total
    cdef (char*)[2] operands
    cdef Py_ssize_t[2] strides = [sizeof(floating), sizeof(floating)]
    cdef Py_ssize_t count
    while begin < end:
        rows = min(group, end - begin)
        source, results = <floating*>call.data[0] + begin * length, <floating*>call.data[1] + begin * length
        for row in range(rows):
            fold_run(MAXIMUM, source + row * length, length, &peak)
            peaks[row] = peak
            for i in range(row * length, (row + 1) * length):
                results[i] = source[i] - peak
        operands[0] = operands[1] = <char*>results
        count = rows * length
        (<Loop>call.params[1])(operands, &count, strides, <void*>call.params[2])
        for row in range(rows):
            fold_run(SUM, results + row * length, length, &total)
            if form == LOGARITHM:
                peak, factor = peaks[row], <floating>log(total)
                for i in range(row * length, (row + 1) * length):
                    results[i] = source[i] - peak - factor
            else:
                factor = <floating>total
                for i in range(row * length, (row + 1) * length):
                    results[i] /= factor
        begin += rows
    return NULL


KERNELS = {
    "float32": {"softmax": widest(softmax[float], PLAIN), "log_softmax": widest(softmax[float], LOGARITHM)},
    "float64": {"softmax": widest(softmax[double], PLAIN), "log_softmax": widest(softmax[double], LOGARITHM)},
}
