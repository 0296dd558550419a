"""A pooled allocator that gives memory back.

Freed blocks wait in lists by size class, four classes to a doubling, and the most recent is reused first because it
is still in cache. The lists are bounded. While they hold much, a janitor thread frees what went unused for a period.
"""

from cpython.ref cimport PyObject, Py_XDECREF
from libc.stdlib cimport free
from libcpp.vector cimport vector
from posix.mman cimport MADV_HUGEPAGE, MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE
from posix.mman cimport madvise, mmap, munmap
from posix.stdlib cimport posix_memalign

from .locks cimport STORAGE, acquire, release
from .sync cimport MILLISECOND, prefetch, sleep_for, start_thread
from .trace cimport Event, append, tracing


cdef extern from * nogil:
    int leading_zeros "__builtin_clzll"(unsigned long long)

cdef enum:
    CLASSES = 4 * 58 + 1
    MAPPED_FROM = 128 << 10  # larger blocks come straight from the kernel, so freeing them lowers RSS
    PREFETCHED = 1 << 10
    HUGE_PAGE = 2 << 20
    HUGE_FROM = HUGE_PAGE / 8 * 7  # the size class just below, which wastes little of one
    KEPT_WHEN_IDLE = 4 << 20
    JANITOR_PERIOD = 500 * MILLISECOND
    NOTED_CHANGE = 4096  # bytes by which the live total moves before the trace hears of it


cdef struct FreeBlock:
    FreeBlock* next


cdef struct FreeList:
    FreeBlock* first
    int64_t length
    int64_t unused  # the least length since the janitor last came


# Guarded by STORAGE.
cdef FreeList free_lists[CLASSES]
cdef Usage totals
cdef int64_t cache_limit = 0
cdef int64_t noted_bytes = 0
cdef bint janitor_running = False
cdef vector[void*]* buried = new vector[void*]()


cdef inline int class_of(size_t size) noexcept nogil:
    if size <= 64:
        return 0
    cdef int shift = 61 - leading_zeros(size - 1)
    return 4 * (shift - 4) + <int>((size - 1) >> shift) - 3


cdef inline size_t size_of(int size_class) noexcept nogil:
    return <size_t>(4 + (size_class & 3)) << (4 + (size_class >> 2))


cdef inline size_t mapped_size(size_t size) noexcept nogil:
    """Linux aligns a mapping to huge pages only if its length is a multiple of theirs."""
    return size if size < HUGE_FROM else (size + HUGE_PAGE - 1) // HUGE_PAGE * HUGE_PAGE


cdef void* from_system(size_t size) noexcept nogil:
    cdef void* block
    if size < MAPPED_FROM:
        return NULL if posix_memalign(&block, 64, size) else block
    block = mmap(NULL, mapped_size(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
    if block == MAP_FAILED:
        return NULL
    if size >= HUGE_FROM:
        madvise(block, max(size, <size_t>HUGE_PAGE), MADV_HUGEPAGE)
    return block


cdef void to_system(void* block, size_t size) noexcept nogil:
    if size < MAPPED_FROM:
        free(block)
    else:
        munmap(block, mapped_size(size))


cdef inline FreeBlock* pop(int size_class) noexcept nogil:
    cdef FreeList* blocks = &free_lists[size_class]
    cdef FreeBlock* block = blocks.first
    if block:
        blocks.first = block.next
        blocks.length -= 1
        blocks.unused = min(blocks.unused, blocks.length)
        totals.cached_bytes -= size_of(size_class)
    return block


cdef inline void count(Use use, int64_t blocks, int64_t size) noexcept nogil:
    global noted_bytes
    totals.live[<int>use] += blocks
    totals.live_bytes += blocks * size
    if tracing(Event.MEMORY) and not -NOTED_CHANGE < totals.live_bytes - noted_bytes < NOTED_CHANGE:
        noted_bytes = totals.live_bytes
        append(Event.MEMORY, noted_bytes, 0, 0, 0)


cdef void* allocate(size_t size, Use use) noexcept nogil:
    cdef int size_class = class_of(size)
    cdef size_t line
    size = size_of(size_class)
    acquire(STORAGE)
    cdef void* block = pop(size_class)
    cdef char* following = <char*>free_lists[size_class].first
    count(use, 1, size)
    release(STORAGE)
    if following and size <= PREFETCHED:  # a long backlog's records are cold, or in another core's cache
        for line in range(size // 64):
            prefetch(following + 64 * line)
    if not block:
        block = from_system(size)
    if not block:
        release_cache()
        block = from_system(size)
    if not block:
        acquire(STORAGE)
        count(use, -1, size)
        release(STORAGE)
    return block


cdef void deallocate(void* block, size_t size, Use use) noexcept nogil:
    global janitor_running
    cdef int size_class = class_of(size)
    cdef FreeList* blocks = &free_lists[size_class]
    size = size_of(size_class)
    acquire(STORAGE)
    count(use, -1, size)
    cdef bint cached = totals.cached_bytes + <int64_t>size <= cache_limit
    if cached:
        (<FreeBlock*>block).next = blocks.first
        blocks.first = <FreeBlock*>block
        blocks.length += 1
        totals.cached_bytes += size
        if totals.cached_bytes > KEPT_WHEN_IDLE and not janitor_running:
            janitor_running = start_thread(janitor)
    release(STORAGE)
    if not cached:
        to_system(block, size)


cdef void trim(bint only_unused) noexcept nogil:
    cdef int size_class
    cdef FreeList* blocks
    cdef FreeBlock* block
    for size_class in range(CLASSES):
        blocks = &free_lists[size_class]
        while True:
            acquire(STORAGE)
            block = pop(size_class) if blocks.unused or not only_unused else NULL
            if not block:
                blocks.unused = blocks.length
            elif 0 < blocks.unused < blocks.length:
                blocks.unused -= 1
            release(STORAGE)
            if not block:
                break
            to_system(block, size_of(size_class))


cdef void* janitor(void* _) noexcept nogil:
    global janitor_running
    cdef bint needed = True
    while needed:
        sleep_for(JANITOR_PERIOD)
        trim(True)
        acquire(STORAGE)
        needed = janitor_running = totals.cached_bytes > KEPT_WHEN_IDLE
        release(STORAGE)
    return NULL


cdef void release_cache() noexcept nogil:
    trim(False)


cdef void limit_cache(int64_t size) noexcept nogil:
    global cache_limit
    acquire(STORAGE)
    cache_limit = size
    release(STORAGE)


cdef Usage usage() noexcept nogil:
    acquire(STORAGE)
    cdef Usage copy = totals
    release(STORAGE)
    return copy


cdef void bury(void* reference) noexcept nogil:
    acquire(STORAGE)
    buried.push_back(reference)
    any_buried.store(True, memory_order_relaxed)
    release(STORAGE)


cdef void drop_all_buried() noexcept:
    # One at a time, because dropping one runs finalizers, which may come back here.
    cdef void* reference
    while any_buried.load(memory_order_relaxed):
        reference = NULL
        acquire(STORAGE)
        if not buried.empty():
            reference = buried.back()
            buried.pop_back()
        any_buried.store(not buried.empty(), memory_order_relaxed)
        release(STORAGE)
        Py_XDECREF(<PyObject*>reference)


cdef void assume_janitor(bint running) noexcept nogil:
    """For a forked child, which has no janitor, and must start no thread before fork() returns: it may only exec."""
    global janitor_running
    janitor_running = running
