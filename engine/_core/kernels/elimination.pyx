"""Solving small linear systems, for which a call of LAPACK costs more than the arithmetic. A unit is a system.

Its equations are copied into scratch rows of whole vectors, with the right-hand sides first. Gaussian elimination with
partial pivoting makes a general matrix upper triangular, and substitution does the rest.
"""

from cython cimport floating
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memset

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport widest
from engine._core.kernels.vectors cimport Bytes16, Bytes32, Vector, fastest, load, store, width


cdef extern from *:
    """
    #define ENGINE_DIVIDE(y, number) (*(y) /= (number))
    """
    void divide "ENGINE_DIVIDE"(...) noexcept nogil  # divide(&vector, number)

cdef enum:
    UPPER
    GENERAL

cdef enum:
    STRIP = 4  # vectors whose sums hide each other's latency

cdef struct Strides:  # in elements
    int64_t matrix, row, column

cdef struct Layout:
    int64_t n, sides
    int64_t start, length  # of the coefficients in a scratch row, and of that row
    Strides a, b, x


cdef inline void copy(floating* y, int64_t y_step, const floating* x, int64_t x_step, int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        y[i * y_step] = x[i * x_step]


cdef inline void eliminate(floating* rows, Layout n, width* w) noexcept nogil:
    """Leaves anything below the diagonal. A singular matrix gets a zero on it."""
    cdef int64_t lanes = sizeof(width) // sizeof(floating), step, best, i, j
    cdef floating* column
    cdef floating* top
    cdef floating* row
    cdef floating factor, epsilon = FLT_EPSILON if floating is float else DBL_EPSILON
    cdef Vector[floating, width] moved
    for step in range(n.n):
        column, top, best = rows + n.start + step, rows + step * n.length, step
        for i in range(step + 1, n.n):
            best = i if fabs(column[i * n.length]) > fabs(column[best * n.length]) else best
        row = rows + best * n.length
        for j in range(n.length // lanes if best != step else 0):
            moved = load(row + j * lanes, w)
            store(row + j * lanes, load(top + j * lanes, w), w)
            store(top + j * lanes, moved, w)
        if top[n.start + step] == 0:
            return
        for i in range(step + 1, n.n):
            row, factor = rows + i * n.length, column[i * n.length] / top[n.start + step]
            for j in range(n.length // lanes):
                store(row + j * lanes, load(row + j * lanes, w) - load(top + j * lanes, w) * factor, w)
            # What is left in the last bit of a product is its rounding error, and must not become the next pivot.
            if fabs(row[n.start + step + 1]) < epsilon * fabs(top[n.start + step + 1] * factor):
                row[n.start + step + 1] = 0


cdef inline void substitute(
    floating* rows, const floating* a, Strides strides, Layout n, int vectors, width* w
) noexcept nogil:
    """For a constant number of vectors at the start of each row."""
    cdef int64_t lanes = sizeof(width) // sizeof(floating), i, j, k
    cdef Vector[floating, width] left[STRIP]
    cdef floating factor
    for i in range(n.n - 1, -1, -1):
        for j in range(vectors):
            left[j] = load(rows + i * n.length + j * lanes, w)
        for k in range(n.n - 1, i, -1):  # the newest row comes last, so the others need not wait for it
            factor = a[i * strides.row + k * strides.column]
            for j in range(vectors):
                left[j] = left[j] - load(rows + k * n.length + j * lanes, w) * factor
        factor = a[i * (strides.row + strides.column)]
        for j in range(vectors):
            divide(&left[j], factor)
            store(rows + i * n.length + j * lanes, left[j], w)


cdef const char* solve(Call* call, int64_t begin, int64_t end, int form, floating* _f, width* w) noexcept nogil:
    """Operands: the matrices `a`, the right-hand sides `b`, and the solutions `x`."""
    cdef Layout n = (<const Layout*>call.params)[0]
    cdef floating* rows = <floating*>call.scratch
    cdef const floating* a
    cdef Strides strides = n.a if form == UPPER else Strides(0, n.length, 1)
    cdef int64_t lanes = sizeof(width) // sizeof(floating), strips = n.start // (STRIP * lanes), unit, i
    for unit in range(begin, end):
        a = <floating*>call.data[0] + unit * n.a.matrix
        memset(rows, 0, n.n * n.length * sizeof(floating))  # the padding must hold no slow subnormals
        for i in range(n.n):
            copy(rows + i * n.length, 1, <floating*>call.data[1] + unit * n.b.matrix + i * n.b.row, n.b.column, n.sides)
        if form == GENERAL:
            for i in range(n.n):
                copy(rows + i * n.length + n.start, 1, a + i * n.a.row, n.a.column, n.n)
            eliminate(rows, n, w)
            a = rows + n.start
        for i in range(n.n):
            if a[i * (strides.row + strides.column)] == 0:
                call.detail = unit
                return "matrix {} is singular"
        for i in range(strips):
            substitute(rows + i * STRIP * lanes, a, strides, n, STRIP, w)
        for i in range(strips * STRIP, n.start // lanes):
            substitute(rows + i * lanes, a, strides, n, 1, w)
        for i in range(n.n):
            copy(<floating*>call.data[2] + unit * n.x.matrix + i * n.x.row, n.x.column, rows + i * n.length, 1, n.sides)
    return NULL


cdef dict forms(floating* _f):
    """The widest vectors would be mostly padding.

    Elimination rounds each product. A fused one would keep the factor's rounding error where a singular matrix of whole
    numbers should get a zero.
    """
    return {
        "upper": fastest(solve[floating, Bytes16], solve[floating, Bytes32], solve[floating, Bytes32], UPPER),
        "general": widest(solve[floating, Bytes32], GENERAL),
    }


VECTOR_BYTES = sizeof(Bytes32)
SOLVE = {"float32": forms(<float*>NULL), "float64": forms(<double*>NULL)}
