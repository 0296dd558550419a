# The compiler's vector types, for kernels that must keep their work in registers.
#
# Such a kernel is generic in its `width`. `fastest` takes its three specialisations, narrowest first, and picks as
# `dispatch.widest` does. It also lets a product and a sum round once, so the last bits depend on the processor.

from cython cimport floating
from libc.string cimport memcpy

from engine._core.kernels.dispatch cimport widest


cdef extern from *:
    """
    #include <utility>
    #pragma GCC diagnostic ignored "-Wpsabi"
    struct Bytes16 { char _[16]; }; struct Bytes32 { char _[32]; }; struct Bytes64 { char _[64]; };
    template <class T, class W> struct VectorOf { typedef T type __attribute__((vector_size(sizeof(W)))); };
    template <class T, class W> using Vector = typename VectorOf<T, W>::type;
    template <size_t half, class V, size_t... i> V zip(V a, V b, std::index_sequence<i...>) {
        return __builtin_shuffle(a, b, decltype(a < b){(half * sizeof...(i) / 2 + i / 2 + i % 2 * sizeof...(i))...});
    }
    template <class V, size_t... i> V third(int first, const V* three, std::index_sequence<i...>) {
        constexpr int n = sizeof...(i);
        using Lanes = decltype(three[0] < three[0]);
        V early = __builtin_shuffle(three[0], three[1], Lanes{int(3 * i) + first...});
        return __builtin_shuffle(early, three[2], Lanes{int(3 * i + first < 2 * n ? i : 3 * i + first - n)...});
    }
    template <class V> V choose(V x, V y, V a, V b) {  // GCC takes a comparison of whole vectors apart, but not this
        _Pragma("GCC unroll 1") for (size_t i = 0; i < sizeof(x) / sizeof(x[0]); i++)
            a[i] = (x[i] > y[i]) | (x[i] != x[i]) ? a[i] : b[i];
        return a;
    }
    #define ENGINE_ZIP(y, half, a, b) (*(y) = zip<half>(a, b, std::make_index_sequence<sizeof(a) / sizeof(a[0])>()))
    #define ENGINE_THIRD(y, k, x) (*(y) = third(k, x, std::make_index_sequence<sizeof(*(y)) / sizeof((*(y))[0])>()))
    #define ENGINE_FILL(y, x) (*(y) = (x) - std::remove_reference_t<decltype(*(y))>{})
    #define ENGINE_FMA optimize("fp-contract=fast")
    template <auto f, int v> struct Fused;
    template <class Call, class... T, const char* (*f)(Call*, int64_t, int64_t, int, T*...), int v> struct Fused<f, v> {
        ENGINE_ENTRY(baseline, ENGINE_FMA)
    #ifdef __x86_64__
        ENGINE_ENTRY(avx2, ENGINE_FMA, target("avx2,fma"))
        ENGINE_ENTRY(avx512, ENGINE_FMA, target("avx512f,avx512vl,fma"))
    #endif
    };
    #ifdef __x86_64__
    #define ENGINE_FASTEST(f16, f32, f64, v) ((size_t)(__builtin_cpu_supports("avx512vl") ? Fused<f64, v>::avx512 \\
        : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? Fused<f32, v>::avx2 \\
        : Fused<f16, v>::baseline))
    #else
    #define ENGINE_FASTEST(f16, f32, f64, v) ((size_t)Fused<f16, v>::baseline)
    #endif
    """
    ctypedef struct Bytes16:
        pass
    ctypedef struct Bytes32:
        pass
    ctypedef struct Bytes64:
        pass

    cdef cppclass Vector[T, W] nogil:
        Vector operator+(Vector)
        Vector operator-(Vector)
        Vector operator*(Vector)
        Vector operator*(T)

    # `a` in the lanes where x exceeds y or is NaN, and else `b`.
    V choose[V](V x, V y, V a, V b) noexcept nogil
    # zip(&y, half, a, b): the first (0) or second (1) halves of a and b, interleaved.
    void zip "ENGINE_ZIP"(...) noexcept nogil
    # third(&y, first, three): every third element of three vectors in a row, from the first (0) to the third (2) on.
    void third "ENGINE_THIRD"(...) noexcept nogil
    # fill(&y, x): x in every lane.
    void fill "ENGINE_FILL"(...) noexcept nogil
    void prefetch "__builtin_prefetch"(const void* address, int for_writing, int locality) noexcept nogil
    size_t fastest "ENGINE_FASTEST"(...)


ctypedef fused width:
    Bytes16
    Bytes32
    Bytes64

cdef enum:
    LINE = 64  # bytes: a cache line, and a whole number of vectors of every width


cdef inline Vector[floating, width] load(const floating* source, width* _w) noexcept nogil:
    cdef Vector[floating, width] vector
    memcpy(&vector, source, sizeof(width))
    return vector


cdef inline void store(floating* target, Vector[floating, width] vector, width* _w) noexcept nogil:
    memcpy(target, &vector, sizeof(width))
