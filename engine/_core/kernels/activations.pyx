"""Loops of activations. They need the exponential only up to 0, where it cannot overflow and so takes a third of the
work. In float32 they are branchless, so that they use whole vectors.
"""

from cython cimport floating
from libc.math cimport M_PI, M_SQRT1_2, erfc, exp, expm1, fabsf, sqrt
from libc.stdint cimport int64_t

from engine._core.kernels.dispatch cimport widest
from engine._core.kernels.elementwise cimport Operands, dispatching_loop
from engine._core.kernels.exponential cimport UNDERFLOW, exponential_less


cdef enum:
    DECAY  # the exponential itself
    SIGMOID
    SOFTRELU
    ELU  # its second operand is one `alpha` for all elements
    GELU
    GELU_SLOPE

cdef enum:
    NEGLIGIBLE = -80  # products with a smaller exponential could be slow subnormals


cdef inline float log_one_plus(float x) noexcept nogil:
    """From 0 to 1, by the series of the inverse hyperbolic tangent."""
    cdef float s = x / (<float>2 + x)
    cdef float notable = s + <float>1e-9  # so that no power of it is a slow subnormal
    cdef float u = notable * notable, uu = u * u
    cdef float series = <float>(2. / 11) + u * <float>(2. / 13)
    series = <float>(2. / 7) + u * <float>(2. / 9) + uu * series
    series = <float>(2. / 3) + u * <float>(2. / 5) + uu * series
    return s * (<float>2 + u * series)


cdef inline floating gelu(int form, floating x) noexcept nogil:
    cdef floating bell, below, t, series
    if floating is float:
        # Formula 26.2.17 of Abramowitz and Stegun, with the density's constant in its terms. It errs by about 1e-7.
        bell = exponential_less(<float>-0.5 * x * x, 0, NEGLIGIBLE)
        t = <float>1 / (<float>1 + <float>0.2316419 * fabsf(x))
        series = <float>0.7107068705 - <float>0.7265760135 * t + <float>0.5307027145 * (t * t)
        below = t * (<float>0.127414796 - <float>0.142248368 * t + t * t * series) * bell
        below = <float>1 - below if x > 0 else below
    else:
        bell, below = exp(-0.5 * x * x), 0.5 * erfc(-M_SQRT1_2 * x)
    return x * below if form == GELU else below + x * bell * <floating>(M_SQRT1_2 / sqrt(M_PI))


cdef inline floating activated(int form, floating x, floating alpha) noexcept nogil:
    cdef floating small
    if form == GELU or form == GELU_SLOPE:
        return gelu(form, x)
    if floating is double:  # its other activations are composed of NumPy's loops
        return x if x > 0 else alpha * expm1(x)
    else:
        if form == ELU:
            return x if x > 0 else alpha * exponential_less(x, 1, NEGLIGIBLE)
        small = exponential_less(x if form == DECAY else -fabsf(x), 0, UNDERFLOW)
        if form == SIGMOID:
            return (<float>1 if x > 0 else small) / (<float>1 + small)
        return (x if x > 0 else <float>0) + log_one_plus(small) if form == SOFTRELU else small


cdef const char* activate(Operands* p, int64_t _begin, int64_t count, int form, floating* _f) noexcept nogil:
    cdef floating* x = <floating*>p.data[0]
    cdef floating* y = <floating*>p.data[2 if form == ELU else 1]
    cdef floating alpha = (<floating*>p.data[1])[0] if form == ELU else 0
    cdef int64_t distinct = count if p.strides[0] else min(count, 1), i
    for i in range(distinct):
        y[i] = activated(form, x[i], alpha)
    for i in range(distinct, count):
        y[i] = y[0]
    return NULL


cdef dict loops_of(floating* _f):
    return {
        "elu": (<size_t>dispatching_loop, widest(activate[floating], ELU)),
        "gelu": (<size_t>dispatching_loop, widest(activate[floating], GELU)),
        "gelu_slope": (<size_t>dispatching_loop, widest(activate[floating], GELU_SLOPE)),
    }


LOOPS = {
    "float32": loops_of(<float*>NULL) | {
        "decay": (<size_t>dispatching_loop, widest(activate[float], DECAY)),
        "sigmoid": (<size_t>dispatching_loop, widest(activate[float], SIGMOID)),
        "softrelu": (<size_t>dispatching_loop, widest(activate[float], SOFTRELU)),
    },
    "float64": loops_of(<double*>NULL),
}
