"""Each loop and form against the CPU. `make test-gpu` also runs the CPU's own operator tests on the GPU.

All the GPU's work is pushed before any is read, so that the double can compile it in one go.
"""

import ctypes
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import engine
from engine import autograd, nd
from engine._gpu import source
from engine._gpu.forms import FORMS, products
from engine._ops import loops
from engine._ops.declare import Op
from engine._ops.dtypes import BOOL, DTYPES
from engine._ops.elementwise import looped
from engine._ops.tracing import constant
from tests.conftest import ROOT
from tests.gpu.support import enqueued
from tests.ops.checks import as_list

REALS = [0, -0.0, 0.5, -0.75, 1, -1, 2, 3.25, -7, 60000, np.inf, -np.inf, np.nan]
WHOLES = [0, 1, -1, 2, 3, -7, 12, 63, 64, 127, -128, 2**31, -(2**63)]
TESTS = "equal not_equal less less_equal greater greater_equal isnan isinf isfinite signbit"
TOLERANCES = {"float16": 2e-3, "float32": 3e-5, "float64": 1e-10}


def every_loop(dtype):
    """All the loops and casts of one dtype, on all pairs of its awkward values."""

    def body(a, b):
        for name in [*loops._COSTS, *loops._OWN_COSTS]:
            operands = (a, b)[: 2 if name == "truncated_divide" else getattr(getattr(np, name, None), "nin", 1)]
            operands = (a, constant(0.5)) if name == "elu" else operands
            operands = (-abs(a),) if name == "decay" and dtype.kind == "f" else operands
            try:
                loops.find_loop(name, dtype)
            except TypeError:
                continue
            if name == "reciprocal":  # that of an integer 0 is whatever the processor makes of infinity
                operands = (a + (a == 0),)
            yield looped(name, *operands, result=BOOL if name in TESTS.split() or "logical" in name else None)
        # C leaves a cast undefined if the number does not fit.
        small = engine._ops.elementwise.where(abs(a) < 8, abs(a), a > 0) if dtype.kind == "f" else a
        yield from [(small if target.kind in "iu" else a).astype(target) for target in DTYPES]

    op = Op(lambda a, b: tuple(body(a, b)), name="every_loop", own_dtype=True, differentiable=False)
    values = np.array(REALS if dtype.kind == "f" else WHOLES).astype(dtype)
    return lambda: op(*[engine.np.array(x, dtype=dtype) for x in np.meshgrid(values, values)])


def numbers(*shape, dtype="float32"):
    return nd.array(np.random.default_rng(sum(shape)).standard_normal(shape) * 3, dtype=dtype)


def with_gradients(function, *shapes):
    def run():
        inputs = [numbers(*shape, dtype="float64") / 3 for shape in shapes]
        for x in inputs:
            x.attach_grad()
        with autograd.record():
            results = as_list(function(*inputs))
        autograd.backward(results, [numbers(*y.shape, dtype=y.dtype) for y in results])
        return results + [x.grad for x in inputs]

    return run


def convolution(image, weight, **options):
    layer = partial(nd.Convolution, kernel=weight[2:], num_filter=weight[0], **options)
    return with_gradients(layer, image, weight, weight[:1])


def recurrent(mode, gates):
    layer = partial(nd.RNN, state_size=3, num_layers=1, mode=mode, state_outputs=True)
    return with_gradients(layer, (3, 2, 2), (gates * 3 * 7,), *[(1, 2, 3)] * (1 + (mode == "lstm")))


def scattered():
    x = numbers(4, 3)
    x[nd.array([1, 3, 1, -1])] = numbers(4, 3) * 2
    return x, nd.take(x, nd.array([-5, 9.5]), mode="wrap"), x[nd.array([0, 3]), nd.array([2, -1])]


def with_ties():
    x = np.round(np.random.default_rng(0).standard_normal((3, 200)))
    x[1, [7, 150]] = np.nan
    x = nd.array(x)
    return x.argmax(1), x.argmin(0), x.max(1), x.sort(), x.argsort(is_ascend=False), x.topk(k=2), x.argsort(0)


def factors():
    """The signs of singular vectors and eigenvectors are anyone's choice."""
    x, linalg = numbers(2, 3, 4, dtype="float64").as_np_ndarray(), engine.np.linalg
    square = x @ x.swapaxes(1, 2)
    found = linalg.cholesky(square), linalg.solve(square, x), *linalg.eigh(square), *linalg.svd(x), *linalg.qr(x)
    return [*map(abs, found), linalg.pinv(x)]


def large_products():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(products, "MOST_OF_OUR_OWN", 0)
        return with_gradients(
            lambda a, b: [nd.batch_dot(a, b, transpose_a=True), nd.dot(a[0].T, b[1])], *[(2, 6, 4)] * 2
        )()


def triangular_solves(a, b):
    a = a + 4 * nd.eye(3, dtype="float64")
    return nd.linalg.trsm(a, b), nd.linalg.trsm(a[0], b[0].T, rightside=True, lower=False)


def determinants():
    singular, huge = nd.array([[1, 2], [2, 4]]), nd.eye(40, dtype="float64") * -1e30
    found = with_gradients(lambda x: [nd.linalg.det(x), *nd.linalg.slogdet(x)], (4, 3, 3))()
    return *found, nd.linalg.det(singular), *nd.linalg.slogdet(singular), *nd.linalg.slogdet(huge)


def alignments(x):
    """Among them a repeated symbol, an empty label, no steps, and a label that is too long for its steps."""
    labels = nd.array([[1, 2, 2], [3, 0, 0], [0, 0, 0], [1, 1, 1], [2, 1, 3]])
    lengths = nd.array([6, 3, 5, 4, 0]), nd.array([3, 2, 0, 3, 1])
    given = nd.ctc_loss(x, labels, *lengths, use_data_lengths=True, use_label_lengths=True)
    return nd.ctc_loss(x, labels), nd.ctc_loss(x, labels - 1, blank_label="last"), given


def regions(x):
    rois = nd.array([[0, 0, 1, 3, 4], [1, -4, -3, 2.5, 9], [1, 4, 4, 4, 4], [0, 20, 20, 30, 30], [-1, 0, 0, 2, 2]])
    choices = {}, {"sample_ratio": 2, "aligned": True}, {"position_sensitive": True}
    return nd.ROIPooling(x, rois, (2, 3), 0.8), *[nd.contrib.ROIAlign(x, rois, (2, 3), 0.8, **each) for each in choices]


def labelled_boxes(*shape):
    """A class, a score and four corners."""
    x = np.random.default_rng(1).random((*shape, 6))
    x[..., 0], x[..., 4:] = x[..., 0] // 0.34, x[..., 2:4] + x[..., 4:] / 2
    return nd.array(x, dtype="float64")


def suppressions():
    x, suppress = labelled_boxes(2, 600), nd.contrib.box_nms  # of three blocks
    x.attach_grad()
    with autograd.record():
        y = suppress(x, 0.3, 0.1, id_index=0)
    y.backward()
    return y, x.grad, suppress(x, 0.9), suppress(x, 0.1, topk=256), suppress(x[:, :1], valid_thresh=2)


def matchings():
    """With ties, and with more pairs than a round has threads."""
    match, x = nd.contrib.bipartite_matching, numbers(2, 600, 9).round()
    choices = {"threshold": -99}, {"threshold": 8}, {"threshold": 0, "is_ascend": True, "topk": 3}
    return [y for each in choices for y in match(x, **each)] + match(x[0, :0], threshold=0)


def multibox():
    anchors = nd.contrib.MultiBoxPrior(nd.zeros((1, 1, 4, 5), dtype="float64"), (0.31, 0.53), (1, 2))
    rows, scores = labelled_boxes(2, 3), numbers(2, 4, 60, dtype="float64")
    label = nd.concat(rows[:, :, :1], rows[:, :, 2:], dim=2)
    label[1, 2] = -1
    found = nd.contrib.MultiBoxDetection(
        nd.softmax(scores, axis=1), numbers(2, 240, dtype="float64"), anchors, nms_topk=50
    )
    return found, *nd.contrib.MultiBoxTarget(anchors, label, scores, negative_mining_ratio=3)


def samples():
    engine.random.seed(3, engine.current_context())
    draw = nd.random
    return (
        *[law(shape=1500, dtype=dtype) for law in (draw.uniform, draw.normal) for dtype in ("float32", "float64")],
        draw.exponential(shape=1500),
        draw.randint(-5, 2**20, 1500),
        draw.multinomial(nd.array([[0.25, 0, 0.75], [0.5, 0.5, 0]]), 50),
        draw.multinomial(abs(numbers(9, 100)), 2),
    )


CASES = {
    **{f"loops of {dtype}": every_loop(dtype) for dtype in DTYPES},
    "strides": lambda: (numbers(40, 3, 50).transpose((2, 1, 0)) + numbers(3, 1))[::-2, 1:],
    "arange": lambda: (nd.arange(2, 9, 0.5), nd.arange(2**40, 2**40 + 3, dtype="int64")),
    "reductions": lambda: [
        getattr(numbers(3, 5000, 2), fold)(axis) for fold, axis in (("sum", None), ("min", (0, 1)), ("norm", 2))
    ],
    "integer reductions": lambda: (numbers(300, 4, dtype="int8").sum(0), numbers(2, 5, dtype="int32").prod(1)),
    "running sums": lambda: (nd.cumsum(numbers(2, 700, 3, dtype="float64"), 1), nd.cumsum(numbers(9, dtype="int32"))),
    "orders": with_ties,
    "products": with_gradients(lambda a, b: nd.batch_dot(a, b, transpose_b=True), (2, 3, 4), (2, 5, 4)),
    "deep products": with_gradients(
        lambda a, b: [nd.dot(a, b.T), nd.dot(a.T.copy().T, b.T.copy())], (2, 700), (3, 700)
    ),
    "integer products": lambda: [nd.dot(*[numbers(5, 5, dtype=dtype) * 9] * 2) for dtype in ("int8", "int64")],
    "large products": large_products,
    "gathers": with_gradients(lambda x: nd.take(x, nd.array([2, 0, 2, 7])), (3, 4)),
    "scatters": scattered,
    "histograms": lambda: [
        nd.histogram(numbers(70000, dtype=dtype), *bins)[0]
        for dtype in ("float32", "float64", "int32")
        for bins in ((5, (-2, 3)), (nd.array([-9, 0, 0, 1, 4], dtype=dtype),))
    ],
    "softmax": with_gradients(lambda x: [nd.softmax(x), nd.log_softmax(x)], (3, 7)),
    "convolution": convolution((2, 4, 7, 6), (6, 2, 3, 2), stride=(2, 1), dilate=(1, 2), pad=(1, 2), num_group=2),
    "depthwise": convolution((2, 3, 9), (3, 1, 3), stride=(2,), pad=(1,), num_group=3),
    "pooling": with_gradients(
        lambda x: [nd.Pooling(x, (3, 2), kind, stride=(2, 1), pad=(1, 0)) for kind in ("max", "avg")], (2, 2, 6, 5)
    ),
    "normalization": with_gradients(nd.LayerNorm, (3, 20), (20,), (20,)),
    "responses": with_gradients(lambda x: nd.LRN(x, nsize=3, alpha=2), (2, 5, 3, 2)),
    "activations": lambda: [nd.Activation(numbers(3, 7), kind) for kind in ("sigmoid", "softrelu")],
    **{mode: recurrent(mode, gates) for mode, gates in {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}.items()},
    "samples": samples,
    "factors": factors,
    "triangular solves": with_gradients(triangular_solves, (2, 3, 3), (2, 3, 4)),
    "determinants": determinants,
    "alignments": with_gradients(alignments, (6, 5, 4)),
    "bilinear": with_gradients(nd.BilinearSampler, (2, 3, 4, 5), (2, 2, 6, 3)),
    "regions": with_gradients(regions, (2, 12, 5, 6)),
    "suppressions": suppressions,
    "matchings": matchings,
    "multibox": multibox,
}


@pytest.fixture(scope="module")
def gpu_results():
    results = {}
    with engine.gpu(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine._gpu.copies, "_MOST_HELD", 1000)
        for name, case in CASES.items():
            results[name] = as_list(case())
            enqueued()
    return results


@pytest.mark.parametrize("name", CASES)
def test_the_gpu_agrees_with_the_cpu(gpu_results, name):
    for position, (ours, wanted) in enumerate(zip(gpu_results[name], as_list(CASES[name]()), strict=True)):
        assert ours.context == engine.gpu()
        ours, wanted, message = ours.asnumpy(), wanted.asnumpy(), f"result {position}"
        if tolerance := TOLERANCES.get(wanted.dtype.name):
            np.testing.assert_allclose(ours, wanted, tolerance, tolerance, err_msg=message, strict=True)
        else:
            np.testing.assert_array_equal(ours, wanted, message, strict=True)


def test_gamma_and_poisson_samples_have_the_right_moments():
    count, means = 20000, np.array([0, 0.3, 4, 50])
    engine.random.seed(5)
    for law in (lambda x: nd.random.gamma(x, nd.ones_like(x), count), lambda x: nd.random.poisson(x, count)):
        values = law(nd.array(means, engine.gpu())).asnumpy()
        assert (abs(values.mean(1) - means) <= 4 * np.sqrt(means / count)).all()
        np.testing.assert_allclose(values.var(1), means, 0.1)


def test_a_permutation_has_each_number_once():
    x = nd.arange(100, ctx=engine.gpu())
    first, second = nd.random.shuffle(x).tolist(), nd.random.shuffle(x).tolist()
    assert sorted(first) == x.tolist() != first != second


def test_a_choice_without_replacement_has_no_repeats():
    drawn = engine.np.random.choice(100, 12, False, ctx=engine.gpu()).tolist()
    assert len(set(drawn) & set(range(100))) == 12


def test_a_new_length_compiles_no_kernel():
    compiled = set()
    for length in (3, 5, 7):
        assert nd.ones((2, length), engine.gpu()).mean(axis=1).tolist() == [1, 1]
        compiled.add(len(source._loaded))
    assert len(compiled) == 1


def test_each_module_of_kernels_has_forms():
    """Or else it serves only primitives that have. A new one needs forms, and a case above."""
    replaced = "bilinear convolutions joining lapack matmul panels planes recurrences reductions transpose winograd"
    replaced += " elimination"
    with_forms = "activations aligning alignments boxes comparisons indexing loops moments regions responses samplers"
    with_forms += " casts histogram progressions softmax sorting special"
    assert {path.stem for path in (ROOT / "engine/_core/kernels").glob("*.pyx")} == {
        *replaced.split(),
        *with_forms.split(),
    }


def test_a_kernel_with_no_form_is_refused_at_the_call(monkeypatch):
    monkeypatch.delitem(FORMS, engine._core.kernels.boxes.MATCH)
    with pytest.raises(engine.MXNetError, match=r"bipartite_matching: .* no form for a GPU"):
        nd.contrib.bipartite_matching(nd.ones((2, 2), engine.gpu()), threshold=0)


def test_nvrtc_compiles_the_kernels(gpu_results, double):
    """All as one program, since starting the compiler costs the most."""
    path = Path(pytest.importorskip("nvidia.cuda_nvrtc").__path__[0], "lib/libnvrtc.so.12")
    nvrtc, program, size = ctypes.CDLL(path), ctypes.c_void_p(), ctypes.c_size_t()
    sources = [code.replace('extern "C" ', "") for code, _ in double.kernels.sources]
    whole = "\n".join(f"namespace k{number} {{\n{code}}}" for number, code in enumerate(sources))
    options = [each.encode() for each in ("-arch=compute_75", "-ftz=true", *double.kernels.sources[0][1])]
    assert len(sources) > 50
    assert not nvrtc.nvrtcCreateProgram(ctypes.byref(program), whole.encode(), b"all.cu", 0, None, None)
    status = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))
    assert not status, [line for line in log.value.decode().splitlines() if "error" in line][:20]
