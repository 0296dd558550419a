# Written by `make stubs` from the operators' declarations. Do not edit.

from typing import Any

from engine.ndarray.ndarray import NDArray

class Methods:
    def abs(self, out: Any = None, name: Any = None) -> NDArray:
        """The absolute value."""
    def arccos(self, out: Any = None, name: Any = None) -> NDArray:
        """The inverse cosine of each element."""
    def arccosh(self, out: Any = None, name: Any = None) -> NDArray:
        """The inverse hyperbolic cosine of each element."""
    def arcsin(self, out: Any = None, name: Any = None) -> NDArray:
        """The inverse sine of each element."""
    def arcsinh(self, out: Any = None, name: Any = None) -> NDArray:
        """The inverse hyperbolic sine of each element."""
    def arctan(self, out: Any = None, name: Any = None) -> NDArray:
        """The inverse tangent of each element."""
    def arctanh(self, out: Any = None, name: Any = None) -> NDArray:
        """The inverse hyperbolic tangent of each element."""
    def argmax(self, axis: int | None = None, keepdims: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The position of the first largest element or NaN, along an axis or in the flattened input.

        It is an int64 in mx.np, and has the input's dtype in mx.nd."""
    def argmax_channel(self, out: Any = None, name: Any = None) -> NDArray:
        """The position of the first largest element along axis 1."""
    def argmin(self, axis: int | None = None, keepdims: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The position of the first smallest element or NaN, along an axis or in the flattened input.

        It is an int64 in mx.np, and has the input's dtype in mx.nd."""
    def argsort(self, axis: int | None = -1, is_ascend: bool = True, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
        """The positions that sort the input along an axis, or flattened; float32 by default."""
    def broadcast_axes(self, axis: Any = (), size: Any = (), out: Any = None, name: Any = None) -> NDArray:
        """The input with these axes of length 1 repeated to these sizes."""
    def broadcast_like(self, rhs: Any, lhs_axes: Any = None, rhs_axes: Any = None, out: Any = None, name: Any = None) -> NDArray:
        """The first input repeated to the second's shape, or along `lhs_axes` to the second's lengths at `rhs_axes`."""
    def broadcast_to(self, shape: Any, out: Any = None, name: Any = None) -> NDArray:
        """The input repeated along its axes of length 1. A 0 in `shape` keeps that axis as it is."""
    def cbrt(self, out: Any = None, name: Any = None) -> NDArray:
        """The cube root of each element."""
    def ceil(self, out: Any = None, name: Any = None) -> NDArray:
        """Each element rounded up."""
    def clip(self, a_min: Any, a_max: Any, out: Any = None, name: Any = None) -> NDArray:
        """Each element, limited to the interval from `a_min` to `a_max`."""
    def cos(self, out: Any = None, name: Any = None) -> NDArray:
        """The cosine of each element."""
    def cosh(self, out: Any = None, name: Any = None) -> NDArray:
        """The hyperbolic cosine of each element."""
    def cumsum(self, axis: int | None = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
        """The running sum along an axis, or of the flattened input."""
    def degrees(self, out: Any = None, name: Any = None) -> NDArray:
        """Radians as degrees."""
    def depth_to_space(self, block_size: int, out: Any = None, name: Any = None) -> NDArray:
        """Channels moved into square blocks of pixels: (n, c * b * b, h, w) becomes (n, c, h * b, w * b)."""
    def diag(self, k: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None, name: Any = None) -> NDArray:
        """The diagonal that is `k` above the main one of two axes, as the last axis. A vector is put on that diagonal."""
    def dot(self, rhs: Any, transpose_a: bool = False, transpose_b: bool = False, forward_stype: str | None = None, out: Any = None, name: Any = None) -> NDArray:
        """The sum of products over the last axis of `lhs` and the first of `rhs`. Transposing picks the other end."""
    def exp(self, out: Any = None, name: Any = None) -> NDArray:
        """The exponential of each element."""
    def expm1(self, out: Any = None, name: Any = None) -> NDArray:
        """One less than the exponential of each element."""
    def fix(self, out: Any = None, name: Any = None) -> NDArray:
        """Each element rounded towards zero."""
    def flip(self, axis: Any = None, out: Any = None, name: Any = None) -> NDArray:
        """The elements in reverse order along these axes, or along all."""
    def floor(self, out: Any = None, name: Any = None) -> NDArray:
        """Each element rounded down."""
    def log(self, out: Any = None, name: Any = None) -> NDArray:
        """The natural logarithm."""
    def log10(self, out: Any = None, name: Any = None) -> NDArray:
        """The base-10 logarithm of each element."""
    def log1p(self, out: Any = None, name: Any = None) -> NDArray:
        """The logarithm of one plus the value of each element."""
    def log2(self, out: Any = None, name: Any = None) -> NDArray:
        """The base-2 logarithm of each element."""
    def log_softmax(self, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The logarithm of `softmax`, without its underflow."""
    def max(self, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The largest element over these axes or over all, or NaN if there is one. With `exclude`, over the axes that are not named."""
    def mean(self, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The average over these axes, or over all. With `exclude`, over the axes that are not named."""
    def min(self, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The smallest element over these axes or over all, or NaN if there is one. With `exclude`, over the axes that are not named."""
    def nanprod(self, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The product of the elements that are not NaN, over these axes or over all. With `exclude`, over the axes that are not named."""
    def nansum(self, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The sum of the elements that are not NaN, over these axes or over all. With `exclude`, over the axes that are not named."""
    def norm(self, ord: int = 2, axis: Any = None, out_dtype: Any = None, keepdims: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The Euclidean length over these axes or over all or, with `ord=1`, the sum of absolute values."""
    def one_hot(self, depth: int, on_value: float = 1.0, off_value: float = 0.0, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
        """A new last axis that holds `on_value` at each index and `off_value` elsewhere. One out of range sets nothing."""
    def ones_like(self, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
        """Ones with the input's shape and, by default, its dtype."""
    def pad(self, mode: str, pad_width: Any, constant_value: float = 0, out: Any = None, name: Any = None) -> NDArray:
        """The input with a "constant", its "edge" or its mirror image ("reflect") around it.

        `pad_width` holds the widths before and after the first axis, then those of the second, and so on."""
    def pick(self, index: Any, axis: int = -1, keepdims: bool = False, mode: str = 'clip', out: Any = None, name: Any = None) -> NDArray:
        """One element along `axis` for each position along the other axes. `mode` is "clip", "wrap" or "raise"."""
    def prod(self, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The product over these axes, or over all. With `exclude`, over the axes that are not named."""
    def radians(self, out: Any = None, name: Any = None) -> NDArray:
        """Degrees as radians."""
    def rcbrt(self, out: Any = None, name: Any = None) -> NDArray:
        """One over the cube root."""
    def reciprocal(self, out: Any = None, name: Any = None) -> NDArray:
        """One over each element."""
    def relu(self, out: Any = None, name: Any = None) -> NDArray:
        """Each element, or 0 if it is negative."""
    def repeat(self, repeats: int, axis: int | None = None, out: Any = None, name: Any = None) -> NDArray:
        """Each element repeated along an axis, or in the flattened input."""
    def reshape_like(self, rhs: Any, lhs_begin: int | None = None, lhs_end: int | None = None, rhs_begin: int | None = None, rhs_end: int | None = None, out: Any = None, name: Any = None) -> NDArray:
        """The first input in the second's shape, or with a range of its axes replaced by a range of the second's."""
    def rint(self, out: Any = None, name: Any = None) -> NDArray:
        """Each element rounded to the nearest integer, and from halfway down."""
    def round(self, out: Any = None, name: Any = None) -> NDArray:
        """Each element rounded to the nearest integer, and from halfway away from zero."""
    def rsqrt(self, out: Any = None, name: Any = None) -> NDArray:
        """One over the square root."""
    def shape_array(self, out: Any = None, name: Any = None) -> NDArray:
        """The input's shape, as an int64 array."""
    def sigmoid(self, out: Any = None, name: Any = None) -> NDArray:
        """The logistic function, `1 / (1 + exp(-x))`."""
    def sign(self, out: Any = None, name: Any = None) -> NDArray:
        """-1, 0 or 1."""
    def sin(self, out: Any = None, name: Any = None) -> NDArray:
        """The sine of each element."""
    def sinh(self, out: Any = None, name: Any = None) -> NDArray:
        """The hyperbolic sine of each element."""
    def size_array(self, out: Any = None, name: Any = None) -> NDArray:
        """The input's number of elements, as an int64 array."""
    def slice(self, begin: Any, end: Any, step: Any = (), out: Any = None, name: Any = None) -> NDArray:
        """A copy of `x[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`. Entries may be None."""
    def slice_axis(self, axis: int, begin: int, end: int | None, out: Any = None, name: Any = None) -> NDArray:
        """A copy of the entries from `begin` up to `end` along one axis. Negative bounds count from its end."""
    def slice_like(self, shape_like: Any, axes: Any = (), out: Any = None, name: Any = None) -> NDArray:
        """A copy of the input's leading corner, as long as `shape_like` along these axes or along all."""
    def softmax(self, length: Any = None, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """`exp(data / temperature)`, scaled to sum to 1 along an axis.

        With `use_length`, only the first `length` elements of each line count, and the rest become 0."""
    def softmin(self, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """`softmax` of the negated input."""
    def sort(self, axis: int | None = -1, is_ascend: bool = True, out: Any = None, name: Any = None) -> NDArray:
        """A copy in order along an axis, or flattened."""
    def space_to_depth(self, block_size: int, out: Any = None, name: Any = None) -> NDArray:
        """Square blocks of pixels moved into channels: the inverse of `depth_to_space`."""
    def split(self, num_outputs: int, axis: int = 1, squeeze_axis: bool = False, out: Any = None, name: Any = None) -> Any:
        """The input cut into equal parts along an axis, which `squeeze_axis` removes if it then has length 1."""
    def split_v2(self, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False, out: Any = None, name: Any = None) -> Any:
        """The input cut along an axis, into this many equal parts or at these positions.

        `squeeze_axis` removes that axis, which must then have length 1 in each part."""
    def sqrt(self, out: Any = None, name: Any = None) -> NDArray:
        """The square root of each element."""
    def square(self, out: Any = None, name: Any = None) -> NDArray:
        """Each element times itself."""
    def sum(self, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
        """The sum over these axes, or over all. With `exclude`, over the axes that are not named."""
    def swapaxes(self, dim1: int = 0, dim2: int = 0, out: Any = None, name: Any = None) -> NDArray:
        """The input with two axes exchanged."""
    def take(self, indices: Any, axis: int = 0, mode: str = 'clip', out: Any = None, name: Any = None) -> NDArray:
        """The entries at `indices` along an axis. `mode` is "clip", "wrap" or "raise"."""
    def tan(self, out: Any = None, name: Any = None) -> NDArray:
        """The tangent of each element."""
    def tanh(self, out: Any = None, name: Any = None) -> NDArray:
        """The hyperbolic tangent of each element."""
    def tile(self, reps: Any, out: Any = None, name: Any = None) -> NDArray:
        """The whole input repeated this many times along each axis. The shorter of shape and `reps` gets leading 1s."""
    def topk(self, axis: int | None = -1, k: int = 1, ret_typ: str = 'indices', is_ascend: bool = False, dtype: Any = None, out: Any = None, name: Any = None) -> Any:
        """The `k` largest elements along an axis, or the smallest with `is_ascend`, in order. `k` below 1 means all.

        `ret_typ` asks for their "indices" (float32 unless `dtype` is given), their "value", "both" (values first), or a
        "mask" of the input's shape that is 1 where they are."""
    def transpose(self, axes: Any = None, out: Any = None, name: Any = None) -> NDArray:
        """A copy with the axes in the given order, or reversed."""
    def trunc(self, out: Any = None, name: Any = None) -> NDArray:
        """Each element rounded towards zero."""
    def zeros_like(self, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
        """Zeros with the input's shape and, by default, its dtype."""
