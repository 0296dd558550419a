# The two shapes of native code that a plan can name. Neither may take the GIL, allocate, block or start a thread.

from libc.stdint cimport int64_t


cdef extern from "<math.h>" nogil:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
    #define WIDEST_VOID __attribute__((target_clones("arch=x86-64-v4", "avx2", "default"))) void
    #else
    #define WIDEST_VOID void
    #endif
    """
    # As a return type: compile the function for each vector width, and choose when the module loads.
    ctypedef void widest "WIDEST_VOID"


cdef struct Call:
    char** data  # the step's operands, in the step's order
    const int64_t* params  # the step's parameters; shared between threads and calls
    char* scratch  # the step's `scratch` bytes: 64-byte aligned, uninitialised, private to this thread
    int64_t detail  # on failure, the offending value: it replaces "{}" in the message


# Does units [begin, end) of a step. Ranges run on several threads at once and are cut differently from run to run,
# so results must not depend on the cuts. Returns NULL, or a static message that fails the task.
ctypedef const char* (*Kernel)(Call* call, int64_t begin, int64_t end) noexcept nogil

# NumPy's inner-loop signature: `count[0]` elements, inputs first and then one output. Each stride is the item size,
# or 0 for an input that is the same for all elements. The output may be exactly one of the inputs. Cannot fail.
ctypedef void (*Loop)(char** data, const Py_ssize_t* count, const Py_ssize_t* strides, void* extra) noexcept nogil
