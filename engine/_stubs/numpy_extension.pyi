# Written by `make stubs` from the operators' declarations. Do not edit.

from typing import Any

from engine.numpy.multiarray import ndarray

def activation(data: Any, act_type: str, out: Any = None, name: Any = None) -> ndarray:
    """Apply "relu", "sigmoid", "tanh", "softrelu" or "softsign" to each element."""
def arange_like(data: Any, start: float = 0, step: float = 1, repeat: int = 1, ctx: Any = None, axis: int | None = None, out: Any = None, name: Any = None) -> ndarray:
    """Evenly spaced numbers, each `repeat` times, in the input's shape or as long as one of its axes.

    They are on the input's context, whatever `ctx` is, as in MXNet."""
def batch_dot(lhs: Any, rhs: Any, transpose_a: bool = False, transpose_b: bool = False, forward_stype: str | None = None, out: Any = None, name: Any = None) -> ndarray:
    """The matrix products over the last two axes, for each position along the others."""
def batch_flatten(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """A matrix with one row for each entry of the first axis."""
def batch_norm(data: Any, gamma: Any, beta: Any, moving_mean: Any, moving_var: Any, eps: float = 0.001, momentum: float = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, axis: int = 1, cudnn_off: bool = False, out: Any = None, name: Any = None) -> Any:
    """`(data - mean) / sqrt(variance + eps) * gamma + beta`, for each position along `axis`.

    In training, unless `use_global_stats`, the statistics are the batch's, and the moving ones step towards them in
    place. Otherwise they are the moving ones. `fix_gamma` takes gamma as 1. `output_mean_var` adds two results: the
    mean and `1 / sqrt(variance + eps)`."""
def bipartite_matching(data: Any, is_ascend: bool = False, threshold: float | None = None, topk: int = -1, out: Any = None, name: Any = None) -> Any:
    """Each row's column and each column's row, or -1, when up to `topk` pairs are taken greedily by score.

    The highest scores above `threshold` go first or, with `is_ascend`, the lowest below it."""
def box_decode(data: Any, anchors: Any, std0: float = 1, std1: float = 1, std2: float = 1, std3: float = 1, clip: float = -1, format: str = 'center', out: Any = None, name: Any = None) -> ndarray:
    """The corners of the boxes at these offsets from the anchors. A positive `clip` limits the sizes' logarithms."""
def box_encode(samples: Any, matches: Any, anchors: Any, refs: Any, means: Any, stds: Any, out: Any = None, name: Any = None) -> Any:
    """The standardised offsets from each anchor to the box of `refs` that it matches, and a mask of those that count.

    Both are 0 unless the anchor's sample is positive. Boxes are given by their corners."""
def box_iou(lhs: Any, rhs: Any, format: str = 'corner', out: Any = None, name: Any = None) -> ndarray:
    """The area of intersection over that of union, for each box of `lhs` with each box of `rhs`."""
def box_nms(data: Any, overlap_thresh: float = 0.5, valid_thresh: float = 0, topk: int = -1, coord_start: int = 2, score_index: int = 1, id_index: int = -1, background_id: int = -1, force_suppress: bool = False, in_format: str = 'corner', out_format: str = 'corner', out: Any = None, name: Any = None) -> ndarray:
    """The rows, best score first, whose boxes no better row of their class overlaps by more than `overlap_thresh`.

    Rows of -1 follow them. Only the `topk` best compete, of those that score over `valid_thresh` and are not
    background. With `force_suppress` or no `id_index`, all rows are of one class."""
def broadcast_like(lhs: Any, rhs: Any, lhs_axes: Any = None, rhs_axes: Any = None, out: Any = None, name: Any = None) -> ndarray:
    """The first input repeated to the second's shape, or along `lhs_axes` to the second's lengths at `rhs_axes`."""
def cast(data: Any, dtype: Any, out: Any = None, name: Any = None) -> ndarray:
    """Convert each element to `dtype`. Floats become integers by dropping the fraction."""
def constraint_check(x: Any, msg: str = 'the constraint is violated', out: Any = None, name: Any = None) -> ndarray:
    """True if no element is zero. Otherwise reading the result raises an error with this message."""
def convolution(data: Any, weight: Any, bias: Any = None, *, kernel: Any, stride: Any = (), dilate: Any = (), pad: Any = (), num_filter: int, num_group: int = 1, workspace: int = 1024, no_bias: bool = False, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, out: Any = None, name: Any = None) -> ndarray:
    """Slides `num_filter` filters over 1 to 3 spatial axes, without flipping them, and adds a bias.

    The weight has shape (num_filter, channels / num_group, *kernel). A `layout` that ends in C puts the channels of the
    data, the weight and the result last. `workspace` and the cuDNN options are speed hints, and change nothing."""
def deconvolution(data: Any, weight: Any, bias: Any = None, *, kernel: Any, stride: Any = (), dilate: Any = (), pad: Any = (), adj: Any = (), target_shape: Any = (), num_filter: int, num_group: int = 1, workspace: int = 512, no_bias: bool = True, cudnn_tune: str | None = None, cudnn_off: bool = False, layout: str | None = None, out: Any = None, name: Any = None) -> ndarray:
    """The transpose of `Convolution`, with a weight of shape (channels, num_filter / num_group, *kernel).

    `pad` is cut from both ends of each spatial axis of the result, and `adj` is added at its far end. A `target_shape`
    chooses both."""
def digamma(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """The derivative of `gammaln` of each element."""
def embedding(data: Any, weight: Any, input_dim: int, output_dim: int, dtype: Any = None, sparse_grad: bool = False, out: Any = None, name: Any = None) -> ndarray:
    """The rows of `weight` that `data` names. An index outside the table gets its first or last row."""
def erf(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """The error function of each element."""
def erfinv(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """The inverse error function of each element."""
def fully_connected(data: Any, weight: Any, bias: Any = None, num_hidden: int | None = None, no_bias: bool = False, flatten: bool = True, out: Any = None, name: Any = None) -> ndarray:
    """`data @ weight.T + bias`, for a weight of shape (num_hidden, features).

    The features are all axes of `data` but the first or, without `flatten`, only the last."""
def gamma(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """The gamma function of each element."""
def gammaln(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """The logarithm of the absolute gamma function of each element."""
def gather_nd(data: Any, indices: Any, out: Any = None, name: Any = None) -> ndarray:
    """`data[indices[0], indices[1], ...]`."""
def layer_norm(data: Any, gamma: Any, beta: Any, axis: int = -1, eps: float = 1e-05, output_mean_var: bool = False, out: Any = None, name: Any = None) -> Any:
    """Standardizes each line along `axis`, then scales it by gamma and shifts it by beta.

    `output_mean_var` adds two results: the mean and `sqrt(variance + eps)`."""
def leaky_relu(data: Any, gamma: Any = None, act_type: str = 'leaky', slope: float = 0.25, lower_bound: float = 0.125, upper_bound: float = 0.334, out: Any = None, name: Any = None) -> Any:
    """The activation "leaky", "prelu", "rrelu", "elu", "selu" or "gelu".

    Below zero, "leaky" has the given `slope`, and "elu" is `slope * (exp(x) - 1)`. The slope of "prelu" is gamma, with
    one value or one for each channel. That of "rrelu" is uniform between the bounds in training, and else their mean;
    the slopes are its second result."""
def log_softmax(data: Any, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, out: Any = None, name: Any = None) -> ndarray:
    """The logarithm of `softmax`, without its underflow."""
def multibox_detection(cls_prob: Any, loc_pred: Any, anchor: Any, clip: bool = True, threshold: float = 0.01, background_id: int = 0, nms_threshold: float = 0.5, force_suppress: bool = False, variances: Any = (0.1, 0.1, 0.2, 0.2), nms_topk: int = -1, out: Any = None, name: Any = None) -> ndarray:
    """For each image, rows of a class, its probability and four corners, best first. Classes skip `background_id`.

    Anchors below `threshold` leave rows of -1 at the end. A row gets class -1 if it is not among the `nms_topk` best,
    or if a better one of its class, or with `force_suppress` of any class, overlaps it by `nms_threshold`."""
def multibox_prior(data: Any, sizes: Any = (1,), ratios: Any = (1,), clip: bool = False, steps: Any = (-1, -1), offsets: Any = (0.5, 0.5), out: Any = None, name: Any = None) -> ndarray:
    """The corners of anchor boxes around each pixel, as fractions of the image, in shape (1, boxes, 4).

    A pixel gets each size at the first ratio of width to height, and then the first size at each other ratio. `steps`
    is the distance between centres, down and across, by default one pixel; `offsets` places the first, in steps."""
def multibox_target(anchor: Any, label: Any, cls_pred: Any, overlap_threshold: float = 0.5, ignore_label: float = -1, negative_mining_ratio: float = -1, negative_mining_thresh: float = 0.5, minimum_negative_samples: int = 0, variances: Any = (0.1, 0.1, 0.2, 0.2), out: Any = None, name: Any = None) -> Any:
    """For each image and anchor, the offsets to its object, a mask of those that have one, and its class (0 for none).

    An image's rows of `label` hold a class and four corners, until one has class -1. With a positive
    `negative_mining_ratio`, only that many anchors for each match are background: those that `cls_pred` least expects
    to be, of the ones that overlap no object by `negative_mining_thresh`. The rest get `ignore_label`."""
def one_hot(indices: Any, depth: int, on_value: float = 1.0, off_value: float = 0.0, dtype: Any = None, out: Any = None, name: Any = None) -> ndarray:
    """A new last axis that holds `on_value` at each index and `off_value` elsewhere. One out of range sets nothing."""
def pick(data: Any, index: Any, axis: int = -1, keepdims: bool = False, mode: str = 'clip', out: Any = None, name: Any = None) -> ndarray:
    """One element along `axis` for each position along the other axes. `mode` is "clip", "wrap" or "raise"."""
def pooling(data: Any, kernel: Any = (), pool_type: str = 'max', global_pool: bool = False, cudnn_off: bool = False, pooling_convention: str = 'valid', stride: Any = (), pad: Any = (), p_value: int | None = None, count_include_pad: bool | None = None, layout: str | None = None, out: Any = None, name: Any = None) -> ndarray:
    """The "max", "avg", "sum" or "lp" norm of each window over 1 to 3 spatial axes, or of the whole image.

    The convention "valid" drops a last window that overhangs the padding, and "full" keeps it. "same" starts a window
    at every `stride`-th element. An average counts the padding unless `count_include_pad` is False."""
def relu(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """Each element, or 0 if it is negative."""
def reshape(a: Any, newshape: Any, reverse: bool = False, order: str = 'C', out: Any = None, name: Any = None) -> ndarray:
    """A copy in another shape, in which some lengths may be codes.

    -1 is worked out from the rest, -2 keeps an axis, -3 drops one of length 1, -4 keeps all remaining axes, -5 merges
    two axes, and -6 splits one into the two lengths that follow. With `reverse`, they are matched from the right."""
def reshape_like(lhs: Any, rhs: Any, lhs_begin: int | None = None, lhs_end: int | None = None, rhs_begin: int | None = None, rhs_end: int | None = None, out: Any = None, name: Any = None) -> ndarray:
    """The first input in the second's shape, or with a range of its axes replaced by a range of the second's."""
def rnn(data: Any, parameters: Any, state: Any, state_cell: Any = None, sequence_length: Any = None, *, state_size: int, num_layers: int, bidirectional: bool = False, mode: str, p: float = 0.0, state_outputs: bool = False, projection_size: int | None = None, lstm_state_clip_min: float | None = None, lstm_state_clip_max: float | None = None, lstm_state_clip_nan: bool = False, use_sequence_length: bool = False, out: Any = None, name: Any = None) -> Any:
    """Runs layers of "lstm", "gru", "rnn_relu" or "rnn_tanh" cells over data of shape (steps, batch, features).

    `state`, and an LSTM's `state_cell`, have shape (layers * directions, batch, state_size); `state_outputs` adds their
    final values as results. `parameters` holds each layer's and direction's input and state weights, then the biases in
    the same order. In training, each layer's input but the first is dropped out with probability `p`.

    With `projection_size`, an LSTM's state and output pass through a third weight, and have that size.
    Past an example's `sequence_length` its output is 0 and its state is kept. An LSTM's cell may be clipped at each
    step, and with `lstm_state_clip_nan` a NaN there becomes the minimum. Both are slower, being planned step by step."""
def roi_pooling(data: Any, rois: Any, pooled_size: Any, spatial_scale: float, out: Any = None, name: Any = None) -> ndarray:
    """The maximum in each cell of a `pooled_size` grid over each region, or 0 for a cell outside the images.

    A row of `rois` is an image's position in the batch and the region's left, top, right and bottom, which
    `spatial_scale` turns into pixels."""
def sequence_last(data: Any, sequence_length: Any = None, use_sequence_length: bool = False, axis: int = 0, out: Any = None, name: Any = None) -> ndarray:
    """The last step of each sequence. Of the first two axes, `axis` is the steps and the other the sequences."""
def sequence_mask(data: Any, sequence_length: Any = None, use_sequence_length: bool = False, value: float = 0.0, axis: int = 0, out: Any = None, name: Any = None) -> ndarray:
    """The input with `value` at the steps past each sequence's length; a plain copy unless `use_sequence_length`.

    Of the first two axes, `axis` is the steps and the other the sequences."""
def sequence_reverse(data: Any, sequence_length: Any = None, use_sequence_length: bool = False, axis: int = 0, out: Any = None, name: Any = None) -> ndarray:
    """Each sequence backwards, with its padding left in place. The steps run along the first axis."""
def shape_array(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """The input's shape, as an int64 array."""
def sigmoid(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """The logistic function, `1 / (1 + exp(-x))`."""
def slice(data: Any, begin: Any, end: Any, step: Any = (), out: Any = None, name: Any = None) -> ndarray:
    """A copy of `x[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`. Entries may be None."""
def smooth_l1(data: Any, scalar: float = 1.0, out: Any = None, name: Any = None) -> ndarray:
    """`(scalar * x) ** 2 / 2` within `1 / scalar ** 2` of zero, and growing as `abs(x)` beyond."""
def softmax(data: Any, length: Any = None, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, out: Any = None, name: Any = None) -> ndarray:
    """`exp(data / temperature)`, scaled to sum to 1 along an axis.

    With `use_length`, only the first `length` elements of each line count, and the rest become 0."""
def stop_gradient(data: Any, out: Any = None, name: Any = None) -> ndarray:
    """A copy through which no gradient flows."""
def topk(data: Any, axis: int | None = -1, k: int = 1, ret_typ: str = 'indices', is_ascend: bool = False, dtype: Any = None, out: Any = None, name: Any = None) -> Any:
    """The `k` largest elements along an axis, or the smallest with `is_ascend`, in order. `k` below 1 means all.

    `ret_typ` asks for their "indices" (float32 unless `dtype` is given), their "value", "both" (values first), or a
    "mask" of the input's shape that is 1 where they are."""
