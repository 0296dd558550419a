"""Loops of special functions, computed in double precision.

The commoner ones sum Chebyshev series, on whole vectors. Each table holds the leading coefficients of the function that
its comment gives, for u from -1 to 1, from the interpolant at 72 nodes in 50-digit arithmetic. All of a table reaches
1e-17, and the part that float32 takes 1e-9.
"""

from cython cimport floating
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, M_PI, M_SQRT2, NAN, copysign, fabs, floor, log, rint, sin, sqrt, tan, tgamma
from libc.stdint cimport int64_t

from engine._core.kernels.dispatch cimport widest
from engine._core.kernels.elementwise cimport Operands, Sizes, dispatching_loop
from engine._core.kernels.logarithm cimport logarithm


cdef extern from "<math.h>" nogil:
    double lgamma_r(double, int*)  # lgamma writes to a global


ctypedef double (*Function)(double) noexcept nogil

cdef enum:
    ERROR
    INVERSE_ERROR
    LOG_GAMMA

cdef enum:
    LANES = 64  # elements that go through a series together, since each term waits for the one before
    STIRLING = 8  # his series serves from here on

# erf(x) / x - 1 up to the root of 2, with u = x^2 - 1.
cdef double[15] ERF = [
    -0.1281228617428078, -0.2234438377423227, 0.02947606655535026, -0.003255204607442926, 0.0003013536025304054,
    -2.3823487772791e-05, 1.6377417187341e-06, -9.9424878134e-08, 5.3989081426e-09, -2.650233781e-10, 1.18654537e-11,
    -4.881642e-13, 1.85744e-14, -6.573e-16, 2.17e-17,
]
# erfc(x) from there to 6, with u = 0.4 (x - 3.875).
cdef double[38] ERFC = [
    0.006960470341137896, -0.01319322677131698, 0.011218913992096357, -0.008531687919072044, 0.0057659148768331335,
    -0.003425201975964555, 0.0017539126786848087, -0.0007448998084909236, 0.0002385678883068901, -3.78703510771283e-05,
    -1.54036163555581e-05, 1.6306265390498e-05, -7.5996982542607e-06, 1.9496068424985e-06, 4.08931469073e-08,
    -3.045784644518e-07, 1.518201612312e-07, -3.4158043777e-08, -3.5560219135e-09, 5.9414706413e-09, -2.1830565036e-09,
    2.235516993e-10, 1.587136565e-10, -8.75063793e-11, 1.62735927e-11, 3.1524888e-12, -2.7786011e-12, 6.490705e-13,
    4.93998e-14, -7.67095e-14, 1.97038e-14, 7.613e-16, -1.9291e-15, 4.948e-16, 1.9e-17, -4.49e-17, 1.05e-17, 7e-19,
]
# erfinv(y) / (y t), where t = sqrt(4 - log(1 - y^2)), with u = (64 / t - 21) / 11.
cdef double[41] ERFINV = [
    0.6917426444371224, -0.254825100342545, -0.007900961977492228, 0.013277662130820697, 0.0021939354496526217,
    -0.001077395532837783, -0.0004833665926800347, 0.0001225831377932581, 9.33477067074128e-05, -1.78032117958312e-05,
    -1.75858495643028e-05, 3.4189626900289e-06, 3.1720749575901e-06, -7.763875870408e-07, -5.24257267303e-07,
    1.772174291465e-07, 7.41378602147e-08, -3.63810298449e-08, -7.9642781525e-09, 6.251680337e-09, 4.727923968e-10,
    -8.386521832e-10, 5.1765951e-12, 8.0969401e-11, 5.5815626e-12, -6.6430484e-12, -4.7001478e-12, 1.5691225e-12,
    1.2636665e-12, -5.698246e-13, -1.682481e-13, 1.365244e-13, 3.4408e-15, -2.05319e-14, 2.6625e-15, 1.8751e-15,
    -3.411e-16, -1.381e-16, -2.52e-17, 3.43e-17, 1.02e-17,
]
# gammaln(x) / ((x - 1) (x - 2)), with u = x - 1.75.
cdef double[32] GAMMALN = [
    0.4765439350046888, -0.13718104605005443, 0.027952203944246856, -0.006560136509739029, 0.0016581695771470922,
    -0.0004381830584422672, 0.0001192102489512789, -3.30969559625772e-05, 9.3269392594295e-06, -2.6585769732214e-06,
    7.646928687764e-07, -2.215761985326e-07, 6.45985967469e-08, -1.89314252577e-08, 5.5730196231e-09, -1.6470095801e-09,
    4.884256428e-10, -1.452885917e-10, 4.33367632e-11, -1.29585325e-11, 3.8835513e-12, -1.1662439e-12, 3.508822e-13,
    -1.057496e-13, 3.19215e-14, -9.6499e-15, 2.9211e-15, -8.854e-16, 2.687e-16, -8.16e-17, 2.48e-17, -7.6e-18,
]


cdef inline void chebyshev(const double* table, int terms, double* u) noexcept nogil:
    """Replaces each `u` with the series' sum, by Clenshaw's recurrence."""
    cdef double[LANES] last, before
    cdef int term, i
    for i in range(LANES):
        last[i] = before[i] = 0
    for term in range(terms - 1, 0, -1):
        for i in range(LANES):
            last[i], before[i] = (u[i] + u[i]) * last[i] + (table[term] - before[i]), last[i]
    for i in range(LANES):
        u[i] = table[0] + (u[i] * last[i] - before[i])


cdef inline void erf(double* x, bint single) noexcept nogil:
    cdef double[LANES] near, far
    cdef int i
    for i in range(LANES):
        near[i], far[i] = x[i] * x[i] - 1, (fabs(x[i]) - 3.875) * 0.4
    chebyshev(ERF, 9 if single else 15, near)
    chebyshev(ERFC, 22 if single else 38, far)
    for i in range(LANES):
        far[i] = copysign(1 if fabs(x[i]) > 6 else 1 - far[i], x[i])
        x[i] = x[i] + x[i] * near[i] if fabs(x[i]) < M_SQRT2 else far[i]


cdef inline void erfinv(double* y, bint single) noexcept nogil:
    cdef double[LANES] t, u
    cdef int i
    for i in range(LANES):
        t[i] = sqrt(4 - logarithm((1 - y[i]) * (1 + y[i])))
        u[i] = (64 / t[i] - 21) * (1. / 11)
    chebyshev(ERFINV, 21 if single else 41, u)
    for i in range(LANES):
        y[i] *= t[i] * u[i] if fabs(y[i]) < 1 else INFINITY if fabs(y[i]) == 1 else NAN


cdef inline void gammaln(double* x, bint single) noexcept nogil:
    """Takes whole steps to 1 + z or 2 + z, or else sums Stirling's series.

    A negative float32 is reflected, since it can spare the digits that cancel. The C library gets whatever else is not
    a normal positive number.
    """
    cdef double[LANES] z, u, y
    cdef double rounder = 1.5 * 2.0 ** 52, size, whole, steps, logged, r, series
    cdef int i, step, sign, unusual = 0
    for i in range(LANES):
        whole = (fabs(x[i]) - 0.25 + rounder) - rounder
        z[i] = fabs(x[i]) - whole
        u[i] = z[i] - 0.75 if whole < 2 else z[i] + 0.25
    chebyshev(GAMMALN, 32, u)
    for i in range(LANES):
        size = fabs(x[i])
        whole = size - z[i]
        steps = size if whole == 0 else 1
        for step in range(2, STIRLING):
            steps *= z[i] + step if step < whole else 1
        logged, r = logarithm(steps if size < STIRLING else size), 1 / size
        series = 1. / 1188 - r * r * (691. / 360360 - r * r * (1. / 156 - r * r * (3617. / 122400)))
        series = 1. / 12 - r * r * (1. / 360 - r * r * (1. / 1260 - r * r * (1. / 1680 - r * r * series)))
        series = (size - 0.5) * (logged - 1) + ((log(2 * M_PI) - 1) / 2 + r * series)
        u[i] *= z[i] * (z[i] - 1 if whole < 2 else z[i] + 1)
        y[i] = u[i] + (0 - logged if whole < 2 else logged) if size < STIRLING else series
        unusual |= not (x[i] >= DBL_MIN) & (x[i] < INFINITY)
    for i in range(LANES if unusual else 0):
        if single and -2.0 ** 23 < x[i] < 0:
            y[i] = log(M_PI / fabs(x[i] * sin(M_PI * z[i]))) - y[i]
        elif not DBL_MIN <= x[i] < INFINITY:
            y[i] = lgamma_r(x[i], &sign)
    for i in range(LANES):
        x[i] = y[i]


cdef const char* by_series(Operands* p, int64_t _begin, int64_t count, int function, floating* _f) noexcept nogil:
    cdef floating* x = <floating*>p.data[0]
    cdef floating* y = <floating*>p.data[1]
    cdef int64_t distinct = count if p.strides[0] else min(count, 1), block, first, filled, i
    cdef double[LANES] lanes
    for block in range((distinct + LANES - 1) // LANES):
        first = block * LANES
        filled = min(distinct - first, <int64_t>LANES)
        for i in range(filled):
            lanes[i] = x[first + i]
        for i in range(filled, LANES):
            lanes[i] = 0.5
        if function == ERROR:
            erf(lanes, floating is float)
        elif function == INVERSE_ERROR:
            erfinv(lanes, floating is float)
        else:
            gammaln(lanes, floating is float)
        for i in range(filled):
            y[first + i] = <floating>lanes[i]
    for i in range(distinct, count):
        y[i] = y[0]
    return NULL


cdef void function_loop(floating** data, Sizes count, Sizes strides, Function function) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count[0]):
        data[1][i] = <floating>function(data[0][i if strides[0] else 0])


cdef double gamma(double x) noexcept nogil:
    return tgamma(x)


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
        "erf": (<size_t>dispatching_loop, widest(by_series[floating], ERROR)),
        "erfinv": (<size_t>dispatching_loop, widest(by_series[floating], INVERSE_ERROR)),
        "gamma": (loop, <size_t>gamma),
        "gammaln": (<size_t>dispatching_loop, widest(by_series[floating], LOG_GAMMA)),
        "digamma": (loop, <size_t>digamma),
        "trigamma": (loop, <size_t>trigamma),
    }


LOOPS = {"float32": loops_of(<float*>NULL), "float64": loops_of(<double*>NULL)}
