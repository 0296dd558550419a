"""The same mx.np and npx calls here and in real MXNet: values, shapes, dtypes, text, aliasing and gradients."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

DRIVER = """
import importlib, json, sys
import numpy as onp
mx = importlib.import_module(sys.argv[1])
np, npx = mx.np, mx.npx
npx.set_np()

def arrays():
    x, draw = np.array([[0.25, 0.5, 1.5], [2.5, 0.75, 1]]), onp.random.RandomState(0).uniform
    names = dict(c=np.arange(24).reshape(2, 3, 4) / 4 - 2.5, x=x, r=np.array([2, 0.5, -1]), b=x > 0.8)
    names.update(m=np.array([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 5]]), i=np.array([2, 0, 2], dtype="int64"))
    names.update(p=np.array(draw(size=(2, 3, 6, 5)), dtype="float32"))
    names.update(o=np.array(draw(-1, 1, (2, 360)), dtype="float32"))
    names.update(s=npx.softmax(np.array(draw(-2, 2, (2, 3, 90)), dtype="float32"), axis=1))
    names.update(a=npx.multibox_prior(names["p"], sizes=[0.5, 0.23], ratios=[1, 2]))
    labels = [[[0, .11, .13, .52, .61], [1, .55, .22, .93, .84]], [[1, .31, .33, .62, .57], [-1] * 5]]
    return dict(names, t=np.array(labels), np=np, npx=npx, onp=onp, mx=mx)

def listed(results):
    return list(results) if isinstance(results, (list, tuple)) else [results]

def observe(code):
    names, gradient = arrays(), not code.startswith("!")
    code = code.lstrip("!")
    results = eval(code, names)
    ours = [y for y in listed(results) if isinstance(y, np.ndarray)]
    seen = {"form": [isinstance(results, list), isinstance(results, tuple), *[[y.shape, str(y.dtype)] for y in ours]]}
    seen["form"] += [y for y in listed(results) if isinstance(y, str)]
    numbers = [y.asnumpy() if isinstance(y, np.ndarray) else y for y in listed(results) if not isinstance(y, str)]
    seen["values"] = [onp.ravel(y).astype(float).tolist() for y in numbers]
    for name in "cxrm":
        names[name][:] = 77
    seen["form"] += [bool(y.size and (y.asnumpy() == 77).all()) for y in ours]
    names = arrays()
    used = [name for name in "cxrmp" if name in compile(code, "", "eval").co_names]
    if gradient and used and ours and ours[0].dtype == "float32" and ours[0].size:
        for name in used:
            names[name].attach_grad()
        with mx.autograd.record():
            y = listed(eval(code, names))[0]
            y = y * np.arange(1, y.size + 1).reshape(y.shape)
        y.backward()
        seen["values"] += [names[name].grad.asnumpy().ravel().tolist() for name in used]
    return seen

def attempt(code):
    try:
        return observe(code)
    except (mx.MXNetError, ValueError, IndexError, TypeError, AttributeError) as error:
        return str(error)[-300:]

def surface(module):
    return [name for name in dir(module) if name[0] != "_" and not isinstance(getattr(module, name), type(sys))]

names = {path: surface(eval(path)) for path in ("np", "np.linalg", "np.random", "npx", "npx.random")}
print(json.dumps([[attempt(code) for code in json.load(sys.stdin)], names]))
"""

UNARY = """abs absolute fabs sign square sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan arctan sinh cosh tanh
arcsinh degrees radians reciprocal negative floor ceil trunc fix logical_not isnan isinf isfinite
isposinf isneginf nan_to_num copy ravel transpose squeeze flip fliplr flipud tril diag diagflat diagonal trace
diff ediff1d cumsum sum prod product mean average max min amax amin argmax argmin argsort all any sometrue
zeros_like ones_like nonzero shape"""
BINARY = "add subtract multiply divide true_divide power maximum minimum equal not_equal less less_equal greater"
BINARY += " greater_equal arctan2 hypot ldexp"
EINSUMS = """ij,j->i x r; ij,kj x x; ii m; ii->i m; ij->ji x; ijk,ij->k c x; ...j,j x r; i,j r r; ij,ij->i x x
ij,jk,k->i x m r; i...,i...->... c c; ijk-> c"""
# A call that starts with "!" has no gradient in MXNet, or a wrong one. One that starts with "?" must raise.
OTHER = """
x + i; i / 2; i / (i + 1); i * 2; i ** 2; i % 2; b + b; b + 1; b * x; ~b; ~i; b & b; i | 1; i ^ i; x @ r; 2 ** x; 1 - x
onp.float32(2) * x; x > r; abs(c + 0.1); !round(x[0, 0]); i.sum(); b.sum(); i.mean(); b.cumsum(); i.astype("int8").sum()
!np.around(x * 1.23, 1); !np.round(c); !np.mod(c, 2); !np.copysign(x, r); np.lcm(i, 3); np.invert(i)
np.bitwise_or(i, 1); np.add(1, 2); np.sqrt(4); np.clip(x, 0.6, 2); np.clip(x, None, 2); x.clip(0.6); np.where(b, x, r)
np.where(b, 1, 0); !np.where(b, x, 0); np.where(b); x[0]; x[0, 1]; x[:, 1]; x[None]; x.T; r.T; x.detach() * x
x.flatten(); x.copy(); c.reshape(-1, 4); c.reshape((4, 6)); np.reshape(c, -1); c.transpose(1, 0, 2)
c.transpose((2, 0, 1)); c.swapaxes(0, 2); np.swapaxes(c, 0, 1); np.moveaxis(c, 0, -1); np.expand_dims(x, 1)
x[:1].squeeze(0); x.astype("float32", copy=False); x.astype("float64"); x.as_nd_ndarray().as_np_ndarray()
x.repeat(2, 1); np.tile(x, (2, 1, 2)); np.broadcast_to(r, (2, 3)); c.sum((0, 2), keepdims=True); c.mean(1); x.prod(0)
c.max(axis=1); !c.std(2, ddof=1); !c.var(0); !np.std(x); !np.var(x); !np.atleast_1d(x[0, 0]); !np.atleast_3d(x)
!np.rot90(x); c.argmax(1); c.cumsum(1); np.sum(x, axis=()); !np.sort(c, 1); !np.sort(x, None); np.take(c, i, 1)
x.take(i); x.item(4); x.dot(m); np.dot(c[0].T, r); np.roll(c, 5); np.roll(c, (1, -1), (1, 2)); !np.rot90(c, 3, (1, 2))
np.tril(c, 1); np.tril(r); np.diag(r, -1); np.diag(m, 1); np.diagonal(c, 1, 2, 1); np.trace(c, 0, 1, 2)
np.diff(c, 2, 1); np.ediff1d(x, r, 7); !np.resize(x, (4, 2)); np.concatenate([x, x * 2]); np.concatenate([x, x], -1)
np.concatenate([x, r], None); np.stack([x, x], 1); np.stack(x); np.vstack([x, r]); np.hstack([r, r]); np.hstack([x, x])
np.dstack([x, x]); np.column_stack([r, m]); np.append(x, r); np.split(c, 2); np.split(c, [1, 3], 2); np.split(r, 1)
np.array_split(c, 3, 2); np.hsplit(x, 3); np.vsplit(c, 2); np.dsplit(c, [1]); !np.atleast_2d(r, x)
np.broadcast_arrays(r, x); np.meshgrid(r, r[:2]); np.meshgrid(r, i, indexing="ij"); !np.delete(c, 1, 1)
!np.delete(x, slice(1, 5, 2)); !np.delete(m, i, 0); !np.insert(r, 1, 9); !np.insert(x, 1, r, 0); !np.insert(r, i, r)
!np.pad(x, ((0, 1), (1, 2)), mode="constant"); !np.pad(x, ((1, 0), (1, 2)), mode="reflect")
!np.pad(x, ((1, 1), (1, 2)), mode="edge"); !np.pad(x, ((1, 1), (1, 2)), mode="symmetric")
!np.pad(x, ((0, 0), (1, 2)), mode="minimum"); np.inner(x, r); np.outer(r, x); np.vdot(x, x)
np.tensordot(c, x, [(0, 1), (0, 1)]); np.matmul(m, c); np.polyval(r, x); np.average(x, 1, r)
!np.average(x, weights=x, returned=True); np.average(c, (0, 2)); np.array(1); np.array([True]); np.array(i)
np.array(onp.ones(2)); np.array(onp.arange(2)); !np.array([r, r]); np.zeros(()); np.ones((2, 0), dtype="int32")
np.full(2, True); np.full((2, 3), i); np.full(2, 1); np.full_like(i, 1.5); np.arange(3); np.arange(1, 2, 0.25)
np.arange(3, dtype="int64"); np.eye(2, 3, 1); np.identity(2); np.indices((2, 3)); np.hanning(5); np.hamming(4)
np.blackman(6); np.linspace(0, 1, 5, retstep=True); np.linspace(0, 10, 4, dtype="int32"); np.logspace(0, 2, 3)
np.unique(i, True, True, True); np.bincount(i); !np.bincount(i, r, 5); np.histogram(c, 3, (-3, 3))
!np.percentile(c, 30, 1); !np.quantile(c, np.array([0.2, 0.9])); np.unravel_index(i, (2, 2)); np.diag_indices_from(m)
np.shares_memory(x, x[1]); np.may_share_memory(x[0], x[1]); np.genfromtxt(["1 2", "3 4"]); !np.cov(x); np.allclose(x, x)
np.isclose(x, r); np.argwhere(b); np.count_nonzero(c); !np.ptp(x); !np.interp(x, np.arange(3), r); !np.divmod(x, 2)
np.searchsorted(np.sort(r), x); np.size(c, 1); !np.nancumsum(x, 1); !np.union1d(x, r); np.in1d(i, r); !np.trapz(x)
!np.msort(x); !np.apply_along_axis(onp.sum, 0, x); onp.sum(x, axis=0); onp.sqrt(x); onp.concatenate([x, x])
!onp.median(x); !onp.logaddexp(x, x); onp.zeros_like(x); np.linalg.norm(c); np.linalg.norm(x, axis=1)
np.linalg.norm(x, 1); np.linalg.norm(r, 3); !np.linalg.norm(x, "nuc"); !np.linalg.norm(x, 2)
np.linalg.norm(c, "fro", (0, 2), True); np.linalg.norm(x, np.inf); np.linalg.det(m); np.linalg.inv(m)
!np.linalg.slogdet(m); np.linalg.cholesky(m); !np.linalg.solve(m, r); np.linalg.solve(m, x.T); np.linalg.svd(x)[1]
!np.linalg.eigvalsh(m); !abs(np.linalg.eigh(m)[1]); !np.linalg.pinv(x); !np.linalg.qr(m); np.linalg.matrix_rank(m)
np.linalg.tensorinv(m.reshape(3, 1, 3), 2); np.linalg.tensorsolve(m, r); !np.linalg.matrix_power(m, 2)
np.random.uniform(2, 2, 3); np.random.normal(r, 1e-9); np.random.randint(1, size=2); np.random.choice(1, (2, 1))
np.random.multinomial(4, [0, 1, 0], 2); np.random.choice(3, 2, p=np.array([0, 0, 1])); np.random.rand(0, 2)
npx.random.bernoulli(np.array([0, 1])); !npx.random.normal_n(r, 1e-9, 2); np.random.lognormal(r, 1e-9)
npx.relu(c + 0.1); npx.sigmoid(c); npx.softmax(c, axis=1); npx.log_softmax(c); npx.smooth_l1(c, scalar=0.7); npx.erf(x)
npx.batch_flatten(c); npx.batch_dot(c, c, transpose_b=True); npx.one_hot(i, 4); npx.pick(m, i); npx.topk(x, k=2)
npx.reshape(c, (-5, -2)); npx.reshape(c, (-6, 1, -1, -4)); npx.reshape(c[:1], (-3, -1)); npx.reshape(c, (-1, -2), True)
npx.nonzero(b); npx.cast(x, dtype="int32"); npx.dropout(x, 0.5 * 0); npx.constraint_check(x > 0, "no")
npx.shape_array(c); npx.sequence_mask(c, i, True, -1); npx.sequence_mask(c, i[:2], use_sequence_length=True, axis=1)
npx.sequence_mask(c); a
!npx.multibox_prior(p, sizes=[0.9], ratios=[3, 0.5], clip=True, steps=[0.1, 0.2], offsets=[0.2, 0.7])
npx.roi_pooling(p, np.array([[0, 0, 0, 30, 45], [1, 11, 5, 70, 28], [1, 90, 90, 95, 95]]), (2, 3), 0.1)
npx.multibox_target(a, t, s); npx.multibox_target(a, t, s, overlap_threshold=0.4, negative_mining_ratio=3)
npx.multibox_target(a, t * 0 - 1, s); npx.multibox_detection(s, o, a, threshold=0.5)
npx.multibox_detection(s, o, a, nms_threshold=-1)
npx.multibox_detection(s, o, a, clip=False, force_suppress=True, nms_topk=20)[:, :20]; repr(x); repr(i); repr(b)
repr(x[0, 0]); repr(i[0]); repr(x.astype("float64")); repr(x.astype("float16")); repr(x[:0]); repr(i[:0])
repr(b[0, :0]); repr(np.arange(2000)); repr(np.arange(44).astype("int64")); repr(c); str(c); str(x[0, 0])
f"{x[0, 0]:.1f} {r}"; repr(x.dtype); repr(np.ones((0, 2), dtype="uint8")); ?c.reshape(5, -1); ?np.concatenate([x, c])
?np.split(r, 2); ?np.diag(c); ?x.asscalar(); ?x.sqrt(); ?x + [1, 2, 3]; ?np.einsum("ij,j->k", x, r)
?np.linalg.inv(m * 0); ?npx.constraint_check(b, "no"); ?np.take(r, i + 9); ?bool(r)
"""


def split(text):
    return [call.strip() for line in text.strip().splitlines() for call in line.split(";")]


CALLS = [
    *[f"np.{name}(x)" for name in UNARY.split()],
    *[f"np.{name}({operands})" for name in BINARY.split() for operands in ("x, r", "x, 0.6")],
    *["np.einsum({!r}, {})".format(call.split()[0], ", ".join(call.split()[1:])) for call in split(EINSUMS)],
    *split(OTHER),
]
# NumPy's retired financial functions, which fail in MXNet too; and what MXNet's own modules happen to import.
NOT_WANTED = {
    "np": {"mirr", "npv", "ppmt", "pv", "rate"},
    "npx": {"check_call", "classproperty", "get_cuda_compute_capability", "with_metaclass"},
}


@pytest.fixture(scope="module")
def reports():
    def run(python, module):
        calls = json.dumps([call.lstrip("?") for call in CALLS])
        return json.loads(subprocess.check_output([python, "-c", DRIVER, module], input=calls, text=True, timeout=100))

    return run(sys.executable, "engine"), run(os.environ["MXNET_ORACLE_PYTHON"], "mxnet")


@pytest.mark.parametrize("position", range(len(CALLS)), ids=CALLS)
def test_call(reports, position):
    ours, theirs = [report[0][position] for report in reports]
    raises = CALLS[position].startswith("?")
    assert isinstance(ours, str) == raises, ours
    assert isinstance(theirs, str) == raises, theirs
    if not raises:
        assert ours["form"] == theirs["form"]
        for actual, expected in zip(ours["values"], theirs["values"], strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


def test_every_name_is_there(reports):
    ours, theirs = [report[1] for report in reports]
    missing = {path: set(theirs[path]) - set(ours[path]) - NOT_WANTED.get(path, set()) for path in theirs}
    assert not any(missing.values()), missing
