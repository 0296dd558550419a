"""Loops of special functions, computed in double precision. The loop's last argument is the function."""

from cython cimport floating
from libc.math cimport INFINITY, M_PI, NAN, copysign, erf, erfc, exp, fabs, floor, log, rint, sin, sqrt, tan, tgamma

from engine._core.kernels.elementwise cimport Sizes


cdef extern from "<math.h>" nogil:
    double lgamma_r(double, int*)  # lgamma writes to a global


ctypedef double (*Function)(double) noexcept nogil


cdef void function_loop(floating** data, Sizes count, Sizes strides, Function function) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count[0]):
        data[1][i] = <floating>function(data[0][i if strides[0] else 0])


cdef double error_function(double x) noexcept nogil:
    return erf(x)


cdef double gamma(double x) noexcept nogil:
    return tgamma(x)


cdef double gammaln(double x) noexcept nogil:
    cdef int sign
    return lgamma_r(x, &sign)


cdef double erfinv(double y) noexcept nogil:
    cdef double size = fabs(y), x, w, t, step
    cdef int _
    if not size < 1:
        return copysign(INFINITY, y) if size == 1 else NAN
    # Winitzki's closed form is good to 0.2%, and each of Halley's steps triples the digits.
    w = log((1 - size) * (1 + size))
    t = 2 / (M_PI * 0.147) + w / 2
    x = size * sqrt(M_PI) / 2 if size < 0.01 else sqrt(sqrt(t * t - w / 0.147) - t)
    for _ in range(3):
        step = (erf(x) - size if size < 0.5 else (1 - size) - erfc(x)) * sqrt(M_PI) / 2 * exp(x * x)
        x -= step / (1 + x * step)
    return copysign(x, y)


cdef double digamma(double x) noexcept nogil:
    """Reflects x to be positive, steps it up to 16, and sums the asymptotic series. So does `trigamma`.

    The distance to the nearest pole is exact, whereas that to the one below would round to 1 for a tiny negative x.
    """
    cdef double total = 0, r
    if x <= 0:
        if x == floor(x):
            return copysign(INFINITY, -x) if x == 0 else NAN
        total, x = -M_PI / tan(M_PI * (x - rint(x))), 1 - x
    while x < 16:
        total -= 1 / x
        x += 1
    r = 1 / (x * x)
    return total + log(x) - 0.5 / x - r * (1. / 12 - r * (1. / 120 - r * (1. / 252 - r * (1. / 240 - r / 132))))


cdef double trigamma(double x) noexcept nogil:
    cdef double total = 0, r
    if x <= 0:
        r = M_PI / sin(M_PI * (x - rint(x)))
        return r * r - trigamma(1 - x)
    while x < 16:
        total += 1 / (x * x)
        x += 1
    r = 1 / (x * x)
    return total + (1 + 0.5 / x + r * (1. / 6 - r * (1. / 30 - r * (1. / 42 - r * (1. / 30 - r * 5 / 66))))) / x


cdef dict loops_of(floating* tag):
    cdef size_t loop = <size_t>function_loop[floating]
    return {
        "erf": (loop, <size_t>error_function),
        "erfinv": (loop, <size_t>erfinv),
        "gamma": (loop, <size_t>gamma),
        "gammaln": (loop, <size_t>gammaln),
        "digamma": (loop, <size_t>digamma),
        "trigamma": (loop, <size_t>trigamma),
    }


LOOPS = {"float32": loops_of(<float*>NULL), "float64": loops_of(<double*>NULL)}
