# Turns a generic Cython function into the address of a Kernel (kernel.pxd).
#
# The function takes a Kernel's arguments, then `int variant`, then one unused pointer for each fused type. The variant
# is a compile-time constant and every callee is inlined, so branches on it cost nothing.
#
# `widest` compiles the function once per vector width and picks the one this processor runs. It picks at import and
# not through the loader's ifunc resolvers, which run before a sanitizer's runtime is ready. `portable` compiles once.

cdef extern from *:
    """
    #define ENGINE_ENTRY(name, ...) __attribute__((flatten, ##__VA_ARGS__)) \\
        static const char* name(Call* call, int64_t begin, int64_t end) { return f(call, begin, end, v, (T*)0 ...); }
    template <auto f, int v> struct Entry;
    template <class Call, class... T, const char* (*f)(Call*, int64_t, int64_t, int, T*...), int v> struct Entry<f, v> {
        ENGINE_ENTRY(baseline)
    #ifdef __x86_64__
        ENGINE_ENTRY(avx2, target("avx2"))
        ENGINE_ENTRY(avx512, target("avx512f,avx512vl,avx512bw,avx512dq"))
        static auto widest() {
            bool has_avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")
                && __builtin_cpu_supports("avx512dq");
            return has_avx512 ? avx512 : __builtin_cpu_supports("avx2") ? avx2 : baseline;
        }
    #else
        static auto widest() { return baseline; }
    #endif
    };
    #define ENGINE_WIDEST(f, v) ((size_t)Entry<f, v>::widest())
    #define ENGINE_PORTABLE(f, v) ((size_t)Entry<f, v>::baseline)
    """
    size_t widest "ENGINE_WIDEST"(...)
    size_t portable "ENGINE_PORTABLE"(...)
