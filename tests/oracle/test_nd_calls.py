"""The same mx.nd calls here and in real MXNet: values, shapes, dtypes, aliasing, gradients, and which ones raise."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

DRIVER = """
import importlib, json, sys
import numpy as np
mx = importlib.import_module(sys.argv[1])
nd = mx.nd

def arrays():
    cube = nd.array(np.arange(24).reshape(2, 3, 4) / 4 - 2.5)
    x = nd.array([[0.25, 0.5, 1.5], [2.5, 0.75, 1]])
    m = nd.array([[4, 1, 2], [1, 5, -1], [2, -1, 6]])
    b = nd.array([[0, 5, 1, 1, 2, 2], [1, 4, 1, 1, 2, 2], [0, 3, 1, 1, 3, 3], [2, 6, 5, 5, 7, 8], [0, 0, 6, 6, 9, 9]])
    modules = dict(nd=nd, np=np, mx=mx, L=nd.linalg, C=nd.contrib)
    return dict(modules, m=m, b=b, c=cube, x=x, r=nd.array([2, 0.5, -1]), i=nd.array([-7, 7, 3], dtype="int32"))

def observe(code):
    names = arrays()
    results = eval(code, names)
    results = results if isinstance(results, list) else [results]
    seen = {"layout": [[y.shape, np.dtype(y.dtype).name] for y in results]}
    seen["values"] = [y.asnumpy().ravel().tolist() for y in results]
    for name in "cxrimb":
        names[name][:] = 77
    seen["shared"] = [bool((y.asnumpy() == 77).all()) for y in results]
    names = arrays()
    used = [name for name in "cxrmb" if name in compile(code, "", "eval").co_names]
    if used and seen["layout"][0][1] == "float32":
        for name in used:
            names[name].attach_grad()
        with mx.autograd.record():
            y = eval(code, names)
            y = y[0] if isinstance(y, list) else y
            y = y * nd.arange(1, y.size + 1).reshape(y.shape)
        y.backward()
        seen["values"] += [names[name].grad.asnumpy().ravel().tolist() for name in used]
    return seen

def attempt(code):
    try:
        return observe(code)
    except (mx.MXNetError, ValueError, IndexError, TypeError):
        return None

print(json.dumps([attempt(code) for code in json.load(sys.stdin)]))
"""

UNARY = """abs sign square sqrt rsqrt cbrt rcbrt exp expm1 log log2 log10 log1p sin cos tan arctan sinh
cosh tanh arcsinh
degrees radians reciprocal negative floor ceil trunc fix round rint relu sigmoid softsign hard_sigmoid erf gamma gammaln
logical_not zeros_like ones_like identity BlockGrad flatten transpose squeeze"""
BINARY = """add subtract multiply divide modulo power maximum minimum equal not_equal greater greater_equal lesser
lesser_equal logical_and logical_or logical_xor"""
OTHER = """
i / 2; i * 0.5; i + 2.7; i % 3; i % 0; i ** 2; i > 2.5; 1 - x; 2 / x; 2 ** x; -x; x % 0; x + i; x + c; nd.exp(i)
nd.round(c); nd.rint(c); nd.relu(c); nd.abs(c); c % 2; nd.maximum(1, x); nd.clip(x, 0.5, 1.5); nd.smooth_l1(c, 0.8)
nd.arcsin(x / 3); nd.arccos(x / 3); nd.arctanh(x / 3); nd.arccosh(x + 1); nd.erfinv(x / 3); nd.broadcast_hypot(x, r)
nd.Activation(c, "softrelu"); nd.add_n(x, x, x); nd.where(x > 1, x, -x); nd.where(nd.array([1, 0]), x, x * x)
x.astype("float16"); x.astype("uint8"); x.copy(); x.as_in_context(mx.cpu(1)); nd.array(i); nd.array(np.arange(2))
c[1]; c[1, 2, 3]; c[1, 1:]; c[:1, :1]; c[None]; c[:, 1]; c[..., ::-2]; c[2]; r[1]; r[1:9]; c.T; r.T
c.reshape(-1); c.reshape(0, -1); c.reshape(-2); c.reshape(-3, 0); c.reshape(0, 0, -4, 2, -1); c.reshape(5, -1)
c.reshape(shape=(-1, 0), reverse=True); nd.reshape(c, (-4, 1, -1, -2)); nd.reshape(c, (-1, -3), reverse=True)
c.flatten(); r.flatten(); c.expand_dims(1); c.expand_dims(1, True); c[:1].squeeze(0); x.reshape_like(x.T)
c.transpose((1, 0, 2)); c.swapaxes(0, 2); nd.moveaxis(c, 0, -1); c.flip(1); c.tile((2, 1)); c.repeat(2, 1); x.repeat(2)
c.slice((0, 1), (1, None)); c.slice((None,) * 2, (None,) * 2, (1, -1)); c.slice_axis(2, -3, None)
x.slice_axis(1, 1, 9)
nd.slice_like(c, x, axes=(0, 1)); c.split(3); c.split(2, 0, True); c.split(1); c.split(5); nd.split_v2(c, (1, 3), 2)
nd.concat(x, x); nd.concat(x, x * 2, dim=0); nd.stack(x, x, axis=2); nd.concat(x, x.T); c.shape_array(); c.size_array()
nd.broadcast_to(x[:1], (4, 0)); nd.broadcast_axis(x[:1], 0, 2); nd.broadcast_like(x[:1], x)
nd.arange(1, 3, 0.5, 2); nd.eye(2, 3, 1); nd.linspace(0, 1, 4, False); nd.full(2, 3.7, dtype="int32"); nd.ones((1, 2))
c.sum(); c.sum(()); c.sum((0, 2), True); c.sum(1, exclude=True); c.mean(-1); x.prod(0); c.max(1); x.min(); c.sum(3)
i.sum(); i.mean(); i.max(); (x > 1).max(1); nd.nansum(c, 0); nd.nanprod(x, 1); c.norm(); x.norm(1, 1); c.norm(axis=2)
c.argmax(); c.argmin(1, True); i.argmax(0); nd.argmax_channel(i[None]); nd.cumsum(c); nd.cumsum(c, 1)
nd.moments(c, (0, 2)); i.argsort()
nd.dot(x, r); nd.dot(r, r); nd.dot(x, x, True); nd.dot(x, x, False, True); nd.dot(c, x, True); nd.dot(x, x)
nd.batch_dot(c, c, True); nd.batch_dot(c, c, False, True); nd.batch_dot(x, x, True); nd.batch_dot(c, c[:1], True)
nd.FullyConnected(x, x, r[:2], 2); nd.FullyConnected(c, c[0], None, 3, True, False); nd.FullyConnected(c, x, r, 3)
c.softmax(); c.softmax(axis=1, temperature=2); c.log_softmax(0); nd.softmin(x); nd.softmax(x, dtype="float64")
nd.softmax(x, nd.array([2, 0], dtype="int32"), use_length=True); nd.SoftmaxActivation(c, "channel")
nd.SoftmaxActivation(x); nd.softmax_cross_entropy(x, nd.array([2, 0])); nd.Dropout(x, 0); nd.Dropout(x, 2)
c.take(i, 2); c.take(i, 1, "wrap"); c.take(i, 1, "raise"); x.pick(i[:2]); x.pick(i, 0, True, "wrap"); x.pick(i)
i.one_hot(4, 2, -1); nd.Embedding(i, x, 2, 3); nd.gather_nd(c, nd.array([[1, 1, 0], [2, 2, 0]]))
nd.scatter_nd(x, nd.array([[3, 0]]), (4, 3)); i.sort(); i.sort(is_ascend=False); x.argsort(0, False, "int32")
x.topk(k=2, ret_typ="both"); c.topk(1, 2, "value", True); i.topk(); i.topk(None, 2, "mask"); x.topk(k=4); x.sort(None)
nd.random.uniform(1, 1, (2, 3)); nd.random.randint(4, 5, 3); nd.sample_poisson(nd.zeros(2), 3); nd.random.normal(0, -1)
nd.random.multinomial(nd.eye(3), 2, True); nd.shuffle(nd.ones((2, 2))); nd.random_uniform(2, 2, 3, dtype="float64")
c[[1, 0]]; c[nd.array([1, 1.5])]; c[:, [0, 2], 1:3]; c[[1, 0], :, [3, 0]]; c[0, :, np.array([[1], [2]])]; c[..., [2]]
x[[0], [2]]; c[None, [1]]; c[[0, 1], [0, 1, 2]]; r[i % 3]; nd.sum(c, axis="(0, 1)", keepdims="True")
nd.concat(x, x, num_args=2); nd.reshape(c, target_shape=(5, 0, 4), keep_highest=True); c.max(np.int64(1)); nd.op.exp(x)
nd._internal._rdiv_scalar(x, scalar=2); nd._internal._mul(x, x); nd._internal._maximum_scalar(x, 0.8); x.clip("1", "2")
L.gemm2(c, c, False, True, 2); L.gemm2(c, c, True, axis=0); L.gemm(x, m, x, beta=3); L.gemm(x, m, r); L.syrk(x, True, 2)
L.potrf(m); L.potri(m); L.potrf(-m); L.trmm(m, x, True, True); L.trsm(m, x.T); L.trsm(m, x, False, True, False, 2)
L.syevd(m); L.syevd(m)[1]; L.gelqf(x); L.gelqf(x)[1]; L.gelqf(x.T); L.inverse(m); L.inverse(m * 0); L.det(m); L.det(x)
L.slogdet(-m)[1]; L.sumlogdiag(m); L.extractdiag(m, 1); L.makediag(x, -1); L.extracttrian(m, 0, False)
L.extracttrian(m, -1); L.maketrian(x, 1); L.maketrian(x.T); nd.linalg_potrf(m[None])
nd.diag(c, 1); nd.diag(c, 0, 2, 1); nd.diag(r, -1); c.reshape(1, 4, 2, 3).depth_to_space(2)
nd.khatri_rao(nd.eye(2), nd.eye(3, 2))
c.reshape(1, 3, 2, 4).space_to_depth(2); nd.ravel_multi_index(nd.array([[1, 2], [0, 3]]), (3, 4))
nd.unravel_index(nd.array([5, 11]), (-1, 4)); nd.amp_cast(i, "float16"); nd.all_finite(1 / nd.eye(2))
nd.choose_element_0index(x, i[:2]); nd.multi_sum_sq(nd.eye(2), nd.eye(3), num_arrays=2)
nd.histogram(c, 4, (-1, 3)); nd.histogram(c, nd.array([-1, 0.1, 2.1]))
nd.random_pdf_normal(x, r[:2], r[:2]); nd.random_pdf_gamma(x, r[:2], r[:2] + 1, True); nd.random_pdf_poisson(x, r[:2])
nd.random_pdf_exponential(x, r[:2]); nd.random_pdf_uniform(x, -r[:2], r[:2] + 3); nd.random_pdf_dirichlet(x / 5, x + 1)
nd.random_pdf_negative_binomial(x, r[:2], r[:2] / 3); nd.random_pdf_generalized_negative_binomial(x, r[:2], r[:2] / 3)
C.arange_like(x, 1, 2, 2); C.arange_like(c, axis=1); C.index_array(c, (2, 0)); C.index_copy(m, nd.array([2, 0]), x)
C.boolean_mask(m, i - 7); C.quadratic(x, 1, 2, 3); C.div_sqrt_dim(c); C.gradientmultiplier(x, -2); C.round_ste(c)
C.box_iou(b[:2, 2:], b[None, :, 2:]); C.box_iou(b[:, 2:], b[:, 2:], "center"); C.box_nms(b); C.box_nms(b, id_index=0)
C.box_nms(b[None], 0.1, 3.5, 3, id_index=0, background_id=2); C.box_nms(b, 0.2, in_format="center", out_format="center")
C.bipartite_matching(c, threshold=0.1); C.bipartite_matching(m, True, 3); C.box_decode(c[:1] / 3, b[None, :3, 2:])
C.box_decode(c, b[None, :3, 2:], 0.1, 0.2, 0.3, 0.4, 0.5, "corner"); C.foreach(lambda v, s: (v * s, s + v), x, r)[0]
C.box_encode(r[None], nd.array([[1, 0, 0]]), b[None, :3, 2:], b[None, 2:, 2:], nd.arange(4), nd.arange(1, 5))
C.while_loop(lambda s: s.sum() < 5, lambda s: (s * s, [s * 2]), [r], 2)[0]; C.cond(r[2] > 0, lambda: 0, (r * 2).copy)
nd.pad(c[None], "reflect", (0, 0, 0, 0, 1, 2, 3, 0)); nd.Pad(c[None], "edge", (0, 0, 0, 0, 0, 2, 3, 1))
nd.pad(c[None], "constant", (0, 0, 0, 0, 1, 1, 0, 2), 7); nd.Crop(c[None], h_w=(2, 2), center_crop=True, num_args=1)
nd.SequenceLast(c, nd.array([3, 1]), True, 1); nd.SequenceReverse(c, nd.array([2, 1, 2]), True)
nd.BilinearSampler(c[None], x.reshape(1, 2, 1, 3) * 0.9 - 1.05); nd.GridGenerator(c[None], "warp")
nd.SpatialTransformer(c[None], x.reshape(1, 6) * 0.21, (3, 2), "affine", "bilinear")
C.ROIAlign(c[None], nd.array([[0, 0.5, 0.2, 6.5, 4], [0, -5, -5, 2, 2], [0, 1, 1, 1, 1]]), (2, 3), 0.5)
C.ROIAlign(c[None], nd.array([[0, 0.5, 0.2, 3.5, 2.5]]), (2, 1), 1, 2, True, True)
"""
CALLS = [
    *[f"nd.{name}(x)" for name in UNARY.split()],
    *[f"nd.{name}({operands})" for name in BINARY.split() for operands in ("x, r", "x, 0.5")],
    *[call.strip() for line in OTHER.strip().splitlines() for call in line.split(";")],
]


@pytest.fixture(scope="module")
def observations():
    def run(python, module):
        command = [python, "-c", DRIVER, module]
        return json.loads(subprocess.check_output(command, input=json.dumps(CALLS), text=True, timeout=100))

    ours, theirs = run(sys.executable, "engine"), run(os.environ["MXNET_ORACLE_PYTHON"], "mxnet")
    return dict(zip(CALLS, zip(ours, theirs, strict=True), strict=True))


@pytest.mark.parametrize("call", CALLS)
def test_call(observations, call):
    ours, theirs = observations[call]
    assert (ours is None) == (theirs is None)
    if ours is not None:
        assert (ours["layout"], ours["shared"]) == (theirs["layout"], theirs["shared"])
        for actual, expected in zip(ours["values"], theirs["values"], strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
