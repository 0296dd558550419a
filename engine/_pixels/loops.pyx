"""Loops over pixels, for steps where the calls of NumPy or OpenCV cost more than a small image does.

They keep the GIL for a small image, since handing it to another thread would take longer than the loop.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t

from engine._core.kernels.dispatch cimport widest

from engine._runtime.errors import MXNetError

cnp.import_array()

cdef enum:
    SMALL = 1 << 16  # values
    RUN = 1 << 10  # pixels

ctypedef fused Level:
    uint8_t
    float


cdef struct Pass:
    const char* source
    char* target
    int64_t height, width, stride  # for splitting; the last is the bytes from one row of the source to the next
    bint mirror
    float[3][3] matrix  # for mixing
    float[3] shift

ctypedef const char* (*Loop)(Pass*, int64_t, int64_t) noexcept nogil


cdef void run(size_t loop, Pass* work, int64_t count, cnp.ndarray image) noexcept:
    if cnp.PyArray_SIZE(image) < SMALL:
        (<Loop>loop)(work, 0, count)
        return
    with nogil:
        (<Loop>loop)(work, 0, count)


cdef const char* split_rows(Pass* work, int64_t first, int64_t last, int channels) noexcept nogil:
    cdef int64_t width = work.width, plane = work.height * width, row, part, start, length, x, c
    cdef const char* source
    cdef char* target
    cdef char[4][RUN] parts  # no store can alias these, so both loops run on vectors
    for row in range(first, last):
        for part in range((width + RUN - 1) // RUN):
            start = part * RUN
            source, length = work.source + row * work.stride + start * channels, min(<int64_t>RUN, width - start)
            for x in range(length):
                for c in range(channels):
                    parts[c][x] = source[x * channels + c]
            for c in range(channels):
                target = work.target + c * plane + row * width
                if work.mirror:
                    for x in range(length):
                        target[width - 1 - start - x] = parts[c][x]
                else:
                    for x in range(length):
                        target[start + x] = parts[c][x]
    return NULL


cdef size_t[4] splitters = [widest(split_rows, 1), widest(split_rows, 2), widest(split_rows, 3), widest(split_rows, 4)]


def split(cnp.ndarray image not None, cnp.ndarray planes not None, bint mirror=False):
    """Copy a uint8 image of up to four channels to `planes`, of shape (channels, height, width)."""
    if not (
        cnp.PyArray_TYPE(image) == cnp.PyArray_TYPE(planes) == cnp.NPY_UINT8 and cnp.PyArray_ISCARRAY(planes)
        and image.ndim == planes.ndim == 3 and 0 < image.shape[2] == planes.shape[0] <= 4
        and planes.shape[1] == image.shape[0] and planes.shape[2] == image.shape[1]
    ):
        shapes = (<object>image).shape, (<object>planes).shape
        raise ValueError(f"expected a uint8 image and contiguous planes for it, got shapes {shapes}")
    if image.strides[1] != image.shape[2] or image.strides[2] != 1:
        image = cnp.PyArray_GETCONTIGUOUS(image)
    cdef Pass work
    work.source, work.target, work.mirror = image.data, planes.data, mirror
    work.height, work.width, work.stride = image.shape[0], image.shape[1], image.strides[0]
    run(splitters[image.shape[2] - 1], &work, work.height, image)


cdef const char* mix_pixels(Pass* work, int64_t first, int64_t last, int channels, Level* _) noexcept nogil:
    cdef Pass own = work[0]  # a copy, which no store can alias
    cdef const Level* source = <const Level*>own.source
    cdef Level* target = <Level*>own.target
    cdef float[3] pixel
    cdef float value
    cdef int64_t at, c, k
    for at in range(first, last):
        for c in range(channels):
            pixel[c] = source[at * channels + c]
        for c in range(channels):
            value = own.matrix[c][0] * pixel[0]
            for k in range(1, channels):
                value += own.matrix[c][k] * pixel[k]
            value += own.shift[c]
            if Level is float:
                target[at * channels + c] = value
            else:
                value = value if value > 0 else 0  # NaN too
                value = value if value < 255 else 255
                target[at * channels + c] = <int>(value + <float>(1 << 23) - <float>(1 << 23))  # ties go to even
    return NULL


cdef size_t[2][2] mixers = [
    [widest(mix_pixels[float], 1), widest(mix_pixels[float], 3)],
    [widest(mix_pixels[uint8_t], 1), widest(mix_pixels[uint8_t], 3)],
]


@cython.boundscheck(True)
def mix(image, matrix, shift, bint as_bytes):
    """`matrix @ pixel + shift` for each run of one or three values. As float32, or rounded and clipped to uint8."""
    cdef int kind = cnp.NPY_UINT8 if as_bytes else cnp.NPY_FLOAT32
    cdef cnp.ndarray pixels = cnp.PyArray_FROM_OTF(image, kind, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)
    cdef Py_ssize_t channels = len(shift), c, k
    cdef Pass work
    if channels != 1 and not (channels == 3 and pixels.ndim and pixels.shape[pixels.ndim - 1] == 3):
        raise MXNetError(f"this colour change needs an RGB image, got shape {(<object>pixels).shape}")
    for c in range(channels):
        work.shift[c] = shift[c]
        for k in range(channels):
            work.matrix[c][k] = matrix[c][k]
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(pixels.ndim, pixels.shape, kind, False)
    work.source, work.target = pixels.data, result.data
    run(mixers[as_bytes][channels == 3], &work, cnp.PyArray_SIZE(pixels) // channels, pixels)
    return result
