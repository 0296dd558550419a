"""CUDA source for the one shape that all our kernels have: a body that runs once for each `i` below a count.

Every argument is an int64. An address is given outright or, in a CUDA graph, as a slot of `table` and an offset from
that. So a graph serves arrays wherever they lie, and scalars whatever their values.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from engine._gpu import cuda
from engine._gpu.launches import OFFSET_BITS, THREADS
from engine._ops.dtypes import DType

_MOST_BLOCKS = 1 << 20
_SMALL = 1 << 30  # below this, positions are 32-bit integers, which a GPU divides far more quickly

_Declared = tuple[tuple[str, str], ...]  # names, and their C types

_BASE = f"""\
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32; typedef unsigned long long u64;
template <class To, class From> __device__ inline To as(From x) {{ union {{ From f; To t; }} u; u.f = x; return u.t; }}
__device__ inline i64 at(i64 table, i64 place) {{
  return table ? ((const i64*)table)[place >> {OFFSET_BITS}] + (place & ((1LL << {OFFSET_BITS}) - 1)) : place;
}}
#define INF as<float>(0x7f800000)
#define FAIL(message, detail) (faults[2 * (message) + 1] = (detail), faults[2 * (message)] = 1)
"""

# Device functions, by name. A kernel gets those that it calls. Each may call those that were defined before it.
_functions: dict[str, str] = {}
_loaded: dict[tuple[str, int], Any] = {}  # never replaced, since a handle dies with its object


def define(source: str) -> None:
    """Add device functions, with a blank line between one and the next. Those of one name overload it."""
    for function in source.strip().split("\n\n"):
        name = re.findall(r"(\w+)\(", function)[0]
        text = re.sub(r"^(template <.*?> )?", r"\1__device__ inline ", function, count=1)
        _functions[name] = f"{_functions.get(name, '')}{text}\n"


def c_type(dtype: DType) -> str:
    """A bool is stored as a byte, and a float16 as its bits."""
    if dtype.kind == "f":
        return {2: "u16", 4: "float", 8: "double"}[dtype.itemsize]
    return f"{'i' if dtype.kind == 'i' else 'u'}{8 * dtype.itemsize}"


class Kernel:
    """`places` maps each operand's name to its C type: a pointer's, or "i64" for the bits of a scalar operand.

    `reach` bounds every position and number that the body computes with `idx`. `FAIL(n, detail)` fails the task with
    the nth of the `messages`. `words` are numbers that keep all their 64 bits.
    """

    def __init__(
        self,
        name: str,
        body: str,
        places: Mapping[str, str],
        numbers: Mapping[str, int],
        count: int,
        reach: int = 0,
        messages: Sequence[str] = (),
        words: Mapping[str, int] | None = None,
    ) -> None:
        places, words = {**places, "faults": "i64*"} if messages else places, words or {}
        small = max(count, reach, *map(abs, numbers.values())) < _SMALL
        self.name, self.messages = f"engine_{name}", messages
        kinds = (*[(each, "idx") for each in ("count", *numbers)], *[(each, "i64") for each in words])
        self.source = _source(self.name, body, tuple(places.items()), kinds, small)
        self.numbers = (count, *map(int, numbers.values()), *words.values())
        self.blocks = min(-(-count // THREADS), _MOST_BLOCKS)

    def load(self, device: int) -> int:
        """The driver's handle of the function on this device, which must be current. CuPy keeps binaries on disk."""
        key = self.source, device
        if key not in _loaded:
            # Without contraction, fused operators give the same bits as they do apart.
            _loaded.setdefault(key, cuda.cupy.RawKernel(self.source, self.name, ("--fmad=false",)).kernel)
        return _loaded[key].ptr


@lru_cache(maxsize=4096)
def _source(name: str, body: str, places: _Declared, numbers: _Declared, small: bool) -> str:
    used = body
    for function, text in reversed(_functions.items()):
        if re.search(rf"\b{function}[(<]", used):
            used = text + used
    parameters = ", ".join(f"i64 {each}_" for each, _ in (*places, *numbers))
    lines = [f'extern "C" __global__ void {name}(i64 table, {parameters}) {{']
    lines += [f"{kind} const {each} = ({kind})at(table, {each}_);" for each, kind in places]
    lines += [f"const {kind} {each} = {each}_;" for each, kind in numbers]
    lines += ["for (idx i = (idx)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += (idx)gridDim.x * blockDim.x) {"]
    head = f"{_BASE}typedef {'i32' if small else 'i64'} idx;\n{used.removesuffix(body)}"
    return head + "\n".join([*lines, body.strip(), "}}\n"])
