# Written by `make stubs` from the operators' declarations. Do not edit.

from typing import Any

from engine.numpy.multiarray import ndarray

def abs(x: Any, out: Any = None) -> ndarray:
    """The absolute value."""
absolute = abs
def add(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The sum, with broadcasting."""
def all(a: Any, axis: Any = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """Whether no element over these axes, or over all, is zero."""
def amax(a: Any, axis: Any = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """The largest element over these axes or over all, or NaN if there is one."""
def amin(a: Any, axis: Any = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """The smallest element over these axes or over all, or NaN if there is one."""
def any(a: Any, axis: Any = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """Whether any element over these axes, or over all, is not zero."""
def append(arr: Any, values: Any, axis: int | None = None, out: Any = None) -> ndarray:
    """The two inputs joined along an axis, or flattened and joined."""
def arccos(x: Any, out: Any = None) -> ndarray:
    """The inverse cosine of each element."""
def arccosh(x: Any, out: Any = None) -> ndarray:
    """The inverse hyperbolic cosine of each element."""
def arcsin(x: Any, out: Any = None) -> ndarray:
    """The inverse sine of each element."""
def arcsinh(x: Any, out: Any = None) -> ndarray:
    """The inverse hyperbolic sine of each element."""
def arctan(x: Any, out: Any = None) -> ndarray:
    """The inverse tangent of each element."""
def arctan2(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The angle of the point with ordinate `x1` and abscissa `x2`, with broadcasting."""
def arctanh(x: Any, out: Any = None) -> ndarray:
    """The inverse hyperbolic tangent of each element."""
def argmax(a: Any, axis: int | None = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """The position of the first largest element or NaN, along an axis or in the flattened input.

    It is an int64 in mx.np, and has the input's dtype in mx.nd."""
def argmin(a: Any, axis: int | None = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """The position of the first smallest element or NaN, along an axis or in the flattened input.

    It is an int64 in mx.np, and has the input's dtype in mx.nd."""
def argsort(a: Any, axis: int | None = -1, kind: str | None = None, order: Any = None, out: Any = None) -> ndarray:
    """The positions that sort the input along an axis, or flattened."""
def around(x: Any, decimals: int = 0, out: Any = None) -> ndarray:
    """Each element rounded to this many decimals, and from halfway to the even digit."""
def bitwise_and(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The bits that two integers or booleans share, with broadcasting."""
def bitwise_not(x: Any, out: Any = None) -> ndarray:
    """Each integer or boolean with all its bits flipped."""
def bitwise_or(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The bits that either of two integers or booleans has, with broadcasting."""
def bitwise_xor(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The bits in which two integers or booleans differ, with broadcasting."""
def cbrt(x: Any, out: Any = None) -> ndarray:
    """The cube root of each element."""
def ceil(x: Any, out: Any = None) -> ndarray:
    """Each element rounded up."""
def copy(a: Any, out: Any = None) -> ndarray:
    """A copy."""
def copysign(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The first input's magnitude with the second's sign, with broadcasting."""
def cos(x: Any, out: Any = None) -> ndarray:
    """The cosine of each element."""
def cosh(x: Any, out: Any = None) -> ndarray:
    """The hyperbolic cosine of each element."""
def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> ndarray:
    """The running sum along an axis, or of the flattened input."""
def deg2rad(x: Any, out: Any = None) -> ndarray:
    """Degrees as radians."""
def degrees(x: Any, out: Any = None) -> ndarray:
    """Radians as degrees."""
def diag(array: Any, k: int = 0, out: Any = None) -> ndarray:
    """The diagonal of a matrix that is `k` above the main one, or a matrix with a vector there."""
def diagflat(array: Any, k: int = 0, out: Any = None) -> ndarray:
    """A square matrix with the flattened input on the diagonal that is `k` above the main one."""
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None) -> ndarray:
    """The elements whose position along `axis2` is `offset` more than along `axis1`, as a new last axis."""
def divide(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The quotient, with broadcasting."""
def dot(a: Any, b: Any, out: Any = None) -> ndarray:
    """The sum of products over the first input's last axis and the second's last but one, or its only one."""
def equal(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """Whether the inputs are equal, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def exp(x: Any, out: Any = None) -> ndarray:
    """The exponential of each element."""
def exp2(x: Any, out: Any = None) -> ndarray:
    """2 raised to each element."""
def expand_dims(a: Any, axis: int, out: Any = None) -> ndarray:
    """The input with a new axis of length 1 at this position."""
def expm1(x: Any, out: Any = None) -> ndarray:
    """One less than the exponential of each element."""
fabs = abs
def fix(x: Any, out: Any = None) -> ndarray:
    """Each element rounded towards zero."""
def flip(m: Any, axis: Any = None, out: Any = None) -> ndarray:
    """The elements in reverse order along these axes, or along all."""
def fliplr(m: Any, out: Any = None) -> ndarray:
    """The elements in reverse order along axis 1."""
def flipud(m: Any, out: Any = None) -> ndarray:
    """The elements in reverse order along axis 0."""
def floor(x: Any, out: Any = None) -> ndarray:
    """Each element rounded down."""
def floor_divide(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The quotient rounded down, with broadcasting."""
def fmax(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The larger of each pair, or the one that is not NaN."""
def fmin(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The smaller of each pair, or the one that is not NaN."""
def fmod(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The remainder, which has the dividend's sign."""
def gcd(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The greatest common divisor of two integers, with broadcasting."""
from numpy import get_printoptions as get_printoptions
def greater(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """Whether the first input is greater than the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def greater_equal(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """Whether the first input is at least the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def hypot(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The hypotenuse of a right triangle with these legs, with broadcasting."""
def inner(a: Any, b: Any, out: Any = None) -> ndarray:
    """The sum of products over the last axis of each input."""
invert = bitwise_not
def isfinite(x: Any, out: Any = None) -> ndarray:
    """Whether each element is neither infinite nor NaN."""
def isinf(x: Any, out: Any = None) -> ndarray:
    """Whether each element is infinite."""
def isnan(x: Any, out: Any = None) -> ndarray:
    """Whether each element is NaN."""
def isneginf(x: Any, out: Any = None) -> ndarray:
    """Whether each element is negative infinity."""
def isposinf(x: Any, out: Any = None) -> ndarray:
    """Whether each element is positive infinity."""
def kron(a: Any, b: Any, out: Any = None) -> ndarray:
    """The Kronecker product: a block of `b` times each element of `a`."""
def lcm(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The least common multiple of two integers, with broadcasting."""
def ldexp(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """`x1 * 2 ** x2`, with broadcasting."""
def left_shift(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The first integer's bits, moved left by the second, with broadcasting."""
def less(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """Whether the first input is less than the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def less_equal(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """Whether the first input is at most the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def log(x: Any, out: Any = None) -> ndarray:
    """The natural logarithm."""
def log10(x: Any, out: Any = None) -> ndarray:
    """The base-10 logarithm of each element."""
def log1p(x: Any, out: Any = None) -> ndarray:
    """The logarithm of one plus the value of each element."""
def log2(x: Any, out: Any = None) -> ndarray:
    """The base-2 logarithm of each element."""
def logaddexp(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """`log(exp(x1) + exp(x2))` without overflow, with broadcasting."""
def logical_and(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """Whether both inputs are nonzero, with broadcasting."""
def logical_not(x: Any, out: Any = None) -> ndarray:
    """Whether each element is zero."""
def logical_or(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """Whether either input is nonzero, with broadcasting."""
def logical_xor(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """Whether exactly one input is nonzero, with broadcasting."""
def matmul(a: Any, b: Any, out: Any = None) -> ndarray:
    """The matrix product over the last two axes; the others broadcast. A vector acts as a row or as a column."""
max = amax
def maximum(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The larger of each pair, or NaN if either is."""
min = amin
def minimum(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The smaller of each pair, or NaN if either is."""
def mod(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The remainder, which has the divisor's sign."""
def moveaxis(a: Any, source: Any, destination: Any, out: Any = None) -> ndarray:
    """The input with the `source` axes at the `destination` positions, and the others in their order."""
def multiply(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The product, with broadcasting."""
def nanprod(a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """The product of the elements that are not NaN, over these axes or over all."""
def nansum(a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """The sum of the elements that are not NaN, over these axes or over all."""
def negative(x: Any, out: Any = None) -> ndarray:
    """Each element with its sign changed."""
def not_equal(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """Whether the inputs differ, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def outer(a: Any, b: Any, out: Any = None) -> ndarray:
    """The product of each element of one flattened input with each of the other."""
def polyval(p: Any, x: Any, out: Any = None) -> ndarray:
    """The polynomial with coefficients `p`, highest power first, at each element of `x`."""
def positive(x: Any, out: Any = None) -> ndarray:
    """A copy."""
def power(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The first input raised to the second, with broadcasting."""
from numpy import printoptions as printoptions
rad2deg = degrees
radians = deg2rad
def ravel(x: Any, order: str = 'C', out: Any = None) -> ndarray:
    """A copy with one axis."""
def reciprocal(x: Any, out: Any = None) -> ndarray:
    """One over each element."""
remainder = mod
def repeat(a: Any, repeats: Any, axis: int | None = None, out: Any = None) -> ndarray:
    """Each element repeated along an axis, or in the flattened input. `repeats` is one count, or one for each."""
def reshape(a: Any, newshape: Any, order: str = 'C', out: Any = None) -> ndarray:
    """A copy in another shape. One length may be -1. With order "F", the first axis changes fastest."""
def resize(a: Any, new_shape: Any, out: Any = None) -> ndarray:
    """The flattened input, repeated or cut short to fill a shape."""
def right_shift(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The first integer's bits, moved right by the second, with broadcasting."""
def rint(x: Any, out: Any = None) -> ndarray:
    """Each element rounded to the nearest integer, and from halfway to the even one."""
def roll(a: Any, shift: Any, axis: Any = None, out: Any = None) -> ndarray:
    """The elements moved along these axes, or in flat order. Those that leave at one end enter at the other."""
def rollaxis(a: Any, axis: int, start: int = 0, out: Any = None) -> ndarray:
    """A copy with one axis moved to just before the one that is now at `start`."""
def rot90(m: Any, k: int = 1, axes: Any = (0, 1), out: Any = None) -> ndarray:
    """The input turned by `k` right angles, from the first of two axes towards the second."""
round = around
round_ = around
from numpy import set_printoptions as set_printoptions
def sign(x: Any, out: Any = None) -> ndarray:
    """-1, 0 or 1."""
def sin(x: Any, out: Any = None) -> ndarray:
    """The sine of each element."""
def sinh(x: Any, out: Any = None) -> ndarray:
    """The hyperbolic sine of each element."""
def sort(a: Any, axis: int | None = -1, kind: str | None = None, order: Any = None, out: Any = None) -> ndarray:
    """A copy in ascending order along an axis, or flattened."""
def sqrt(x: Any, out: Any = None) -> ndarray:
    """The square root of each element."""
def square(x: Any, out: Any = None) -> ndarray:
    """Each element times itself."""
def squeeze(a: Any, axis: Any = None, out: Any = None) -> ndarray:
    """The input without these axes of length 1, or without all such axes."""
def subtract(x1: Any, x2: Any, out: Any = None) -> ndarray:
    """The difference, with broadcasting."""
def sum(a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """The sum over these axes, or over all. It accumulates in 64 bits."""
def swapaxes(a: Any, axis1: int, axis2: int, out: Any = None) -> ndarray:
    """A copy with two axes exchanged."""
def take(a: Any, indices: Any, axis: int | None = None, mode: str = 'raise', out: Any = None) -> ndarray:
    """The entries at `indices` along an axis, or in the flattened input. `mode` is "raise", "clip" or "wrap"."""
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1, out: Any = None) -> ndarray:
    """For each index, the element at that position along the axis, and at the index's own along the others."""
def tan(x: Any, out: Any = None) -> ndarray:
    """The tangent of each element."""
def tanh(x: Any, out: Any = None) -> ndarray:
    """The hyperbolic tangent of each element."""
def tensordot(a: Any, b: Any, axes: Any = 2, out: Any = None) -> ndarray:
    """The sum of products over the last `axes` axes of one input and the first of the other, or over two lists."""
def tile(A: Any, reps: Any, out: Any = None) -> ndarray:
    """The whole input repeated this many times along each axis. The shorter of shape and `reps` gets leading 1s."""
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None) -> ndarray:
    """The sum of `diagonal`."""
def transpose(a: Any, axes: Any = None, out: Any = None) -> ndarray:
    """The axes in the given order, or reversed."""
def tril(m: Any, k: int = 0, out: Any = None) -> ndarray:
    """The matrices with zeros above the diagonal that is `k` above the main one."""
def triu(m: Any, k: int = 0, out: Any = None) -> ndarray:
    """The matrices with zeros below the diagonal that is `k` above the main one."""
true_divide = divide
trunc = fix
def vdot(a: Any, b: Any, out: Any = None) -> ndarray:
    """The sum of the products of the flattened inputs."""
