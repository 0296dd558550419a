# Written by `make stubs` from the operators' declarations. Do not edit.

from typing import Any

from engine.ndarray.ndarray import NDArray

def Activation(data: Any, act_type: str, out: Any = None, name: Any = None) -> NDArray:
    """Apply "relu", "sigmoid", "tanh", "softrelu" or "softsign" to each element."""
def BatchNorm(data: Any, gamma: Any, beta: Any, moving_mean: Any, moving_var: Any, eps: float = 0.001, momentum: float = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, axis: int = 1, cudnn_off: bool = False, out: Any = None, name: Any = None) -> Any:
    """`(data - mean) / sqrt(variance + eps) * gamma + beta`, for each position along `axis`.

    In training, unless `use_global_stats`, the statistics are the batch's, and the moving ones step towards them in
    place. Otherwise they are the moving ones. `fix_gamma` takes gamma as 1. `output_mean_var` adds two results: the
    mean and `1 / sqrt(variance + eps)`."""
BatchNorm_v1 = BatchNorm
def BilinearSampler(data: Any, grid: Any, cudnn_off: bool | None = None, out: Any = None, name: Any = None) -> NDArray:
    """The images at the points whose x and y, from -1 to 1, are the two channels of `grid`. Outside they are 0."""
def BlockGrad(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """A copy through which no gradient flows."""
def CTCLoss(data: Any, label: Any, data_lengths: Any = None, label_lengths: Any = None, use_data_lengths: bool = False, use_label_lengths: bool = False, blank_label: str = 'first', out: Any = None, name: Any = None) -> NDArray:
    """For scores of shape (steps, batch, classes), minus the log probability of each label under any alignment.

    The blank is the "first" or the "last" class. Without `label_lengths` a label ends at its first 0 or, if the blank
    is last, its first -1. A label that is too long for its steps has a loss and a gradient of 0."""
def Cast(data: Any, dtype: Any, out: Any = None, name: Any = None) -> NDArray:
    """Convert each element to `dtype`. Floats become integers by dropping the fraction."""
def Concat(*data: Any, dim: int = 1, num_args: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The inputs joined along an existing axis."""
def Convolution(data: Any, weight: Any, bias: Any = None, *, kernel: Any, stride: Any = (), dilate: Any = (), pad: Any = (), num_filter: int, num_group: int = 1, workspace: int = 1024, no_bias: bool = False, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, out: Any = None, name: Any = None) -> NDArray:
    """Slides `num_filter` filters over 1 to 3 spatial axes, without flipping them, and adds a bias.

    The weight has shape (num_filter, channels / num_group, *kernel). A `layout` that ends in C puts the channels of the
    data, the weight and the result last. `workspace` and the cuDNN options are speed hints, and change nothing."""
Convolution_v1 = Convolution
def Correlation(data1: Any, data2: Any, kernel_size: int = 1, max_displacement: int = 1, stride1: int = 1, stride2: int = 1, pad_size: int = 0, is_multiply: bool = True, out: Any = None, name: Any = None) -> NDArray:
    """The mean product, or else absolute difference, of the first images' patches and the second's displaced ones.

    Patches are `stride1` apart. There is a channel for each displacement, row by row, in steps of `stride2`."""
def Crop(*data: Any, offset: Any = (0, 0), h_w: Any = (0, 0), center_crop: bool = False, num_args: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """A window of the first input, as large as the second input or else as `h_w`, at `offset` or in the middle."""
def Deconvolution(data: Any, weight: Any, bias: Any = None, *, kernel: Any, stride: Any = (), dilate: Any = (), pad: Any = (), adj: Any = (), target_shape: Any = (), num_filter: int, num_group: int = 1, workspace: int = 512, no_bias: bool = True, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, out: Any = None, name: Any = None) -> NDArray:
    """The transpose of `Convolution`, with a weight of shape (channels, num_filter / num_group, *kernel).

    `pad` is cut from both ends of each spatial axis of the result, and `adj` is added at its far end. A `target_shape`
    chooses both."""
def Dropout(data: Any, p: Any = 0.5, mode: Any = 'training', axes: Any = (), cudnn_off: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Zero each element with probability `p`, and divide the rest by `1 - p`. A choice is shared along `axes`.

    Outside training this only copies, unless `mode` is "always". `cudnn_off` is a speed hint."""
def ElementWiseSum(*args: Any, num_args: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The sum of all the arguments."""
def Embedding(data: Any, weight: Any, input_dim: int, output_dim: int, dtype: Any = None, sparse_grad: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The rows of `weight` that `data` names. An index outside the table gets its first or last row."""
def Flatten(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """A matrix with one row for each entry of the first axis."""
def FullyConnected(data: Any, weight: Any, bias: Any = None, num_hidden: int | None = None, no_bias: bool = False, flatten: bool = True, out: Any = None, name: Any = None) -> NDArray:
    """`data @ weight.T + bias`, for a weight of shape (num_hidden, features).

    The features are all axes of `data` but the first or, without `flatten`, only the last."""
def GridGenerator(data: Any, transform_type: str, target_shape: Any = (0, 0), out: Any = None, name: Any = None) -> NDArray:
    """A grid for `BilinearSampler`, from rows of six "affine" coefficients or from a "warp" of each pixel."""
def GroupNorm(data: Any, gamma: Any, beta: Any, num_groups: int = 1, eps: float = 1e-05, output_mean_var: bool = False, out: Any = None, name: Any = None) -> Any:
    """Standardizes each group of channels of each example, then scales and shifts it.

    gamma and beta have one value for each group or, as in MXNet 2, for each channel. `output_mean_var` adds two
    results: the mean and `sqrt(variance + eps)`."""
def InstanceNorm(data: Any, gamma: Any, beta: Any, eps: float = 0.001, out: Any = None, name: Any = None) -> NDArray:
    """Standardizes each channel of each example, then scales and shifts it by that channel's gamma and beta."""
def L2Normalization(data: Any, eps: float = 1e-10, mode: str = 'instance', out: Any = None, name: Any = None) -> NDArray:
    """`data / sqrt(s + eps)`, where `s` sums the squares over an "instance", its "channel" or "spatial" axes."""
def LRN(data: Any, alpha: float = 0.0001, beta: float = 0.75, knorm: float = 2, *, nsize: int, out: Any = None, name: Any = None) -> NDArray:
    """`data / (knorm + alpha / nsize * s) ** beta`, where `s` sums the squares of the `nsize` nearest channels."""
def LayerNorm(data: Any, gamma: Any, beta: Any, axis: int = -1, eps: float = 1e-05, output_mean_var: bool = False, out: Any = None, name: Any = None) -> Any:
    """Standardizes each line along `axis`, then scales it by gamma and shifts it by beta.

    `output_mean_var` adds two results: the mean and `sqrt(variance + eps)`."""
def LeakyReLU(data: Any, gamma: Any = None, act_type: str = 'leaky', slope: float = 0.25, lower_bound: float = 0.125, upper_bound: float = 0.334, out: Any = None, name: Any = None) -> Any:
    """The activation "leaky", "prelu", "rrelu", "elu", "selu" or "gelu".

    Below zero, "leaky" has the given `slope`, and "elu" is `slope * (exp(x) - 1)`. The slope of "prelu" is gamma, with
    one value or one for each channel. That of "rrelu" is uniform between the bounds in training, and else their mean;
    the slopes are its second result."""
def LinearRegressionOutput(data: Any, label: Any, grad_scale: float = 1.0, out: Any = None, name: Any = None) -> NDArray:
    """The data. Its gradient is that of half the squared error, averaged over each example's elements, times `grad_scale`."""
def LogisticRegressionOutput(data: Any, label: Any, grad_scale: float = 1.0, out: Any = None, name: Any = None) -> NDArray:
    """The sigmoid of the data. Its gradient is that of the cross entropy, averaged over each example's elements, times `grad_scale`."""
def MAERegressionOutput(data: Any, label: Any, grad_scale: float = 1.0, out: Any = None, name: Any = None) -> NDArray:
    """The data. Its gradient is that of the absolute error, averaged over each example's elements, times `grad_scale`."""
def MakeLoss(data: Any, grad_scale: float = 1.0, valid_thresh: float = 0.0, normalization: str = 'null', out: Any = None, name: Any = None) -> NDArray:
    """The data, as a loss: its gradient is `grad_scale`, whatever arrives from later operators.

    "batch" normalization divides that by the number of examples, and "valid" by the elements above `valid_thresh`."""
def Pad(data: Any, mode: str, pad_width: Any, constant_value: float = 0, out: Any = None, name: Any = None) -> NDArray:
    """The input with a "constant", its "edge" or its mirror image ("reflect") around it.

    `pad_width` holds the widths before and after the first axis, then those of the second, and so on."""
def Pooling(data: Any, kernel: Any = (), pool_type: str = 'max', global_pool: bool = False, cudnn_off: bool = False, pooling_convention: str = 'valid', stride: Any = (), pad: Any = (), p_value: int | None = None, count_include_pad: bool | None = None, layout: str | None = None, out: Any = None, name: Any = None) -> NDArray:
    """The "max", "avg", "sum" or "lp" norm of each window over 1 to 3 spatial axes, or of the whole image.

    The convention "valid" drops a last window that overhangs the padding, and "full" keeps it. "same" starts a window
    at every `stride`-th element. An average counts the padding unless `count_include_pad` is False."""
Pooling_v1 = Pooling
def RNN(data: Any, parameters: Any, state: Any, state_cell: Any = None, sequence_length: Any = None, *, state_size: int, num_layers: int, bidirectional: bool = False, mode: str, p: float = 0.0, state_outputs: bool = False, projection_size: int | None = None, lstm_state_clip_min: float | None = None, lstm_state_clip_max: float | None = None, lstm_state_clip_nan: bool = False, use_sequence_length: bool = False, out: Any = None, name: Any = None) -> Any:
    """Runs layers of "lstm", "gru", "rnn_relu" or "rnn_tanh" cells over data of shape (steps, batch, features).

    `state`, and an LSTM's `state_cell`, have shape (layers * directions, batch, state_size); `state_outputs` adds their
    final values as results. `parameters` holds each layer's and direction's input and state weights, then the biases in
    the same order. In training, each layer's input but the first is dropped out with probability `p`.

    With `projection_size`, an LSTM's state and output pass through a third weight, and have that size.
    Past an example's `sequence_length` its output is 0 and its state is kept. An LSTM's cell may be clipped at each
    step, and with `lstm_state_clip_nan` a NaN there becomes the minimum. Both are slower, being planned step by step."""
def ROIPooling(data: Any, rois: Any, pooled_size: Any, spatial_scale: float, out: Any = None, name: Any = None) -> NDArray:
    """The maximum in each cell of a `pooled_size` grid over each region, or 0 for a cell outside the images.

    A row of `rois` is an image's position in the batch and the region's left, top, right and bottom, which
    `spatial_scale` turns into pixels."""
def Reshape(data: Any, shape: Any = None, reverse: bool = False, target_shape: Any = None, keep_highest: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """A copy in another shape, in which some lengths may be codes.

    0 keeps an axis, -1 is worked out from the rest, -2 keeps all remaining axes, -3 merges two axes, and -4 splits an
    axis into the two lengths that follow. With `reverse`, codes and axes are matched from the right.

    The older `target_shape` has 0 for the length to work out, and `keep_highest` keeps its first axis."""
def SVMOutput(data: Any, label: Any, margin: float = 1.0, regularization_coefficient: float = 1.0, use_linear: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The data. Its gradient is that of each class's squared hinge loss against the rest, times the coefficient.

    With `use_linear`, the loss is not squared."""
def SequenceLast(data: Any, sequence_length: Any = None, use_sequence_length: bool = False, axis: int = 0, out: Any = None, name: Any = None) -> NDArray:
    """The last step of each sequence. Of the first two axes, `axis` is the steps and the other the sequences."""
def SequenceMask(data: Any, sequence_length: Any = None, use_sequence_length: bool = False, value: float = 0.0, axis: int = 0, out: Any = None, name: Any = None) -> NDArray:
    """The input with `value` at the steps past each sequence's length; a plain copy unless `use_sequence_length`.

    Of the first two axes, `axis` is the steps and the other the sequences."""
def SequenceReverse(data: Any, sequence_length: Any = None, use_sequence_length: bool = False, axis: int = 0, out: Any = None, name: Any = None) -> NDArray:
    """Each sequence backwards, with its padding left in place. The steps run along the first axis."""
def SliceChannel(data: Any, num_outputs: int, axis: int = 1, squeeze_axis: bool = False, out: Any = None, name: Any = None) -> Any:
    """The input cut into equal parts along an axis, which `squeeze_axis` removes if it then has length 1."""
def Softmax(data: Any, label: Any, grad_scale: float = 1.0, ignore_label: float = -1.0, multi_output: bool = False, use_ignore: bool = False, preserve_shape: bool = False, normalization: str = 'null', out_grad: bool = False, smooth_alpha: float = 0.0, out: Any = None, name: Any = None) -> NDArray:
    """The softmax of the data. Its gradient is that of the cross entropy with the labels, times `grad_scale`.

    The classes are all axes but the first, axis 1 with `multi_output`, or the last with `preserve_shape`. Labels are
    class numbers, or probabilities in the data's shape. The rest shapes the gradient of class numbers:

    use_ignore : the label `ignore_label` gives none
    normalization : "batch" divides it by the number of examples, and "valid" by the labels other than `ignore_label`
    smooth_alpha : this much of each label's probability is shared among the other classes

    The gradient that arrives from later operators is multiplied in only with `out_grad`."""
def SoftmaxActivation(data: Any, mode: str = 'instance', out: Any = None, name: Any = None) -> NDArray:
    """`softmax` over all axes but the first ("instance"), or along axis 1 ("channel")."""
SoftmaxOutput = Softmax
def SpatialTransformer(data: Any, loc: Any, target_shape: Any = (0, 0), transform_type: str = 'affine', sampler_type: str = 'bilinear', cudnn_off: bool | None = None, out: Any = None, name: Any = None) -> NDArray:
    """Each image resampled to `target_shape`, through the affine map whose six coefficients are its row of `loc`."""
def SwapAxis(data: Any, dim1: int = 0, dim2: int = 0, out: Any = None, name: Any = None) -> NDArray:
    """The input with two axes exchanged."""
def UpSampling(*data: Any, scale: int, num_filter: int = 0, sample_type: str, multi_input_mode: str = 'concat', workspace: int = 512, num_args: int | None = None, out: Any = None, name: Any = None) -> NDArray:
    """Enlarges images `scale` times.

    "nearest" repeats pixels. Further inputs are brought to the first one's new size, and then "concat" joins their
    channels or "sum" adds them. "bilinear" takes data and a weight, and deconvolves each of the `num_filter` channels
    with a kernel whose side is `2 * scale - scale % 2`."""
def _rnn_param_concat(*data: Any, dim: int = 1, num_args: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """`concat`, under the name that graphs give it when it joins the parameters of `RNN`."""
def abs(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The absolute value."""
def adam_update(weight: Any, grad: Any, mean: Any, var: Any, lr: Any, beta1: Any = 0.9, beta2: Any = 0.999, epsilon: Any = 1e-08, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, lazy_update: Any = True, out: Any = None, name: Any = None) -> NDArray:
    """One step of adam: returns the new weight, and changes the states in place."""
def add(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The sum, with broadcasting.

    Either input may be a number. If both are, so is the result."""
add_n = ElementWiseSum
def all_finite(data: Any, init_output: bool = True, out: Any = None, name: Any = None) -> NDArray:
    """A float32 that is 1 if no element is infinite or NaN, and else 0."""
def amp_cast(data: Any, dtype: Any, out: Any = None, name: Any = None) -> NDArray:
    """Floats converted to `dtype`. Integers stay as they are."""
def amp_multicast(*data: Any, num_outputs: int | None = None, cast_narrow: bool = False, num_args: Any = None, out: Any = None, name: Any = None) -> Any:
    """The inputs, with the floats converted to the widest of their types, or to the narrowest."""
def arccos(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse cosine of each element."""
def arccosh(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse hyperbolic cosine of each element."""
def arcsin(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse sine of each element."""
def arcsinh(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse hyperbolic sine of each element."""
def arctan(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse tangent of each element."""
def arctanh(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse hyperbolic tangent of each element."""
def argmax(data: Any, axis: int | None = None, keepdims: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The position of the first largest element or NaN, along an axis or in the flattened input.

    It is an int64 in mx.np, and has the input's dtype in mx.nd."""
def argmax_channel(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The position of the first largest element along axis 1."""
def argmin(data: Any, axis: int | None = None, keepdims: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The position of the first smallest element or NaN, along an axis or in the flattened input.

    It is an int64 in mx.np, and has the input's dtype in mx.nd."""
def argsort(data: Any, axis: int | None = -1, is_ascend: bool = True, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The positions that sort the input along an axis, or flattened; float32 by default."""
def batch_dot(lhs: Any, rhs: Any, transpose_a: bool = False, transpose_b: bool = False, forward_stype: str | None = None, out: Any = None, name: Any = None) -> NDArray:
    """The matrix products over the last two axes, for each position along the others."""
def batch_take(a: Any, indices: Any, out: Any = None, name: Any = None) -> NDArray:
    """One element of each row."""
def broadcast_add(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The sum, with broadcasting."""
def broadcast_axes(data: Any, axis: Any = (), size: Any = (), out: Any = None, name: Any = None) -> NDArray:
    """The input with these axes of length 1 repeated to these sizes."""
broadcast_axis = broadcast_axes
def broadcast_div(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The quotient, with broadcasting. That of integers is rounded towards zero, and is 0 for a divisor of 0."""
def broadcast_equal(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the inputs are equal, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def broadcast_greater(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the first input is greater than the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def broadcast_greater_equal(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the first input is at least the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def broadcast_hypot(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The hypotenuse of a right triangle with these legs, with broadcasting."""
def broadcast_lesser(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the first input is less than the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def broadcast_lesser_equal(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the first input is at most the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
def broadcast_like(lhs: Any, rhs: Any, lhs_axes: Any = None, rhs_axes: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The first input repeated to the second's shape, or along `lhs_axes` to the second's lengths at `rhs_axes`."""
def broadcast_logical_and(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether both inputs are nonzero, with broadcasting."""
def broadcast_logical_or(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether either input is nonzero, with broadcasting."""
def broadcast_logical_xor(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether exactly one input is nonzero, with broadcasting."""
def broadcast_maximum(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The larger of each pair, or NaN if either is."""
def broadcast_minimum(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The smaller of each pair, or NaN if either is."""
def broadcast_minus(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The difference, with broadcasting."""
def broadcast_mod(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The remainder, which has the divisor's sign, and is 0 for a divisor of 0."""
def broadcast_mul(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The product, with broadcasting."""
def broadcast_not_equal(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the inputs differ, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype."""
broadcast_plus = broadcast_add
def broadcast_power(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The first input raised to the second, with broadcasting."""
broadcast_sub = broadcast_minus
def broadcast_to(data: Any, shape: Any, out: Any = None, name: Any = None) -> NDArray:
    """The input repeated along its axes of length 1. A 0 in `shape` keeps that axis as it is."""
cast = Cast
def cast_storage(data: Any, stype: str, out: Any = None, name: Any = None) -> NDArray:
    """A copy. Only "default" storage is supported."""
def cbrt(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The cube root of each element."""
def ceil(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Each element rounded up."""
def choose_element_0index(data: Any, index: Any, axis: int = -1, keepdims: bool = False, mode: str = 'clip', out: Any = None, name: Any = None) -> NDArray:
    """One element along `axis` for each position along the other axes. `mode` is "clip", "wrap" or "raise"."""
def clip(data: Any, a_min: Any, a_max: Any, out: Any = None, name: Any = None) -> NDArray:
    """Each element, limited to the interval from `a_min` to `a_max`."""
def col2im(data: Any, output_size: Any, kernel: Any, stride: Any = (), dilate: Any = (), pad: Any = (), out: Any = None, name: Any = None) -> NDArray:
    """Images of `output_size`, in which each element is the sum of those that `im2col` would copy from it."""
concat = Concat
def cos(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The cosine of each element."""
def cosh(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The hyperbolic cosine of each element."""
def crop(data: Any, begin: Any, end: Any, step: Any = (), out: Any = None, name: Any = None) -> NDArray:
    """A copy of `x[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`. Entries may be None."""
ctc_loss = CTCLoss
def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The running sum along an axis, or of the flattened input."""
def degrees(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Radians as degrees."""
def depth_to_space(data: Any, block_size: int, out: Any = None, name: Any = None) -> NDArray:
    """Channels moved into square blocks of pixels: (n, c * b * b, h, w) becomes (n, c, h * b, w * b)."""
def diag(data: Any, k: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None, name: Any = None) -> NDArray:
    """The diagonal that is `k` above the main one of two axes, as the last axis. A vector is put on that diagonal."""
def digamma(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The derivative of `gammaln` of each element."""
def divide(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The quotient, with broadcasting. That of integers is rounded towards zero, and is 0 for a divisor of 0.

    Either input may be a number. If both are, so is the result."""
def dot(lhs: Any, rhs: Any, transpose_a: bool = False, transpose_b: bool = False, forward_stype: str | None = None, out: Any = None, name: Any = None) -> NDArray:
    """The sum of products over the last axis of `lhs` and the first of `rhs`. Transposing picks the other end."""
elemwise_add = broadcast_add
elemwise_div = broadcast_div
elemwise_mul = broadcast_mul
elemwise_sub = broadcast_minus
def equal(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the inputs are equal, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype.

    Either input may be a number. If both are, so is the result."""
def erf(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The error function of each element."""
def erfinv(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse error function of each element."""
def exp(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The exponential of each element."""
def expand_dims(data: Any, axis: int, out: Any = None, name: Any = None) -> NDArray:
    """The input with a new axis of length 1 at this position."""
def expm1(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """One less than the exponential of each element."""
def fill_element_0index(lhs: Any, mhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """A copy of the matrix `lhs` in which row `i` has `mhs[i]` in column `rhs[i]`."""
def fix(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Each element rounded towards zero."""
flatten = Flatten
def flip(data: Any, axis: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The elements in reverse order along these axes, or along all."""
def floor(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Each element rounded down."""
def ftml_update(weight: Any, grad: Any, d: Any, v: Any, z: Any, lr: Any, beta1: Any = 0.6, beta2: Any = 0.999, epsilon: Any = 1e-08, t: Any = 1, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_grad: Any = -1.0, out: Any = None, name: Any = None) -> NDArray:
    """One step of ftml: returns the new weight, and changes the states in place."""
def ftrl_update(weight: Any, grad: Any, z: Any, n: Any, lr: Any, lamda1: Any = 0.01, beta: Any = 1.0, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, out: Any = None, name: Any = None) -> NDArray:
    """One step of ftrl: returns the new weight, and changes the states in place."""
def gamma(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The gamma function of each element."""
def gammaln(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The logarithm of the absolute gamma function of each element."""
def gather_nd(data: Any, indices: Any, out: Any = None, name: Any = None) -> NDArray:
    """`data[indices[0], indices[1], ...]`."""
def greater(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the first input is greater than the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype.

    Either input may be a number. If both are, so is the result."""
def greater_equal(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the first input is at least the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype.

    Either input may be a number. If both are, so is the result."""
def hard_sigmoid(data: Any, alpha: float = 0.2, beta: float = 0.5, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * x + beta`, limited to the interval from 0 to 1."""
def identity(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """A copy."""
def im2col(data: Any, kernel: Any, stride: Any = (), dilate: Any = (), pad: Any = (), out: Any = None, name: Any = None) -> NDArray:
    """The windows that a convolution would see, in the shape (batch, channels * taps, windows)."""
def khatri_rao(*args: Any, num_args: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The Kronecker product of the matrices' first columns, beside that of their second columns, and so on."""
def lamb_update_phase1(weight: Any, grad: Any, mean: Any, var: Any, beta1: Any = 0.9, beta2: Any = 0.999, epsilon: Any = 1e-06, t: Any = 1, wd: Any = 0.0, rescale_grad: Any = 1.0, bias_correction: bool = True, clip_gradient: float = -1.0, out: Any = None, name: Any = None) -> NDArray:
    """The direction of a LAMB step. Changes `mean` and `var` in place."""
def lamb_update_phase2(weight: Any, g: Any, r1: Any, r2: Any, lr: Any, lower_bound: float = -1.0, upper_bound: float = -1.0, out: Any = None, name: Any = None) -> NDArray:
    """The weight after a LAMB step in direction `g`. `r1` and `r2` are the norms of the weight and of `g`."""
def lesser(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the first input is less than the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype.

    Either input may be a number. If both are, so is the result."""
def lesser_equal(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the first input is at most the second, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype.

    Either input may be a number. If both are, so is the result."""
def linalg_det(A: Any, out: Any = None, name: Any = None) -> NDArray:
    """The determinant of each matrix."""
def linalg_extractdiag(A: Any, offset: int = 0, out: Any = None, name: Any = None) -> NDArray:
    """The diagonal that is `offset` above the main one."""
def linalg_extracttrian(A: Any, offset: int = 0, lower: bool = True, out: Any = None, name: Any = None) -> NDArray:
    """The lower triangle's entries row by row, or the upper one's column by column. `offset`'s sign decides which."""
def linalg_gelqf(A: Any, out: Any = None, name: Any = None) -> Any:
    """`Q` with orthonormal rows, and a lower triangular `L`, such that `L @ Q` is `A`."""
def linalg_gemm(A: Any, B: Any, C: Any, transpose_a: bool = False, transpose_b: bool = False, alpha: float = 1.0, beta: float = 1.0, axis: int = -2, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B + beta * C`, with `A` or `B` transposed first. The rows run along `axis`."""
def linalg_gemm2(A: Any, B: Any, transpose_a: bool = False, transpose_b: bool = False, alpha: float = 1.0, axis: int = -2, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B`, with either transposed first. The rows run along `axis`."""
def linalg_inverse(A: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse of each matrix."""
def linalg_makediag(A: Any, offset: int = 0, out: Any = None, name: Any = None) -> NDArray:
    """Square matrices with the last axis of `A` on the diagonal that is `offset` above the main one."""
def linalg_maketrian(A: Any, offset: int = 0, lower: bool = True, out: Any = None, name: Any = None) -> NDArray:
    """The triangular matrices from which `extracttrian` would give `A`."""
def linalg_potrf(A: Any, out: Any = None, name: Any = None) -> NDArray:
    """The Cholesky factor: the lower triangular `L` for which `L @ L.T` is the positive definite `A`."""
def linalg_potri(A: Any, out: Any = None, name: Any = None) -> NDArray:
    """The inverse of the matrix whose Cholesky factor is `A`."""
def linalg_slogdet(A: Any, out: Any = None, name: Any = None) -> Any:
    """The sign of each determinant, and the logarithm of its absolute value."""
def linalg_sumlogdiag(A: Any, out: Any = None, name: Any = None) -> NDArray:
    """The sum of the logarithms of each diagonal."""
def linalg_syevd(A: Any, out: Any = None, name: Any = None) -> Any:
    """A symmetric matrix's eigenvectors, as rows whose largest entry is positive, and its ascending eigenvalues."""
def linalg_syrk(A: Any, transpose: bool = False, alpha: float = 1.0, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ A.T` or, with `transpose`, `alpha * A.T @ A`."""
def linalg_trmm(A: Any, B: Any, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: float = 1.0, out: Any = None, name: Any = None) -> NDArray:
    """`alpha * A @ B`, or `alpha * B @ A` with `rightside`, for one triangle of `A` or its transpose."""
def linalg_trsm(A: Any, B: Any, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: float = 1.0, out: Any = None, name: Any = None) -> NDArray:
    """The `X` for which `A @ X`, or `X @ A` with `rightside`, is `alpha * B`. The options are those of `trmm`."""
def log(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The natural logarithm."""
def log10(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The base-10 logarithm of each element."""
def log1p(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The logarithm of one plus the value of each element."""
def log2(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The base-2 logarithm of each element."""
def log_softmax(data: Any, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The logarithm of `softmax`, without its underflow."""
def logical_and(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether both inputs are nonzero, with broadcasting.

    Either input may be a number. If both are, so is the result."""
def logical_not(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether each element is zero."""
def logical_or(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether either input is nonzero, with broadcasting.

    Either input may be a number. If both are, so is the result."""
def logical_xor(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether exactly one input is nonzero, with broadcasting.

    Either input may be a number. If both are, so is the result."""
make_loss = MakeLoss
def max(data: Any, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The largest element over these axes or over all, or NaN if there is one. With `exclude`, over the axes that are not named."""
max_axis = max
def maximum(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The larger of each pair, or NaN if either is.

    Either input may be a number. If both are, so is the result."""
def mean(data: Any, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The average over these axes, or over all. With `exclude`, over the axes that are not named."""
def min(data: Any, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The smallest element over these axes or over all, or NaN if there is one. With `exclude`, over the axes that are not named."""
min_axis = min
def minimum(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The smaller of each pair, or NaN if either is.

    Either input may be a number. If both are, so is the result."""
def modulo(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The remainder, which has the divisor's sign, and is 0 for a divisor of 0.

    Either input may be a number. If both are, so is the result."""
def moments(data: Any, axes: Any = None, keepdims: bool = False, out: Any = None, name: Any = None) -> Any:
    """The mean and the variance over these axes, or over all."""
def moveaxis(tensor: Any, source: Any, destination: Any, out: Any = None, name: Any = None) -> NDArray:
    """The input with the `source` axes at the `destination` positions, and the others in their order."""
def mp_nag_mom_update(weight: Any, grad: Any, mom: Any, weight32: Any, lr: Any, momentum: Any = 0.0, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, out: Any = None, name: Any = None) -> NDArray:
    """One step of nag: returns the new weight, and changes the states in place."""
def mp_sgd_mom_update(weight: Any, grad: Any, mom: Any, weight32: Any, lr: Any, momentum: Any = 0.0, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, lazy_update: Any = True, out: Any = None, name: Any = None) -> NDArray:
    """One step of sgd: returns the new weight, and changes the states in place."""
def mp_sgd_update(weight: Any, grad: Any, weight32: Any, lr: Any, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, lazy_update: Any = True, out: Any = None, name: Any = None) -> NDArray:
    """One step of sgd: returns the new weight, and changes the states in place."""
def multi_all_finite(*data: Any, num_arrays: int | None = None, init_output: bool = True, num_args: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """A float32 that is 1 if no element of any input is infinite or NaN, and else 0."""
def multi_sum_sq(*data: Any, num_arrays: int | None = None, num_args: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The sum of each input's squares, as a float32 vector."""
def multiply(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The product, with broadcasting.

    Either input may be a number. If both are, so is the result."""
def nag_mom_update(weight: Any, grad: Any, mom: Any, lr: Any, momentum: Any = 0.0, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, out: Any = None, name: Any = None) -> NDArray:
    """One step of nag: returns the new weight, and changes the states in place."""
def nanprod(data: Any, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The product of the elements that are not NaN, over these axes or over all. With `exclude`, over the axes that are not named."""
def nansum(data: Any, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The sum of the elements that are not NaN, over these axes or over all. With `exclude`, over the axes that are not named."""
def negative(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Each element with its sign changed."""
def norm(data: Any, ord: int = 2, axis: Any = None, out_dtype: Any = None, keepdims: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The Euclidean length over these axes or over all or, with `ord=1`, the sum of absolute values."""
def normal(loc: Any = 0, scale: Any = 1, shape: Any = None, ctx: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Gaussian samples with mean `loc` and standard deviation `scale`."""
def not_equal(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """Whether the inputs differ, with broadcasting. In mx.nd the answers are 0 and 1 in the inputs' dtype.

    Either input may be a number. If both are, so is the result."""
def one_hot(indices: Any, depth: int, on_value: float = 1.0, off_value: float = 0.0, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """A new last axis that holds `on_value` at each index and `off_value` elsewhere. One out of range sets nothing."""
def ones_like(data: Any, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Ones with the input's shape and, by default, its dtype."""
pad = Pad
pick = choose_element_0index
def power(base: Any, exp: Any, out: Any = None, name: Any = None) -> NDArray:
    """`base` raised to `exp`, with broadcasting. Either may be a number. If both are, so is the result."""
def prod(data: Any, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The product over these axes, or over all. With `exclude`, over the axes that are not named."""
def radians(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Degrees as radians."""
def random_exponential(lam: Any = 1, shape: Any = None, ctx: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Exponential samples with rate `lam`, and so with mean `1 / lam`."""
def random_gamma(alpha: Any = 1, beta: Any = 1, shape: Any = None, ctx: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Gamma samples with shape `alpha` and scale `beta`."""
def random_generalized_negative_binomial(mu: Any = 1, alpha: Any = 1, shape: Any = None, ctx: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Counts with mean `mu` and variance `mu + alpha * mu ** 2`."""
def random_negative_binomial(k: Any = 1, p: Any = 1, shape: Any = None, ctx: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The number of failures before the `k`th success, each trial succeeding with probability `p`."""
random_normal = normal
def random_pdf_dirichlet(sample: Any, alpha: Any, is_log: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The Dirichlet density of the points along the last axis, or its logarithm."""
def random_pdf_exponential(sample: Any, lam: Any, is_log: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The exponential density with rate `lam`, or its logarithm."""
def random_pdf_gamma(sample: Any, alpha: Any, beta: Any, is_log: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The gamma density with shape `alpha` and rate `beta`, or its logarithm."""
def random_pdf_generalized_negative_binomial(sample: Any, mu: Any, alpha: Any, is_log: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The negative binomial probability with mean `mu` and dispersion `alpha`, or its logarithm."""
def random_pdf_negative_binomial(sample: Any, k: Any, p: Any, is_log: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The probability of this many failures before `k` successes of probability `p`, or its logarithm."""
def random_pdf_normal(sample: Any, mu: Any, sigma: Any, is_log: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The normal density, or its logarithm."""
def random_pdf_poisson(sample: Any, lam: Any, is_log: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The Poisson probability with mean `lam`, or its logarithm."""
def random_pdf_uniform(sample: Any, low: Any, high: Any, is_log: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The uniform density, or its logarithm."""
def random_poisson(lam: Any = 1, shape: Any = None, ctx: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Poisson counts with mean `lam`."""
def random_randint(low: Any, high: Any, shape: Any = None, ctx: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Integers from `low` up to but not including `high`, all equally likely; int32 by default."""
def random_uniform(low: Any = 0, high: Any = 1, shape: Any = None, ctx: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Samples spread evenly from `low` up to `high`."""
def ravel_multi_index(data: Any, shape: Any, out: Any = None, name: Any = None) -> NDArray:
    """The position in a flattened array of this shape that each column of coordinates names. `shape[0]` may be -1."""
def rcbrt(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """One over the cube root."""
def reciprocal(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """One over each element."""
def relu(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Each element, or 0 if it is negative."""
def repeat(data: Any, repeats: int, axis: int | None = None, out: Any = None, name: Any = None) -> NDArray:
    """Each element repeated along an axis, or in the flattened input."""
def reset_arrays(*data: Any, num_arrays: int | None = None, num_args: Any = None, out: Any = None, name: Any = None) -> None:
    """Fill the inputs with zeros, in place."""
reshape = Reshape
def reshape_like(lhs: Any, rhs: Any, lhs_begin: int | None = None, lhs_end: int | None = None, rhs_begin: int | None = None, rhs_end: int | None = None, out: Any = None, name: Any = None) -> NDArray:
    """The first input in the second's shape, or with a range of its axes replaced by a range of the second's."""
reverse = flip
def rint(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Each element rounded to the nearest integer, and from halfway down."""
def rmsprop_update(weight: Any, grad: Any, n: Any, lr: Any, gamma1: Any = 0.95, epsilon: Any = 1e-08, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, clip_weights: Any = -1.0, out: Any = None, name: Any = None) -> NDArray:
    """One step of rmsprop: returns the new weight, and changes the states in place."""
def rmspropalex_update(weight: Any, grad: Any, n: Any, g: Any, delta: Any, lr: Any, gamma1: Any = 0.95, gamma2: Any = 0.9, epsilon: Any = 1e-08, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, clip_weights: Any = -1.0, out: Any = None, name: Any = None) -> NDArray:
    """One step of rmsprop: returns the new weight, and changes the states in place."""
def round(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Each element rounded to the nearest integer, and from halfway away from zero."""
def rsqrt(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """One over the square root."""
def sample_exponential(lam: Any, shape: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Exponential samples with rate `lam`, and so with mean `1 / lam`."""
def sample_gamma(alpha: Any, beta: Any, shape: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Gamma samples with shape `alpha` and scale `beta`."""
def sample_generalized_negative_binomial(mu: Any, alpha: Any, shape: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Counts with mean `mu` and variance `mu + alpha * mu ** 2`."""
def sample_multinomial(data: Any, shape: Any = None, get_prob: Any = False, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """`nd.random.multinomial`, with `dtype` before `out`."""
def sample_negative_binomial(k: Any, p: Any, shape: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The number of failures before the `k`th success, each trial succeeding with probability `p`."""
def sample_normal(mu: Any, sigma: Any, shape: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Gaussian samples with mean `loc` and standard deviation `scale`."""
def sample_poisson(lam: Any, shape: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Poisson counts with mean `lam`."""
def sample_uniform(low: Any, high: Any, shape: Any = None, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Samples spread evenly from `low` up to `high`."""
def scatter_nd(data: Any, indices: Any, shape: Any, out: Any = None, name: Any = None) -> NDArray:
    """Zeros of this shape, with `data` at `[indices[0], indices[1], ...]`. The last of repeated indices wins."""
def sgd_mom_update(weight: Any, grad: Any, mom: Any, lr: Any, momentum: Any = 0.0, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, lazy_update: Any = True, out: Any = None, name: Any = None) -> NDArray:
    """One step of sgd: returns the new weight, and changes the states in place."""
def sgd_update(weight: Any, grad: Any, lr: Any, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, lazy_update: Any = True, out: Any = None, name: Any = None) -> NDArray:
    """One step of sgd: returns the new weight, and changes the states in place."""
def shape_array(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The input's shape, as an int64 array."""
def shuffle(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """A copy with the entries of the first axis in random order."""
def sigmoid(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The logistic function, `1 / (1 + exp(-x))`."""
def sign(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """-1, 0 or 1."""
def signsgd_update(weight: Any, grad: Any, lr: Any, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, out: Any = None, name: Any = None) -> NDArray:
    """One step of signum: returns the new weight, and changes the states in place."""
def signum_update(weight: Any, grad: Any, mom: Any, lr: Any, momentum: Any = 0.0, wd: Any = 0.0, rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, wd_lh: Any = 0.0, out: Any = None, name: Any = None) -> NDArray:
    """One step of signum: returns the new weight, and changes the states in place."""
def sin(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The sine of each element."""
def sinh(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The hyperbolic sine of each element."""
def size_array(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The input's number of elements, as an int64 array."""
slice = crop
def slice_axis(data: Any, axis: int, begin: int, end: int | None, out: Any = None, name: Any = None) -> NDArray:
    """A copy of the entries from `begin` up to `end` along one axis. Negative bounds count from its end."""
def slice_like(data: Any, shape_like: Any, axes: Any = (), out: Any = None, name: Any = None) -> NDArray:
    """A copy of the input's leading corner, as long as `shape_like` along these axes or along all."""
def smooth_l1(data: Any, scalar: float = 1.0, out: Any = None, name: Any = None) -> NDArray:
    """`(scalar * x) ** 2 / 2` within `1 / scalar ** 2` of zero, and growing as `abs(x)` beyond."""
def softmax(data: Any, length: Any = None, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """`exp(data / temperature)`, scaled to sum to 1 along an axis.

    With `use_length`, only the first `length` elements of each line count, and the rest become 0."""
def softmax_cross_entropy(data: Any, label: Any, out: Any = None, name: Any = None) -> NDArray:
    """Minus the logarithm of the softmax of each row at its label, summed over the rows."""
def softmin(data: Any, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """`softmax` of the negated input."""
def softsign(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """`x / (1 + abs(x))`."""
def sort(data: Any, axis: int | None = -1, is_ascend: bool = True, out: Any = None, name: Any = None) -> NDArray:
    """A copy in order along an axis, or flattened."""
def space_to_depth(data: Any, block_size: int, out: Any = None, name: Any = None) -> NDArray:
    """Square blocks of pixels moved into channels: the inverse of `depth_to_space`."""
split = SliceChannel
def split_v2(ary: Any, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False, out: Any = None, name: Any = None) -> Any:
    """The input cut along an axis, into this many equal parts or at these positions.

    `squeeze_axis` removes that axis, which must then have length 1 in each part."""
def sqrt(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The square root of each element."""
def square(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """Each element times itself."""
def squeeze(data: Any, axis: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The input without these axes of length 1, or without all such axes."""
def stack(*data: Any, axis: int = 0, num_args: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """The inputs, all of one shape, joined along a new axis."""
stop_gradient = BlockGrad
def subtract(lhs: Any, rhs: Any, out: Any = None, name: Any = None) -> NDArray:
    """The difference, with broadcasting.

    Either input may be a number. If both are, so is the result."""
def sum(data: Any, axis: Any = None, keepdims: bool = False, exclude: bool = False, out: Any = None, name: Any = None) -> NDArray:
    """The sum over these axes, or over all. With `exclude`, over the axes that are not named."""
sum_axis = sum
swapaxes = SwapAxis
def take(a: Any, indices: Any, axis: int = 0, mode: str = 'clip', out: Any = None, name: Any = None) -> NDArray:
    """The entries at `indices` along an axis. `mode` is "clip", "wrap" or "raise"."""
def tan(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The tangent of each element."""
def tanh(data: Any, out: Any = None, name: Any = None) -> NDArray:
    """The hyperbolic tangent of each element."""
def tile(data: Any, reps: Any, out: Any = None, name: Any = None) -> NDArray:
    """The whole input repeated this many times along each axis. The shorter of shape and `reps` gets leading 1s."""
def topk(data: Any, axis: int | None = -1, k: int = 1, ret_typ: str = 'indices', is_ascend: bool = False, dtype: Any = None, out: Any = None, name: Any = None) -> Any:
    """The `k` largest elements along an axis, or the smallest with `is_ascend`, in order. `k` below 1 means all.

    `ret_typ` asks for their "indices" (float32 unless `dtype` is given), their "value", "both" (values first), or a
    "mask" of the input's shape that is 1 where they are."""
def transpose(data: Any, axes: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """A copy with the axes in the given order, or reversed."""
true_divide = divide
trunc = fix
uniform = random_uniform
def unravel_index(data: Any, shape: Any, out: Any = None, name: Any = None) -> NDArray:
    """The coordinates of positions in a flattened array, one row for each axis. `shape[0]` may be -1."""
def where(condition: Any, x: Any, y: Any, out: Any = None, name: Any = None) -> NDArray:
    """`x` where the condition is not zero, and `y` elsewhere. A vector of conditions chooses whole rows."""
def zeros_like(data: Any, dtype: Any = None, out: Any = None, name: Any = None) -> NDArray:
    """Zeros with the input's shape and, by default, its dtype."""
