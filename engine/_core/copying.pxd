# Copying many short rows, for callers that are compiled for each vector width.

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memmove


cdef enum:
    PIECE = 16  # bytes in the vectors that every processor has
    LINE = 64  # bytes in a cache line
    LIBRARY_COPY = 2048  # bytes from which a call of libc costs nothing to speak of


cdef inline void copy_row(char* target, const char* source, int64_t size) noexcept nogil:
    """At least PIECE bytes, apart from their target. The last piece overlaps its neighbour."""
    cdef int64_t done = 0
    if size >= LIBRARY_COPY:
        memmove(target, source, size)
        return
    if size >= 2 * LINE:  # a store that straddles two lines costs double, so only the two ends may
        memcpy(target, source, LINE)
        done = LINE - <size_t>target % LINE
        while done + LINE < size:
            memcpy(target + done, source + done, LINE)
            done += LINE
        memcpy(target + size - LINE, source + size - LINE, LINE)
        return
    while done + PIECE < size:
        memcpy(target + done, source + done, PIECE)
        done += PIECE
    memcpy(target + size - PIECE, source + size - PIECE, PIECE)
