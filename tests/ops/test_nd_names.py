"""The names and the calling habits that real MXNet programs use."""

import re
from operator import attrgetter

import numpy as np
import pytest

import engine
from engine import autograd, nd
from engine.ndarray import lacking

# Counted from the d2l book, insightface, GluonTS, GluonCV and MXNet's examples.
USED = """
array Custom empty flip load NDArray ones save slice_axis stack transpose waitall zeros divide exp nansum sum
abs Activation add_n arange argmax batch_dot BlockGrad broadcast_add broadcast_div broadcast_greater
broadcast_greater_equal broadcast_lesser broadcast_lesser_equal broadcast_like broadcast_logical_and
broadcast_logical_or broadcast_maximum broadcast_minimum broadcast_minus broadcast_mul broadcast_sub broadcast_to cast
clip concat Concat cos cumsum diag dot Dropout elemwise_sub erf erfinv expand_dims expm1 eye full FullyConnected gamma
gammaln gather_nd greater L2Normalization LeakyReLU lesser lesser_equal linalg_gemm2 linalg_potrf linalg_sumlogdiag
linalg_syrk linalg_trmm linalg_trsm log log1p log_softmax max max_axis maximum mean min minimum moveaxis norm one_hot
ones_like pick power prod reciprocal relu repeat reshape reshape_like sample_gamma sample_multinomial sample_normal
sample_uniform scatter_nd SequenceMask sigmoid sign sin softmax split split_v2 sqrt square squeeze stop_gradient
swapaxes take tanh tile uniform where zeros_like contrib.arange_like contrib.foreach contrib.isnan linalg.gemm2
linalg.potrf linalg.sumlogdiag linalg.syevd random.gamma random.multinomial random.poisson random.uniform
random.uniform_like
amp_multicast arccos argmax_channel argsort BatchNorm broadcast_axes broadcast_axis broadcast_equal broadcast_mod
Convolution ElementWiseSum elemwise_add elemwise_mul equal Flatten flatten floor linspace log2 pad Pooling random_normal
reverse ROIPooling sgd_mom_update shape_array slice slice_like smooth_l1 SoftmaxActivation SoftmaxOutput sum_axis topk
UpSampling contrib.AdaptiveAvgPooling2D contrib.BilinearResize2D contrib.bipartite_matching contrib.box_decode
contrib.box_encode contrib.box_iou contrib.box_nms contrib.ROIAlign image.normalize image.to_tensor random.normal
"""
MEMBERS = """
asnumpy asscalar astype as_in_context attach_grad backward context copyto dtype grad reshape shape size wait_to_read T
argmax argsort as_in_ctx as_nd_ndarray as_np_ndarray clip copy ctx cumsum detach dot flatten item max mean ndim prod
repeat squeeze sum swapaxes tolist transpose
"""


def absent(owner, names):
    def exists(name):
        try:
            return attrgetter(name)(owner) is not None
        except AttributeError:
            return False

    return [name for name in names.split() if not exists(name)]


def test_every_name_in_real_use_exists():
    assert absent(nd, USED) + absent(nd.NDArray, MEMBERS) == []


def test_a_name_that_we_lack_says_so():
    for module, names in ((nd, lacking.OPERATORS), (nd.contrib, lacking.CONTRIB)):
        for name in names.split():
            with pytest.raises(AttributeError, match=f"does not have MXNet's .*{name}"):
                getattr(module, name)
    with pytest.raises(AttributeError, match="sparse storage is not supported"):
        nd.sparse.csr_matrix(np.eye(2))
    with pytest.raises(engine.MXNetError, match="sparse storage is not supported"):
        nd.sparse.CSRNDArray()
    assert not isinstance(nd.ones(1), nd.sparse.RowSparseNDArray)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("nd.add(1, 2)", 3),
        ("nd.greater(2, np.float32(1))", 1),
        ("nd.maximum(2, x)", [[2, 2, 2], [3, 4, 5]]),
        ("x.sum(axis='(0, 1)', keepdims='true')", [[15]]),
        ("x.sum(axis='1', keepdims='False')", [3, 12]),
        ("x.max(np.int64(0))", [3, 4, 5]),
        ("x.clip('1', '2')[0]", [1, 1, 2]),
        ("nd.concat(x[0], x[0], dim=0, num_args=2)", [0, 1, 2] * 2),
        ("nd.reshape(x, target_shape=(0, 1))[5]", [5]),
        ("nd.op.negative(x)[0]", [0, -1, -2]),
        ("nd._internal._rminus_scalar(x, scalar=1)[0]", [1, 0, -1]),
        ("nd._internal._mul(x, x)[1]", [9, 16, 25]),
        ("x.slice_assign_scalar(9, (0, 1), (1, None), None)[0]", [0, 9, 9]),
        ("nd.histogram(x, 2)[0]", [3, 3]),
        ("nd.histogram(x, nd.array([1, 2, 2.5, 4]))[0]", [1, 1, 2]),
        ("nd.onehot_encode(x[0, :2], x.copy())", [[1, 0, 0], [0, 1, 0]]),
        ("nd.multi_all_finite(x, 1 / x, num_arrays=2)", [0]),
        ("nd.amp_multicast(x, x.astype('float16'), num_outputs=2)[1].dtype", np.float32),
        ("nd.reset_arrays(x[0]) or x[:, 1]", [0, 4]),
        ("nd.contrib.allclose(x, x + 1e-3, atol=1e-2)", [1]),
        ("nd.contrib.boolean_mask(x, nd.array([2, 0, 1]), axis=1)", [[0, 2], [3, 5]]),
        ("nd.contrib.bipartite_matching(x, threshold=0.5)[1]", [-1, 0, 1]),
        ("nd.contrib.bipartite_matching(x, threshold=0.5, topk=1)[0]", [-1, 2]),
        ("nd.contrib.adamw_update(x + 4, x * 0 + 1, x * 0, x * 0, x[0, 2], 1, 2, 0, 0, 0, 0.25)[0]", [0, 0.5, 1]),
        ("nd.contrib.adamw_update(x, x + 1, x * 0, x * 0, np.inf, 1, 1, wd=1)[0]", [0, 1, 2]),
        ("(nd.contrib.rand_zipfian(x[0], 7, 3)[1].sum().round(), nd.contrib.rand_zipfian(x, 99, 2)[0].max())", (7, 1)),
        ("nd.contrib.cond(x[0, 1], x[0].copy, x[1].copy)", [0, 1, 2]),
    ],
)
def test_call(code, expected):
    result = eval(code, {"nd": nd, "np": np, "x": nd.arange(6).reshape(2, 3)})
    assert (result.tolist() if isinstance(result, nd.NDArray) else result) == expected


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("nd.add(1, 'a')", "not str"),
        ("nd.concat(x, x, num_args=3)", "num_args is 3, but there are 2"),
        ("x.sum(axis='first')", "'first'"),
        ("nd.cast_storage(x, 'csr')", "sparse"),
        ("nd.contrib.foreach(None, [x, x.T], [])", "[2, 3]"),
    ],
)
def test_wrong_call(code, message):
    with pytest.raises(engine.MXNetError, match=re.escape(message)):
        eval(code, {"nd": nd, "x": nd.ones((2, 3))})


def test_loops_stack_their_outputs_and_have_gradients():
    x = nd.array([1, 2, 3])
    x.attach_grad()
    with autograd.record():
        (products,), (total,) = nd.contrib.foreach(lambda v, s: ([v * s[0]], [s[0] + v]), x, [nd.ones(1)])
        powers, last = nd.contrib.while_loop(lambda v: v < 20, lambda v: (v, v * 2), total, 3)
    autograd.backward([products, powers])
    assert (products.tolist(), powers.tolist(), last.tolist()) == ([[1], [4], [12]], [[7], [14], [0]], [28])
    assert x.grad.tolist() == [9, 8, 7]


def test_suppression_keeps_the_best_box_of_each_class():
    rows = nd.array([[0, 3, 0, 0, 2, 2], [0, 4, 0, 0, 2, 2.1], [1, 2, 0, 0, 2, 2], [0, 0, 5, 5, 6, 6]])
    assert nd.contrib.box_nms(rows, id_index=0)[:, 1].tolist() == [4, 2, -1, -1]
    assert nd.contrib.box_nms(rows, id_index=0, force_suppress=True)[:, 1].tolist() == [4, -1, -1, -1]
    assert nd.contrib.box_iou(rows[:1, 2:], rows[2:, 2:]).tolist() == [[1, 0]]
