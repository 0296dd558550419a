"""Connectionist temporal classification (Graves et al., 2006): a sum over all alignments of a label to the steps.

A path runs through the label's symbols with a blank before, between and after them. Probabilities are logarithms.
"""

from cython cimport floating
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int64_t

from engine._core.kernel cimport Call
from engine._core.kernels.dispatch cimport portable


cdef struct Sequences:
    int64_t steps
    int64_t examples
    int64_t classes
    int64_t longest  # label
    int64_t blank
    int64_t padding  # the symbol that ends a label early
    int64_t is_padded
    int64_t wants_gradient


cdef inline double arriving(double* paths, int64_t* symbols, int64_t at, int64_t room, int way) noexcept nogil:
    """The paths that stay at a place, or move there from behind it in this direction, where `room` places lie."""
    cdef double stay = paths[at], move = paths[at - way] if room > 0 else -INFINITY
    cdef double skip = paths[at - 2 * way] if room > 1 and symbols[at] != symbols[at - 2 * way] else -INFINITY
    cdef double peak = max(stay, move, skip)
    if peak == -INFINITY:
        return stay + move + skip  # which keeps a NaN
    return peak + log(exp(stay - peak) + exp(move - peak) + exp(skip - peak))


cdef const char* align(Call* call, int64_t begin, int64_t end, int _v, floating* _f) noexcept nogil:
    """A unit is an example. Operands: (steps, examples, classes) log probabilities, then in int64 the labels, the
    numbers of steps and the labels' lengths, then the losses, and zeros for their gradient by the unnormalised scores.
    """
    cdef const Sequences* p = <const Sequences*>call.params
    cdef int64_t example, steps, length, places, t, s, row = p.examples * p.classes
    cdef const int64_t* label
    cdef const floating* scores
    cdef floating* gradient
    cdef int64_t* symbols = <int64_t*>call.scratch
    cdef double* onward = <double*>call.scratch + 2 * p.longest + 1
    cdef double* paths = onward + 2 * p.longest + 1  # for each step, from before the first
    cdef double total
    for example in range(begin, end):
        scores, label = <floating*>call.data[0] + example * p.classes, <int64_t*>call.data[1] + example * p.longest
        steps, length = (<int64_t*>call.data[2])[example], (<int64_t*>call.data[3])[example]
        if not 0 <= steps <= p.steps:
            call.detail = steps
            return b"data_lengths holds {}, which is negative or more than the number of steps"
        if not 0 <= length <= p.longest:
            call.detail = length
            return b"label_lengths holds {}, which is negative or more than the labels' width"
        symbols[0], places = p.blank, 1
        for s in range(length):
            if p.is_padded and label[s] == p.padding:
                break
            if not 0 <= label[s] < p.classes:
                call.detail = label[s]
                return b"a label holds {}, which is not one of the classes"
            symbols[places], symbols[places + 1], places = label[s], p.blank, places + 2

        for s in range(places):
            paths[s] = -INFINITY if s else 0
            onward[s] = -INFINITY if s < places - 1 else 0
        for t in range(steps):
            for s in range(places):
                total = arriving(paths + t * places, symbols, s, s, 1)
                paths[(t + 1) * places + s] = total + scores[t * row + symbols[s]]
        total = arriving(paths + steps * places, symbols, places - 1, min(places - 1, 1), 1)
        (<floating*>call.data[4])[example] = 0 if total == -INFINITY else -total

        for t in range(steps - 1 if p.wants_gradient and total != -INFINITY else -1, -1, -1):
            gradient = <floating*>call.data[5] + t * row + example * p.classes
            for s in range(p.classes):
                gradient[s] = exp(scores[t * row + s])
            for s in range(places):
                onward[s] = arriving(onward, symbols, s, places - 1 - s, -1)
                gradient[symbols[s]] -= exp(paths[(t + 1) * places + s] + onward[s] - total)
                onward[s] += scores[t * row + symbols[s]]
    return NULL


KERNELS = {"float32": portable(align[float], 0), "float64": portable(align[double], 0)}
