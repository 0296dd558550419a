# The transforms of Winograd's F(4x4, 3x3) along one axis, on vectors. See Lavin and Gray, "Fast Algorithms for
# Convolutional Neural Networks" (2016). The points are 0, A, -A, B, -B and infinity, where A and B round several times
# better than 1 and 2.

from cython cimport floating

from engine._core.kernels.vectors cimport Vector, width


cdef extern from *:
    """
    constexpr double A = 0.625, B = 1.5;
    constexpr double FOR_0 = 1 / (A * A * B * B), FOR_A = 0.5 / (A * A * (A * A - B * B));
    constexpr double FOR_B = -FOR_A * A * A / (B * B);
    """
    const double A, B
    const double FOR_0, FOR_A, FOR_B  # one over the product of a point's distances from the other finite ones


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
