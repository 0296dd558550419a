"""The layers' operators give real MXNet's results and gradients. MXNET_ORACLE_PYTHON names its interpreter."""

import os
import pickle
import subprocess

import pytest
from numpy.testing import assert_allclose

import engine

ORACLE = os.environ.get("MXNET_ORACLE_PYTHON")
pytestmark = pytest.mark.skipif(not ORACLE, reason="MXNET_ORACLE_PYTHON is not set")

# Both libraries run this. `r` makes an input that gets a gradient, and `kept` one whose final value is compared.
# `wide` steers MXNet to its float64 code, where its float32 code fails or has a wrong gradient.
EVALUATE = """
import numpy as np

def evaluate(mx, case):
    rng, variables, states = np.random.RandomState(0), [], []

    def r(*shape):
        variables.append(mx.nd.array(rng.uniform(-1, 1, shape)))
        variables[-1].attach_grad()
        return variables[-1]

    def kept(*shape):
        states.append(mx.nd.array(rng.uniform(0.5, 1, shape)))
        return states[-1]

    def wide(*inputs):
        return [x.astype("float64") for x in inputs]

    def labels(low, high, *shape):
        return mx.nd.array(rng.randint(low, high, shape))

    training = not case.endswith("# predict")
    with mx.autograd.record(train_mode=training):
        y = eval("nd." + case, dict(nd=mx.nd, r=r, kept=kept, wide=wide, labels=labels))
    y = y if isinstance(y, list) else [y]
    heads = y[:1] if "output_mean_var" in case else y
    mx.autograd.backward(heads, [kept(*each.shape).astype(each.dtype) for each in heads], train_mode=training)
    return [each.asnumpy() for each in y + [x.grad for x in variables] + states]
"""

BATCH_NORM = "BatchNorm(r(4, 3, 5, 3), r(3), r(3), kept(3), kept(3), {})"
CASES = [
    "Convolution(r(2, 3, 9), r(4, 3, 3), r(4), kernel=(3,), num_filter=4, stride=(2,), pad=(2,))",
    "Convolution(r(2, 4, 9, 8), r(6, 2, 3, 2), r(6), kernel=(3, 2), num_filter=6, num_group=2, dilate=(2, 1))",
    "Convolution(r(2, 2, 5, 6, 4), r(3, 2, 2, 3, 1), kernel=(2, 3, 1), num_filter=3, no_bias=True, pad=(1, 0, 1))",
    "Convolution(r(2, 32, 14, 14), r(48, 32, 3, 3), r(48), kernel=(3, 3), num_filter=48, pad=(1, 1))",
    "Deconvolution(r(2, 4, 5), r(4, 3, 3), kernel=(3,), num_filter=3, stride=(2,), adj=(1,))",
    "Deconvolution(r(2, 4, 5, 4), r(4, 3, 3, 4), r(6), kernel=(3, 4), num_filter=6, num_group=2, no_bias=False,"
    " stride=(2, 3), pad=(1, 2))",
    "Deconvolution(*wide(r(2, 4, 5, 4), r(4, 3, 3, 4)), kernel=(3, 4), num_filter=3, stride=(2, 2),"
    " target_shape=(8, 8))",
    *[
        f"Pooling(*wide(r(2, 3, 8, 7)), pool_type={kind}, {options})"
        for kind in ("'max'", "'avg'", "'avg', count_include_pad=False", "'sum'", "'lp', p_value=2", "'lp', p_value=3")
        for options in (
            "kernel=(2, 3)",
            "kernel=(3, 3), stride=(2, 2), pad=(1, 1)",
            "kernel=(3, 2), stride=(2, 2), pad=(1, 0), pooling_convention='full'",
            "global_pool=True",
        )
    ],
    "Pooling(*wide(r(2, 3, 10)), kernel=(4,), stride=(3,), pad=(0,), pooling_convention='full')",
    "Pooling(r(2, 3, 10), kernel=(4,), pool_type='lp', p_value=1)",
    "Pooling(r(2, 5, 4, 6, 3), kernel=(2, 2, 3), stride=(1, 2, 2), layout='NDHWC')",
    BATCH_NORM.format("fix_gamma=False, momentum=0.7"),
    BATCH_NORM.format("fix_gamma=False, output_mean_var=True"),
    BATCH_NORM.format("fix_gamma=False, axis=-1, eps=0.1"),
    BATCH_NORM.format("fix_gamma=False, use_global_stats=True"),
    BATCH_NORM.format("") + " # predict",
    BATCH_NORM.format(""),
    "LayerNorm(r(3, 4, 5), r(5), r(5))",
    "LayerNorm(r(3, 4, 5), r(4), r(4), axis=1, output_mean_var=True)",
    "InstanceNorm(r(3, 4, 5, 2), r(4), r(4))",
    "GroupNorm(r(3, 4, 5, 2), r(2), r(2), num_groups=2, output_mean_var=True)",
    "LRN(r(2, 7, 3, 4), nsize=3, alpha=0.5)",
    *[f"L2Normalization(r(2, 3, 4, 2), mode='{mode}')" for mode in ("instance", "channel", "spatial")],
    *[f"LeakyReLU(r(3, 4, 2), act_type='{kind}', slope=0.4)" for kind in ("leaky", "elu", "gelu")],
    *[f"LeakyReLU(r(3, 4, 2), r({shape}), act_type='prelu')" for shape in ("4", "1")],
    "LeakyReLU(kept(3, 4) - 0.75, act_type='selu') + r(1)",
    *[
        f"SoftmaxOutput({inputs}, normalization='{normalization}', {options})"
        for inputs in (
            "r(6, 4), labels(0, 4, 6), smooth_alpha=0.2",
            "r(6, 3, 4), labels(0, 4, 6, 3), preserve_shape=True",
            "r(6, 4, 3, 2), labels(0, 4, 6, 3, 2), multi_output=True",
            "r(6, 4), kept(6, 4)",
        )
        for normalization in ("null", "batch", "valid")
        for options in ("grad_scale=2, ignore_label=1", "use_ignore=True, ignore_label=1")
    ],
    *[f"{kind}RegressionOutput(r(4, 3), kept(4, 3), grad_scale=2)" for kind in ("Linear", "MAE", "Logistic")],
    "LinearRegressionOutput(r(4, 1), kept(4))",
    *[f"MakeLoss(r(4, 3), grad_scale=3, normalization='{each}')" for each in ("null", "batch", "valid")],
    "make_loss(r(4, 3))",
    *[
        f"RNN(r(5, 3, 4), r({gates * 3 * size}), {f'r({runs}, 3, 3), ' * states}mode='{mode}', state_size=3, {options})"
        for mode, gates, states in (("rnn_relu", 1, 1), ("rnn_tanh", 1, 1), ("lstm", 4, 2), ("gru", 3, 1))
        for runs, size, options in (
            (1, 9, "num_layers=1, state_outputs=True"),
            (4, 40, "num_layers=2, bidirectional=True, state_outputs=True"),
            (2, 17, "num_layers=2"),
        )
    ],
    "LeakyReLU(r(3, 4), act_type='leaky') + nd.LeakyReLU(kept(3, 4) - 0.75, act_type='rrelu')[0] # predict",
    "UpSampling(r(2, 3, 4, 2), scale=3, sample_type='nearest')",
    "UpSampling(r(2, 3, 4, 2), r(2, 1, 2, 1), scale=2, sample_type='nearest', num_args=2)",
    "UpSampling(r(2, 3, 4, 2), r(2, 3, 2, 1), scale=2, sample_type='nearest', multi_input_mode='sum')",
    "UpSampling(r(2, 3, 4, 2), r(3, 1, 4, 4), scale=2, sample_type='bilinear', num_filter=3)",
    "UpSampling(r(2, 3, 4, 2), r(3, 1, 5, 5), scale=3, sample_type='bilinear', num_filter=3)",
    *[f"contrib.AdaptiveAvgPooling2D(*wide(r(2, 3, 6, 8)), output_size={n})" for n in ((), 2, (4, 3), (7, 5))],
    *[
        f"contrib.BilinearResize2D(r(2, 3, 5, 6), {options})"
        for options in (
            "height=8, width=4",
            "height=3, width=11, align_corners=False",
            "scale_height=1.5, scale_width=0.7",
            "scale_height=1.5, scale_width=2.5, mode='odd_scale'",
            "kept(2, 3, 7, 8), mode='like'",
            *[f"mode='to_{parity}_{way}'" for parity in ("even", "odd") for way in ("down", "up")],
        )
    ],
    "CTCLoss(r(9, 4, 5), nd.array([[1, 1, 2], [3, 0, 0], [4, 2, 0], [2, 2, 2]]))",
    "CTCLoss(r(9, 2, 5), nd.array([[0, 0, 2], [3, -1, -1]]), blank_label='last')",
    "CTCLoss(r(9, 2, 5), labels(1, 5, 2, 3), nd.array([7, 9]), nd.array([3, 1]), use_data_lengths=True,"
    " use_label_lengths=True)",
    "CTCLoss(r(9, 2, 5), labels(1, 5, 2, 3), None, nd.array([3, 1]), use_label_lengths=True)",
]


ANSWER = """
import pickle, sys
import mxnet

answers = {}
for case in sys.argv[1:]:
    try:
        answers[case] = evaluate(mxnet, case)
    except mxnet.MXNetError as error:
        answers[case] = str(error)
pickle.dump(answers, sys.stdout.buffer)
"""


@pytest.fixture(scope="module")
def expected():
    command = [ORACLE, "-c", EVALUATE + ANSWER, *CASES]
    return pickle.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd="/", timeout=100).stdout)


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_mxnet(case, expected):
    assert isinstance(expected[case], list), expected[case]
    scope = {}
    exec(EVALUATE, scope)
    for ours, theirs in zip(scope["evaluate"](engine, case), expected[case], strict=True):
        assert_allclose(ours, theirs, rtol=2e-4, atol=2e-5 * max(1, abs(theirs).max()), strict=True)
