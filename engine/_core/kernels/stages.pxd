# An epilogue: arithmetic on a kernel's result, applied in registers. engine/_ops/tracing/epilogues.py lists its stages.

from cython cimport floating
from libc.stdint cimport int64_t

from engine._core.kernels.vectors cimport Vector, choose, fill, load, width


cdef enum:
    # A stage is an operation and a kind of operand.
    ADD = 1
    SUBTRACT = 2
    MULTIPLY = 3
    MAXIMUM = 4
    MINIMUM = 5
    OPERATION = 7
    CHANNELS = 8
    ARRAY = 16
    BITS = 5

cdef struct Epilogue:
    int64_t stages  # BITS for each: an operation, and whether its operand is a number, a vector or an array
    char** operands  # one for each stage, and then the result
    void* result  # (examples, channels, ...)
    int64_t channels

cdef struct Patch:
    # Where some vectors are bound: one in each of `height` planes in a row, which is a compile-time constant.
    const void* target
    int64_t stride
    int64_t channel  # of the first plane
    int height
    int planes  # that exist. The others repeat the last one's operands.


cdef inline Epilogue epilogue_of(int64_t stages, char** operands, int64_t channels) noexcept nogil:
    """`operands` are those of a kernel from its first stage's on."""
    cdef int count = 0
    while stages >> BITS * count:
        count += 1
    return Epilogue(stages, operands, operands[count], channels)


cdef inline void apply_stage(
    int operation, Vector[floating, width]* values, Patch patch, const floating* operand, int64_t stride, bint repeated,
    width* w
) noexcept nogil:
    cdef Vector[floating, width] own, other, nothing
    cdef int i
    fill(&nothing, 0)
    for i in range(patch.height):
        own = values[i]
        if repeated:
            fill(&other, operand[0])
        else:
            other = load(operand, w)
        if operation == ADD:
            values[i] = own + other
        elif operation == SUBTRACT:
            values[i] = own - other
        elif operation == MULTIPLY:
            values[i] = own * other
        elif operation == MAXIMUM:
            values[i] = choose(own, other, own, other)
        else:
            values[i] = choose(nothing - own, nothing - other, own, other)
        operand += stride * (i + 1 < patch.planes)


cdef inline void select_stage(
    int operation, Vector[floating, width]* values, Patch patch, const floating* operand, int64_t stride, bint repeated,
    width* w
) noexcept nogil:
    """Each branch gets its own copy of the loop."""
    if operation == ADD:
        apply_stage(ADD, values, patch, operand, stride, repeated, w)
    elif operation == SUBTRACT:
        apply_stage(SUBTRACT, values, patch, operand, stride, repeated, w)
    elif operation == MULTIPLY:
        apply_stage(MULTIPLY, values, patch, operand, stride, repeated, w)
    elif operation == MAXIMUM:
        apply_stage(MAXIMUM, values, patch, operand, stride, repeated, w)
    else:
        apply_stage(MINIMUM, values, patch, operand, stride, repeated, w)


cdef inline void apply_stages(
    const Epilogue* epilogue, Vector[floating, width]* values, Patch patch, floating* _f, width* w
) noexcept nogil:
    """A patch of one vector stands for a single element, which is in every lane."""
    cdef int64_t stages = epilogue.stages, offset = <floating*>patch.target - <floating*>epilogue.result, stride, i
    cdef floating** operands = <floating**>epilogue.operands
    cdef floating* operand
    cdef floating[16] wrapped
    while stages:
        stride = (stages & CHANNELS) != 0
        operand = operands[0] + (offset if stages & ARRAY else patch.channel * stride)
        if stride and patch.channel + patch.planes > epilogue.channels:
            for i in range(patch.planes):
                wrapped[i] = operands[0][(patch.channel + i) % epilogue.channels]
            operand = wrapped
        if stages & ARRAY and patch.height > 1:
            select_stage(stages & OPERATION, values, patch, operand, patch.stride, False, w)
        else:
            select_stage(stages & OPERATION, values, patch, operand, stride, True, w)
        stages, operands = stages >> BITS, operands + 1
