"""The sums behind a normalization and its gradient, in one pass."""

from cython cimport floating
from libc.stdint cimport int64_t

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport widest
from engine._core.kernels.folds cimport LANES, SUM, fold_run


cdef const char* centred_sums(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """For each channel of two (outer, channels, inner) arrays, the float64 sums of `a - p` and `(a - p) * (b - q)`.

    A unit is a channel. Operands: a, b, p, q, and the two results. Parameters: the three lengths.
    """
    cdef int64_t outer = call.params[0], channels = call.params[1], inner = call.params[2], channel, row, i, lane
    cdef floating** data = <floating**>call.data
    cdef const floating* a
    cdef const floating* b
    cdef double[LANES] sums
    cdef double[LANES] products
    cdef double p, q, rest, rest_product
    for channel in range(begin, end):
        p, q, rest, rest_product = data[2][channel], data[3][channel], 0, 0
        for lane in range(LANES):
            sums[lane] = products[lane] = 0
        for row in range(outer):
            a, b = data[0] + (row * channels + channel) * inner, data[1] + (row * channels + channel) * inner
            for i in range(inner // LANES):
                for lane in range(LANES):
                    sums[lane] += a[i * LANES + lane] - p
                    products[lane] += (a[i * LANES + lane] - p) * (b[i * LANES + lane] - q)
            for i in range(inner - inner % LANES, inner):
                rest += a[i] - p
                rest_product += (a[i] - p) * (b[i] - q)
        fold_run(SUM, &sums[0], LANES, &p)
        fold_run(SUM, &products[0], LANES, &q)
        (<double*>data[4])[channel], (<double*>data[5])[channel] = p + rest, q + rest_product
    return NULL


KERNELS = {"float32": widest(centred_sums[float], 0), "float64": widest(centred_sums[double], 0)}
