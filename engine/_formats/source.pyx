"""Reading the fields of a parameter file (params.py), of which a model has thousands."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

import struct

import numpy as np

from engine._formats.files import damaged

cnp.import_array()

cdef enum:
    MAX_AXES = 32
    CHUNK_BYTES = 1 << 20
    BFLOAT16_CODE = 12

BFLOAT16 = BFLOAT16_CODE


cdef class Source:
    """A stream of known size, and the place to blame when it is wrong."""

    cdef readonly object file, name, allocate
    cdef readonly uint64_t size
    cdef public uint64_t offset
    cdef public object field  # where the latest field began
    cdef object read

    def __init__(self, file, size, name, allocate):
        self.file, self.size, self.name, self.allocate = file, size, name, allocate
        self.read, self.field = file.read, 0

    def error(self, problem):
        return damaged(self.name, self.field, problem)

    cdef bint claim(self, uint64_t count) except -1:
        self.field = self.offset
        if self.offset > self.size or count > self.size - self.offset:
            return False
        self.offset += count
        return True

    cdef shortfall(self, count, what):
        return self.error(f"truncated or damaged: {what} needs {count} bytes, but {self.size - self.field} are left")

    cpdef bytes take(self, uint64_t count, str what):
        if not self.claim(count):
            raise self.shortfall(count, what)
        cdef bytes data = self.read(count)
        if <uint64_t>len(data) != count:
            raise self.error("truncated: the data ends early")
        return data

    cpdef uint64_t natural(self, int count, str what) except? 0:
        """A little-endian number of up to eight bytes."""
        cdef uint64_t value = 0
        cdef bytes data = self.take(min(count, 8), what)
        memcpy(&value, <const char*>data, len(data))
        return value

    cpdef int32_t int32(self, str what) except? -2:
        return <int32_t><uint32_t>self.natural(4, what)

    cpdef check_shape(self, tuple shape):
        size = 1
        for length in shape:
            size *= length or 1
            if size < 0:
                break
        if len(shape) > MAX_AXES or not 0 < size < 1 << 59:
            raise self.error(f"impossible shape {shape}")

    cpdef tuple lengths(self, int64_t ndim, bint wide=True):
        if not 0 <= ndim <= MAX_AXES:
            raise self.error(f"found {ndim:#x}, which is neither an array's version nor a number of axes")
        shape = shapes[wide][ndim](self.take(ndim * (8 if wide else 4), "a shape"))
        self.check_shape(shape)
        return shape

    def shape(self):
        return self.lengths(self.int32("a number of axes"))

    def type_code(self):
        code = self.int32("a dtype")
        if not 0 <= code <= BFLOAT16_CODE:
            raise self.error(f"unknown dtype code {code}")
        return code

    def array(self, tuple shape not None, cnp.dtype dtype not None):
        """For a shape that has been checked, whose bytes can be counted in 64 bits."""
        cdef uint64_t count = dtype.itemsize
        for length in shape:
            count *= <uint64_t>length
        if not self.claim(count):
            raise self.shortfall(count, f"an array of shape {shape} and dtype {(<object>dtype).name}")
        array = (self.allocate if cnp.PyArray_ISNBO(dtype.byteorder) else np.empty)(shape, dtype)
        if count <= CHUNK_BYTES:
            self.fill(array, count)
        else:  # an archive member is read through a temporary of the size asked for
            raw = array.ravel().view(np.uint8)
            for start in range(0, count, CHUNK_BYTES):
                chunk = raw[start:start + CHUNK_BYTES]
                self.fill(chunk, len(chunk))
        if dtype.kind == c"b":
            raw = array.view(np.uint8)
            np.minimum(raw, 1, out=raw)  # kernels rely on a bool being 0 or 1
        return array

    cdef fill(self, target, uint64_t count):
        if count and self.file.readinto(target) != count:
            raise self.error("truncated: the data ends early")


cdef list shapes = [[struct.Struct(f"<{ndim}{each}").unpack for ndim in range(MAX_AXES + 1)] for each in "Iq"]
