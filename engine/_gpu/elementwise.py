"""A tile program as one CUDA kernel. The registers of the one are those of the other, and hold bits without a type."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from engine._core.plan import Strided, TileProgram
from engine._gpu.source import Kernel, c_type, define
from engine._ops.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, UINT8, UINT32, DType
from engine._ops.loops import MEANINGS
from engine._ops.shapes import Shape, merged_axes

_MOST_NUMBERS = 400  # a kernel's arguments must fit 4 KiB; any more are written into its source

# The same mathematics as NumPy's loops and ours in engine/_core/kernels. Integers wrap, so they are added as u64.
define("""
float widen(u16 bits) { float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }

u16 narrow(float x) { u16 bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits; }

u16 narrow(double x) { u16 bits; asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x)); return bits; }

template <class T> u64 magnitude(T a) { return a < 0 ? 0 - (u64)a : (u64)a; }

template <class T> T quotient(T a, T b) { return !b ? 0 : b < 0 && b == (T)-1 ? (T)(0 - (u64)a) : (T)(a / b); }

template <class T> T leftover(T a, T b) { return !b || (b < 0 && b == (T)-1) ? 0 : a % b; }

template <class T> bool rounds_down(T left, T b) { return left != 0 && (left < 0) != (b < 0); }

template <class T> T raised(T base, T exponent) {
  u64 result = 1, square = (u64)base, left = (u64)exponent;
  if (exponent < 0) { result = square == 1 || square + 1 == 0; left &= 1; }
  for (; left; left >>= 1, square *= square) if (left & 1) result *= square;
  return (T)result;
}

u64 divisor(u64 a, u64 b) { while (b) { u64 left = a % b; a = b; b = left; } return a; }

template <class T> T real_modulo(T a, T b) {
  T left = fmod(a, b);
  return left == 0 ? copysign((T)0, b) : b != 0 && rounds_down(left, b) ? left + b : left;
}

template <class T> T real_floor_divide(T a, T b) {
  if (b == 0) return a / b;
  T left = fmod(a, b), times = (a - left) / b - rounds_down(left, b), whole = floor(times);
  return times == 0 ? copysign((T)0, a / b) : whole + (times - whole > (T)0.5);
}

template <class T> T log_add_exp(T a, T b) {
  return a == b ? a + (T)0.6931471805599453 : (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

template <class T> T normal_cdf(T a) { return (T)0.5 * erfc((T)-0.7071067811865476 * a); }

double digamma(double x) {
  double total = 0;
  if (x <= 0) {
    if (x == floor(x)) return x == 0 ? copysign((double)INF, -x) : INF - INF;
    total = -3.141592653589793 / tan(3.141592653589793 * (x - rint(x)));
    x = 1 - x;
  }
  for (; x < 16; x += 1) total -= 1 / x;
  double r = 1 / (x * x);
  return total + log(x) - 0.5 / x - r * (1. / 12 - r * (1. / 120 - r * (1. / 252 - r * (1. / 240 - r / 132))));
}

double trigamma(double x) {
  double total = 0, pole = 3.141592653589793 / sin(3.141592653589793 * (x - rint(x)));
  bool reflected = x <= 0;
  for (x = reflected ? 1 - x : x; x < 16; x += 1) total += 1 / (x * x);
  double r = 1 / (x * x);
  total += (1 + 0.5 / x + r * (1. / 6 - r * (1. / 30 - r * (1. / 42 - r * (1. / 30 - r * 5 / 66))))) / x;
  return reflected ? pole * pole - total : total;
}
""")

# Expressions in `a` and `b`, whose type is T. The first table gives bools, and the others a T.
_TESTS = {
    "equal": "a == b",
    "not_equal": "a != b",
    "less": "a < b",
    "less_equal": "a <= b",
    "greater": "a > b",
    "greater_equal": "a >= b",
    "logical_and": "a != 0 && b != 0",
    "logical_or": "a != 0 || b != 0",
    "logical_xor": "(a != 0) != (b != 0)",
    "logical_not": "a == 0",
    "isnan": "a != a",
    "isinf": "fabs((double)a) == INF",
    "isfinite": "fabs((double)a) < INF",
    "signbit": "copysign((T)1, a) < 0",
}
_NUMBERS = {
    "maximum": "a != a || a > b ? a : b",
    "minimum": "a != a || a < b ? a : b",
    "fmax": "b != b || a > b ? a : b",
    "fmin": "b != b || a < b ? a : b",
    "sign": "a > 0 ? (T)1 : a < 0 ? (T)-1 : a == 0 ? (T)0 : a",
}
_ALIKE = "floor ceil trunc rint sqrt exp log tanh exp2 expm1 log2 log10 log1p sin cos tan sinh cosh cbrt erf erfinv"
_REALS = {
    **_NUMBERS,
    **{name: f"{name}(a)" for name in _ALIKE.split()},
    **{f"arc{name}": f"a{name}(a)" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: f"{name}(a, b)" for name in ("copysign", "hypot", "fmod")},
    "add": "a + b",
    "subtract": "a - b",
    "multiply": "a * b",
    "divide": "a / b",
    "negative": "-a",
    "absolute": "fabs(a)",
    "square": "a * a",
    "reciprocal": "1 / a",
    "power": "b == 2 ? a * a : pow(a, b)",
    "arctan2": "atan2(a, b)",
    "floor_divide": "real_floor_divide(a, b)",
    "remainder": "real_modulo(a, b)",
    "logaddexp": "log_add_exp(a, b)",
    "decay": "exp(a)",
    "sigmoid": "1 / (1 + exp(-a))",
    "softrelu": "(a > 0 ? a : 0) + log1p(exp(-fabs(a)))",
    "elu": "a > 0 ? a : b * expm1(a)",
    "gelu": "a * normal_cdf(a)",
    "gelu_slope": "normal_cdf(a) + a * exp((T)-0.5 * a * a) * (T)0.3989422804014327",
    "gamma": "tgamma((double)a)",
    "gammaln": "lgamma((double)a)",
    "digamma": "digamma(a)",
    "trigamma": "trigamma(a)",
}
_INTEGERS = {
    **_NUMBERS,
    **dict.fromkeys(("floor", "ceil", "trunc"), "a"),
    "add": "(u64)a + (u64)b",
    "subtract": "(u64)a - (u64)b",
    "multiply": "(u64)a * (u64)b",
    "negative": "0 - (u64)a",
    "absolute": "magnitude(a)",
    "square": "(u64)a * (u64)a",
    "reciprocal": "quotient((T)1, a)",
    "power": "raised(a, b)",
    "truncated_divide": "quotient(a, b)",
    "floor_divide": "quotient(a, b) - rounds_down(leftover(a, b), b)",
    "remainder": "leftover(a, b) + (rounds_down(leftover(a, b), b) ? b : 0)",
    "fmod": "leftover(a, b)",
    "gcd": "divisor(magnitude(a), magnitude(b))",
    "lcm": "a && b ? magnitude(a) / divisor(magnitude(a), magnitude(b)) * magnitude(b) : 0",
    "bitwise_and": "a & b",
    "bitwise_or": "a | b",
    "bitwise_xor": "a ^ b",
    "invert": "~a",
    "left_shift": "(u64)b < 8 * sizeof(T) ? (u64)a << b : 0",
    "right_shift": "(u64)b < 8 * sizeof(T) ? (T)(a >> b) : (T)-(a < 0)",
}
_BOOLS = {**_INTEGERS, "invert": "!a"}


def _working_type(dtype: DType) -> str:
    return "bool" if dtype is BOOL else c_type(FLOAT32 if dtype is FLOAT16 else dtype)


def _decoded(register: str, dtype: DType) -> str:
    return f"widen({register})" if dtype is FLOAT16 else f"as<{c_type(dtype)}>({register})"


def _encoded(expression: str, source: DType, dtype: DType) -> str:
    if dtype is FLOAT16:
        return f"narrow(({'double' if source is FLOAT64 else 'float'})({expression}))"
    if dtype is BOOL:
        return f"({expression}) != 0"
    if source.kind == "f" and dtype.kind != "f" and (dtype.itemsize < 4 or dtype is UINT32):
        expression = f"(i64)({expression})"  # so that it wraps, as on the CPU, and does not saturate
    return f"as<u{8 * dtype.itemsize}>(({c_type(dtype)})({expression}))"


def statement(name: str, dtype: DType, target: DType | None, inputs: Sequence[str], output: str) -> str:
    """C for one loop's work on one element."""
    if name == "copy":
        return f"{output} = {inputs[0]};"
    if name == "where":
        return f"{output} = {inputs[0]} ? {inputs[1]} : {inputs[2]};"
    if name == "cast":
        expression, dtype = "a", UINT8 if dtype is BOOL else dtype  # on the CPU the two have the same loops
    elif name in _TESTS:
        expression, target = _TESTS[name], BOOL
    else:
        expression = (_REALS if dtype.kind == "f" else _BOOLS if dtype is BOOL else _INTEGERS)[name]
    named = ", ".join(f"{letter} = {_decoded(register, dtype)}" for letter, register in zip("ab", inputs, strict=False))
    result = _encoded(expression, dtype, dtype if target is None else target)
    return f"{{ typedef {_working_type(dtype)} T; T {named}; {output} = {result}; }}"


def kernel_for(program: TileProgram, shape: Shape, memory: Sequence[Strided], scalars: Collection[int]) -> Kernel:
    """`scalars` are the slots of scalar operands.

    Lengths, strides and constants, such as the count that a mean divides by, are arguments: shapes share the source.
    """
    numbers: dict[str, int] = {}

    def number(value: int) -> str:
        if len(numbers) >= _MOST_NUMBERS:
            return f"({value})"
        numbers[f"n{len(numbers)}"] = value
        return f"n{len(numbers) - 1}"

    axes = merged_axes(shape, [each.strides for each in memory])
    lines, count = ["idx rest = i;"], 1
    for axis in reversed(range(len(axes))):
        length = number(axes[axis][0]) if axis else ""
        lines.append(f"idx c{axis} = rest % {length}; rest /= {length};" if axis else "idx c0 = rest;")
        count *= axes[axis][0]

    places, elements, reach = {}, [], 0
    for r, (each, size) in enumerate(zip(memory, program.itemsizes, strict=False)):
        steps = [axis[r + 1] // size for axis in axes]
        reach = max(reach, sum(abs(step) * axis[0] for step, axis in zip(steps, axes, strict=True)))
        terms = [f"c{axis}" if step == 1 else f"c{axis} * {number(step)}" for axis, step in enumerate(steps) if step]
        by_value = each.place.slot in scalars
        places[f"m{r}"] = "i64" if by_value else f"u{8 * size}*"
        elements.append(f"m{r}" if by_value else f"m{r}[{' + '.join(terms) or 0}]")

    lines += [f"u{8 * size} r{r};" for r, size in enumerate(program.itemsizes)]
    words = {}
    for r, data in enumerate(program.constants, len(memory)):
        words[f"k{r}"] = int.from_bytes(data, "little", signed=True)
        lines.append(f"r{r} = k{r};")
    unread = set(range(len(memory)))
    for loop, extra, (*inputs, output) in program.instructions:
        lines += [f"r{r} = {elements[r]};" for r in dict.fromkeys(inputs) if r in unread]
        unread -= {*inputs, output}
        lines.append(statement(*MEANINGS[loop, extra], [f"r{r}" for r in inputs], f"r{output}"))
        if output < len(memory):
            lines.append(f"{elements[output]} = r{output};")
    return Kernel("elementwise", "\n".join(lines), places, numbers, count, reach, words=words)
