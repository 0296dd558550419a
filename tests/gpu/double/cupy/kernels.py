"""Runs CUDA source on the CPU, a thread at a time and last thread first. All that are waiting are compiled together."""

import ctypes
import re
import subprocess
import tempfile
import traceback
import weakref
from pathlib import Path

from . import streams

_UNARY = (
    "floor ceil trunc rint sqrt exp log tanh exp2 expm1 log2 log10 log1p sin cos tan sinh cosh cbrt erf erfc fabs "
    "tgamma lgamma asin acos atan asinh acosh atanh"
)
_HEAD = "\n".join(
    f"inline {real} {name}({', '.join(f'{real} {x}' for x in arguments)}) "
    f"{{ return __builtin_{name}{suffix}({', '.join(arguments)}); }}"
    for real, suffix in (("float", "f"), ("double", ""))
    for names, arguments in ((_UNARY, "a"), ("copysign hypot fmax fmod pow atan2", "ab"))
    for name in names.split()
)
_HEAD += """
#define __device__
#define __global__ static
static struct { unsigned x; } blockIdx, blockDim, threadIdx, gridDim;
template <class T> void atomicAdd(T* at, T value) { *at += value; }
template <class T> void atomicMax(T* at, T value) { if (value > *at) *at = value; }
template <class T> T __umul64hi(T a, T b) { return (unsigned __int128)a * b >> 64; }
template <class T> T erfinv(T y) {
  if (!(fabs(y) < 1)) return fabs(y) == 1 ? y / 0 : __builtin_nan("");
  double size = fabs(y), low = size / 2, high = 7 * size;
  for (int i = 0; i < 70; i++) {
    double x = (low + high) / 2;
    ((size < 0.5 ? erf(x) < size : __builtin_erfc(x) > 1 - size) ? low : high) = x;
  }
  return copysign(low, (double)y);
}
"""
# The instructions that convert to and from float16.
_CONVERSIONS = {
    r'asm\("cvt\.f32\.f16 .*?\(bits\)\);': "x = as<_Float16>(bits);",
    r'asm\("cvt\.rn\.f16\.f(32|64) .*?\(x\)\);': "bits = as<u16>((_Float16)x);",
}

sources = []  # of every kernel that was launched
_waiting = []
_functions = weakref.WeakValueDictionary()


class _Function:
    def __init__(self, kernel, device):
        self._kernel, self._device, self.ptr = kernel, device, id(self)


def _launch(f, blocks, grid_y, grid_z, threads, block_y, block_z, shared_bytes, stream, kernel_params, extra):
    kernel, stream = _functions[f]._kernel, streams.by_pointer(stream)
    assert 0 < blocks < 2**31 and 0 < threads <= 1024 and grid_y == grid_z == block_y == block_z == 1
    assert stream.ptr, "the engine has no business on the default stream"
    assert _functions[f]._device == stream.device == streams.current_context() - 1 and not (shared_bytes or extra)
    pointers = (ctypes.POINTER(ctypes.c_int64) * kernel.arguments).from_address(kernel_params)
    words = (ctypes.c_int64 * kernel.arguments)(*[pointer[0] for pointer in pointers])
    with streams.lock:
        streams.counts["kernels"] += not stream.is_capturing()
    stream.enqueue(lambda: kernel._run(blocks, threads, words))


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, *[ctypes.c_uint] * 7, *[ctypes.c_void_p] * 3)
def _launch_kernel(*arguments):
    try:
        _launch(*arguments)
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _library(source, *options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "library.so")
        command = ["g++", "-xc++", "-std=c++17", "-w", "-pipe", "-shared", "-fPIC", "-ffp-contract=off", "-o", path]
        done = subprocess.run(
            [*command, *options, "-", "-nostdlib", "-lgcc"], input=source, capture_output=True, text=True
        )
        assert not done.returncode, done.stderr[:3000]
        return ctypes.CDLL(path)


# Once a library with the driver's name is loaded, it is the one that the engine gets.
_driver = _library(
    """using P = void*; using U = unsigned;
    extern "C" int cuLaunchKernel(P f, U a, U b, U c, U d, U e, U g, U h, P stream, P arguments, P extra) {
      return ((decltype(&cuLaunchKernel))ADDRESS)(f, a, b, c, d, e, g, h, stream, arguments, extra);
    }""",
    f"-DADDRESS={ctypes.cast(_launch_kernel, ctypes.c_void_p).value}",
    "-Wl,-soname,libcuda.so.1",
)


class RawKernel:
    def __init__(self, code, name, options):
        assert type(options) is tuple
        self.code, self.name, self.options, self.function = code, name, options, None
        self.arguments = re.search(rf"void {name}\((.*)\)", code)[1].count(",") + 1
        assert self.arguments <= 512

    @property
    def kernel(self):
        """The handle belongs to the current device, and lasts as long as this object."""
        loaded = _Function(self, streams.current_device())
        with streams.lock:
            _functions[loaded.ptr] = loaded
            _waiting.append(self)
            sources.append((self.code, self.options))
        return loaded

    def _run(self, blocks, threads, words):
        if self.function is None:
            _compile()
        self.function(blocks, threads, words)


def _compile():
    kernels, parts = _waiting[:], [f"namespace cuda {{{_HEAD}"]
    _waiting.clear()
    for number, kernel in enumerate(kernels):
        code = kernel.code.replace('extern "C" ', "")
        for instruction, plain in _CONVERSIONS.items():
            code = re.sub(instruction, plain, code)
        arguments = ", ".join(f"words[{i}]" for i in range(kernel.arguments))
        parts.append(f"""namespace k{number} {{ {code}
            extern "C" void run{number}(int blocks, int threads, const i64* words) {{
              gridDim.x = blocks; blockDim.x = threads;
              for (blockIdx.x = blocks; blockIdx.x--;) for (threadIdx.x = threads; threadIdx.x--;)
                {kernel.name}({arguments});
            }} }}""")
    loaded = _library("\n".join([*parts, "}"]))
    for number, kernel in enumerate(kernels):
        kernel.function = loaded[f"run{number}"]
