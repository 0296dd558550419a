# Written by `make stubs` from the operators' declarations. Do not edit.

from typing import Any

from engine.symbol.symbol import Symbol

def AdaptiveAvgPooling2D(data: Any = ..., output_size: Any = (), name: Any = None) -> Symbol:
    """Averages images down to `output_size`: a height and a width, one number for both, or by default 1."""
def BilinearResize2D(data: Any = ..., like: Any = None, height: int = 1, width: int = 1, scale_height: float | None = None, scale_width: float | None = None, mode: str = 'size', align_corners: bool = True, name: Any = None) -> Symbol:
    """Resizes images by linear interpolation between the centres of their corner pixels, or else of their edges.

    The mode "size" takes each side or its scale, and "like" the size of a second input. "odd_scale" scales the gaps
    between the pixels of an odd side. "to_even_down", "to_even_up", "to_odd_down" and "to_odd_up" change a side by 1."""
def CTCLoss(data: Any = ..., label: Any = ..., data_lengths: Any = None, label_lengths: Any = None, use_data_lengths: bool = False, use_label_lengths: bool = False, blank_label: str = 'first', name: Any = None) -> Symbol:
    """For scores of shape (steps, batch, classes), minus the log probability of each label under any alignment.

    The blank is the "first" or the "last" class. Without `label_lengths` a label ends at its first 0 or, if the blank
    is last, its first -1. A label that is too long for its steps has a loss and a gradient of 0."""
def DeformableConvolution(data: Any = ..., offset: Any = ..., weight: Any = ..., bias: Any = None, *, kernel: Any = ..., stride: Any = (), dilate: Any = (), pad: Any = (), num_filter: int = ..., num_group: int = 1, num_deformable_group: int = 1, workspace: int = 1024, no_bias: bool = False, layout: str | None = None, name: Any = None) -> Symbol:
    """`Convolution` of images, read by bilinear interpolation at moved places.

    `offset` has the result's height and width, and a channel for the row and one for the column of each tap of each of
    `num_deformable_group` groups of channels. `workspace` is only a hint."""
def ModulatedDeformableConvolution(data: Any = ..., offset: Any = ..., mask: Any = ..., weight: Any = ..., bias: Any = None, *, kernel: Any = ..., stride: Any = (), dilate: Any = (), pad: Any = (), num_filter: int = ..., num_group: int = 1, num_deformable_group: int = 1, workspace: int = 1024, no_bias: bool = False, im2col_step: int = 64, layout: str | None = None, name: Any = None) -> Symbol:
    """`DeformableConvolution` in which `mask` scales what each tap reads. `im2col_step` is only a hint."""
def MultiBoxDetection(cls_prob: Any = ..., loc_pred: Any = ..., anchor: Any = ..., clip: bool = True, threshold: float = 0.01, background_id: int = 0, nms_threshold: float = 0.5, force_suppress: bool = False, variances: Any = (0.1, 0.1, 0.2, 0.2), nms_topk: int = -1, name: Any = None) -> Symbol:
    """For each image, rows of a class, its probability and four corners, best first. Classes skip `background_id`.

    Anchors below `threshold` leave rows of -1 at the end. A row gets class -1 if it is not among the `nms_topk` best,
    or if a better one of its class, or with `force_suppress` of any class, overlaps it by `nms_threshold`."""
def MultiBoxPrior(data: Any = ..., sizes: Any = (1,), ratios: Any = (1,), clip: bool = False, steps: Any = (-1, -1), offsets: Any = (0.5, 0.5), name: Any = None) -> Symbol:
    """The corners of anchor boxes around each pixel, as fractions of the image, in shape (1, boxes, 4).

    A pixel gets each size at the first ratio of width to height, and then the first size at each other ratio. `steps`
    is the distance between centres, down and across, by default one pixel; `offsets` places the first, in steps."""
def MultiBoxTarget(anchor: Any = ..., label: Any = ..., cls_pred: Any = ..., overlap_threshold: float = 0.5, ignore_label: float = -1, negative_mining_ratio: float = -1, negative_mining_thresh: float = 0.5, minimum_negative_samples: int = 0, variances: Any = (0.1, 0.1, 0.2, 0.2), name: Any = None) -> Symbol:
    """For each image and anchor, the offsets to its object, a mask of those that have one, and its class (0 for none).

    An image's rows of `label` hold a class and four corners, until one has class -1. With a positive
    `negative_mining_ratio`, only that many anchors for each match are background: those that `cls_pred` least expects
    to be, of the ones that overlap no object by `negative_mining_thresh`. The rest get `ignore_label`."""
def ROIAlign(data: Any = ..., rois: Any = ..., pooled_size: Any = ..., spatial_scale: float = ..., sample_ratio: int = -1, position_sensitive: bool = False, aligned: bool = False, name: Any = None) -> Symbol:
    """Like `ROIPooling`, but the mean of `sample_ratio` squared bilinear samples in each cell, or of one per pixel.

    With `position_sensitive` each cell reads channels of its own. With `aligned`, pixels have their centres at halves.
    A region whose image is negative gives zeros."""
def SyncBatchNorm(data: Any = ..., gamma: Any = ..., beta: Any = ..., moving_mean: Any = ..., moving_var: Any = ..., eps: float = 0.001, momentum: float = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, ndev: int = 1, key: str = '', name: Any = None) -> Symbol:
    """`BatchNorm` over the batches of the `ndev` devices that share a `key`. Training supports only one device."""
def adamw_update(weight: Any = ..., grad: Any = ..., mean: Any = ..., var: Any = ..., rescale_grad: Any = ..., lr: Any = ..., eta: Any = ..., beta1: Any = 0.9, beta2: Any = 0.999, epsilon: Any = 1e-08, wd: Any = 0.0, clip_gradient: Any = -1.0, name: Any = None) -> Symbol:
    """One step of adamw: returns the new weight, and changes the states in place."""
def allclose(a: Any = ..., b: Any = ..., rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = True, name: Any = None) -> Symbol:
    """A uint8 that is 1 if every `abs(x - y)` is at most `atol + rtol * abs(y)`."""
def arange_like(data: Any = ..., start: float = 0, step: float = 1, repeat: int = 1, ctx: Any = None, axis: int | None = None, name: Any = None) -> Symbol:
    """Evenly spaced numbers, each `repeat` times, in the input's shape or as long as one of its axes.

    They are on the input's context, whatever `ctx` is, as in MXNet."""
def bipartite_matching(data: Any = ..., is_ascend: bool = False, threshold: float | None = None, topk: int = -1, name: Any = None) -> Symbol:
    """Each row's column and each column's row, or -1, when up to `topk` pairs are taken greedily by score.

    The highest scores above `threshold` go first or, with `is_ascend`, the lowest below it."""
def boolean_mask(data: Any = ..., index: Any = ..., axis: Any = 0, name: Any = None) -> Symbol:
    """The entries along an axis at which the vector `index` is not zero. Waits for `index`."""
def box_decode(data: Any = ..., anchors: Any = ..., std0: float = 1, std1: float = 1, std2: float = 1, std3: float = 1, clip: float = -1, format: str = 'center', name: Any = None) -> Symbol:
    """The corners of the boxes at these offsets from the anchors. A positive `clip` limits the sizes' logarithms."""
def box_encode(samples: Any = ..., matches: Any = ..., anchors: Any = ..., refs: Any = ..., means: Any = ..., stds: Any = ..., name: Any = None) -> Symbol:
    """The standardised offsets from each anchor to the box of `refs` that it matches, and a mask of those that count.

    Both are 0 unless the anchor's sample is positive. Boxes are given by their corners."""
def box_iou(lhs: Any = ..., rhs: Any = ..., format: str = 'corner', name: Any = None) -> Symbol:
    """The area of intersection over that of union, for each box of `lhs` with each box of `rhs`."""
def box_nms(data: Any = ..., overlap_thresh: float = 0.5, valid_thresh: float = 0, topk: int = -1, coord_start: int = 2, score_index: int = 1, id_index: int = -1, background_id: int = -1, force_suppress: bool = False, in_format: str = 'corner', out_format: str = 'corner', name: Any = None) -> Symbol:
    """The rows, best score first, whose boxes no better row of their class overlaps by more than `overlap_thresh`.

    Rows of -1 follow them. Only the `topk` best compete, of those that score over `valid_thresh` and are not
    background. With `force_suppress` or no `id_index`, all rows are of one class."""
box_non_maximum_suppression = box_nms
ctc_loss = CTCLoss
def div_sqrt_dim(data: Any = ..., name: Any = None) -> Symbol:
    """The input over the square root of its last axis's length."""
def gradientmultiplier(data: Any = ..., scalar: float = 1.0, name: Any = None) -> Symbol:
    """A copy, whose gradient is multiplied by `scalar` on its way back."""
def group_adagrad_update(weight: Any = ..., grad: Any = ..., history: Any = ..., lr: Any = ..., rescale_grad: Any = 1.0, clip_gradient: Any = -1.0, epsilon: Any = 1e-05, name: Any = None) -> Symbol:
    """One step of group_adagrad: returns the new weight, and changes the states in place."""
def index_array(data: Any = ..., axes: Any = None, name: Any = None) -> Symbol:
    """Each element's int64 coordinates along these axes, or along all, in a new last axis."""
def index_copy(old_tensor: Any = ..., index_vector: Any = ..., new_tensor: Any = ..., name: Any = None) -> Symbol:
    """A copy of `old_tensor` whose entries at `index_vector` along the first axis are those of `new_tensor`."""
def interleaved_matmul_encdec_qk(queries: Any = ..., keys_values: Any = ..., heads: int = ..., name: Any = None) -> Symbol:
    """Each query's product with each key of another sequence, over the square root of their length."""
def interleaved_matmul_encdec_valatt(keys_values: Any = ..., attention: Any = ..., heads: int = ..., name: Any = None) -> Symbol:
    """The values weighted by `attention`, in the shape (queries, batch, heads * features)."""
def interleaved_matmul_selfatt_qk(queries_keys_values: Any = ..., heads: int = ..., name: Any = None) -> Symbol:
    """Each query's product with each key, over the square root of their length."""
def interleaved_matmul_selfatt_valatt(queries_keys_values: Any = ..., attention: Any = ..., heads: int = ..., name: Any = None) -> Symbol:
    """The values weighted by `attention`, in the shape (steps, batch, heads * features)."""
def isfinite(data: Any = ..., name: Any = None) -> Symbol:
    """Whether each element is neither infinite nor NaN."""
def isinf(data: Any = ..., name: Any = None) -> Symbol:
    """Whether each element is infinite."""
def isnan(data: Any = ..., name: Any = None) -> Symbol:
    """Whether each element is NaN."""
def mp_adamw_update(weight: Any = ..., grad: Any = ..., mean: Any = ..., var: Any = ..., weight32: Any = ..., rescale_grad: Any = ..., lr: Any = ..., eta: Any = ..., beta1: Any = 0.9, beta2: Any = 0.999, epsilon: Any = 1e-08, wd: Any = 0.0, clip_gradient: Any = -1.0, name: Any = None) -> Symbol:
    """One step of adamw: returns the new weight, and changes the states in place."""
def quadratic(data: Any = ..., a: float = 0, b: float = 0, c: float = 0, name: Any = None) -> Symbol:
    """`a * data ** 2 + b * data + c`."""
def round_ste(data: Any = ..., name: Any = None) -> Symbol:
    """`round`, with the gradient of the identity."""
def sign_ste(data: Any = ..., name: Any = None) -> Symbol:
    """`sign`, with the gradient of the identity."""
