"""Building graphs, inference, and symbol.json."""

import copy
import gc
import json
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import engine as mx
from engine import nd, sym

GOLDEN = Path(__file__).parent.parent / "golden"


@pytest.fixture(autouse=True)
def _fresh_names():
    with mx.name.NameManager():
        yield


def small_net():
    net = sym.Convolution(sym.var("data"), kernel=(3, 3), num_filter=4, name="conv")
    return sym.SoftmaxOutput(sym.FullyConnected(sym.BatchNorm(net), num_hidden=5, no_bias=True), name="softmax")


def test_layers_make_their_variables_and_infer_their_shapes():
    net = small_net()
    arguments, outputs, states = net.infer_shape(data=(2, 3, 6, 6))
    assert dict(zip(net.list_arguments(), arguments, strict=True)) == {
        "data": (2, 3, 6, 6),
        "conv_weight": (4, 3, 3, 3),
        "conv_bias": (4,),
        "batchnorm0_gamma": (4,),
        "batchnorm0_beta": (4,),
        "fullyconnected0_weight": (5, 64),
        "softmax_label": (2,),
    }
    assert (net.list_outputs(), outputs) == (["softmax_output"], [(2, 5)])
    assert net.list_auxiliary_states() == ["batchnorm0_moving_mean", "batchnorm0_moving_var"]
    assert states == [(4,), (4,)]
    assert net.infer_type(data="float16")[0] == [np.float16] * 3 + [np.float32] * 2 + [np.float16] * 2


def test_indices_do_not_give_their_dtype_to_parameters():
    executor = sym.take(sym.var("table", shape=(3, 2)), sym.var("i")).simple_bind(mx.cpu(), "null", {"i": "int32"}, i=1)
    assert [x.dtype for x in executor.arg_arrays] == [np.float32, np.int32]


def test_partial_inference():
    net = sym.FullyConnected(sym.var("a"), num_hidden=3) + sym.FullyConnected(sym.var("b", shape=(0, 7)), num_hidden=3)
    assert net.infer_shape_partial(a=(2, 4)) == ([(2, 4), (3, 4), (3,), (2, 7), (3, 7), (3,)], [(2, 3)], [])
    assert net.infer_shape_partial() == ([(), (), (), (0, 7), (3, 7), (3,)], [(0, 3)], [])
    with pytest.warns(UserWarning, match="cannot infer the shapes of a"):
        assert net.infer_shape() == (None, None, None)
    assert net.infer_type() == (None, None, None)


def test_a_shape_passes_back_through_casts_and_joined_parameters():
    dense = sym.FullyConnected(sym.var("x"), sym.var("w").astype("float32") * 2, num_hidden=3, no_bias=True)
    assert dense.infer_shape(x=(2, 5))[0] == [(2, 5), (3, 5)]
    lstm = sym.load(GOLDEN / "mxnet-1.9.1/lstm-symbol.json")
    shapes = dict(zip(lstm.list_arguments(), lstm.infer_shape(data=(6, 2))[0], strict=True))
    assert shapes["lstm0_l0_i2h_weight"] == shapes["lstm0_r0_i2h_weight"] == (20, 4)


def test_a_misshapen_argument_is_named():
    with pytest.raises(mx.MXNetError, match=r"conv \(Convolution\).*conv_weight float32 \(4, 2, 3, 3\)"):
        small_net().infer_shape(data=(2, 3, 6, 6), conv_weight=(4, 2, 3, 3))
    with pytest.raises(mx.MXNetError, match="no input named 'date'"):
        small_net().infer_shape(date=(2, 3, 6, 6))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: sym.Convolution(x, num_filter=1), "kernel"),
        (lambda x: sym.relu(x, slope=1), "slope"),
        (lambda x: sym.broadcast_add(x, nd.ones(1)), "not arrays"),
        (lambda x: x + nd.ones(1), "not NDArray"),
        (lambda x: sym.relu(sym.split(x, 2)), "group of 2"),
        (lambda x: sym.relu(x, out=x), "out"),
        (bool, "needs an array's elements"),
    ],
)
def test_wrong_calls_are_refused(build, message):
    with pytest.raises(TypeError, match=message):
        build(sym.var("x"))


def test_an_initializer_among_the_attributes_reaches_the_parameters():
    net = sym.FullyConnected(sym.var("x"), num_hidden=1, name="f", attr={"__init__": mx.init.One(), "lr_mult": 2})
    assert net.attr_dict()["f_weight"]["__init__"] == mx.init.One().dumps()
    assert sym.ones_like(sym.var("x"), dtype="int64").eval(x=nd.zeros(1))[0].dtype == np.int64


def test_names_and_attributes_follow_their_scopes_and_no_other_threads():
    x, seen = sym.var("x"), []
    with mx.name.Prefix("net_"), mx.AttrScope(lr_mult="0.5", __a__="1"), mx.AttrScope(__a__="2"):
        layer = sym.FullyConnected(x, num_hidden=1, wd_mult=0)
        thread = threading.Thread(target=lambda: seen.append(sym.relu(x, name="plain")))
        thread.start()
        thread.join()
    assert (layer.name, layer.attr("lr_mult"), layer.attr("__a__")) == ("net_fullyconnected0", "0.5", "2")
    assert layer.attr_dict()["net_fullyconnected0_weight"]["__wd_mult__"] == "0"
    assert (seen[0].name, seen[0].list_attr()) == ("plain", {})


def test_internals_children_and_composition():
    net = small_net()
    features = net.get_internals()["conv_output"]
    assert features.get_children().list_outputs() == ["data", "conv_weight", "conv_bias"]
    composed = features(data=sym.var("image") * 2, name="first")
    assert (composed.name, composed.list_arguments()[0]) == ("first", "image")
    assert features.list_arguments()[0] == "data"
    with pytest.raises(ValueError, match="no outputs are named 'conv'"):
        net.get_internals()["conv"]


def test_files_and_pickles_keep_the_graph(tmp_path):
    net = sym.Group([small_net(), sym.var('é"\n', shape=(1, 2)).as_np_ndarray()[None, ..., 1:].as_nd_ndarray()])
    net.save(tmp_path / "net.json")
    for other in (sym.load(tmp_path / "net.json"), pickle.loads(pickle.dumps(net)), copy.deepcopy(net)):
        assert other.tojson() == net.tojson()
    (tmp_path / "saved.json").write_bytes(b"\xef\xbb\xbf" + net.tojson().replace("\n", "\r\n\r\n").encode())
    assert sym.load(tmp_path / "saved.json").tojson() == net.tojson()


def test_depth_is_no_limit():
    chain = x = sym.var("x")
    for _ in range(3000):
        chain = chain + 1
    chain = sym.load_json(chain(x=x * 2).tojson())
    assert chain.eval(x=nd.ones(1))[0].asscalar() == 3002


def graph_text(*nodes, heads=None):
    records = [{"op": "null", "name": "x", "inputs": []}, *nodes]
    return json.dumps({"nodes": records, "heads": heads or [[len(nodes), 0]]})


def node(op, source=0, **fields):
    return {"op": op, "name": f"n{source}", "inputs": [[source, 0]], **fields}


def test_the_oldest_files_are_read():
    text = graph_text(
        node("Reshape", param={"target_shape": "(0L, 2L)", "shape": "()"}, attr={"mood": "fine", "lr_mult": "2"}),
        node("_MulScalar", 1, attr={"scalar": "3"}),
        *[{"op": "null", "name": name, "inputs": []} for name in "gb"],
        {
            "op": "BatchNorm",
            "name": "bn",
            "param": {"eps": "0"},
            "attr": {"gamma_wd_mult": "0"},
            "inputs": [[2, 0], [3, 0], [4, 0]],
        },
    )
    net = sym.load_json(text)
    assert net.attr_dict()["n0"]["__lr_mult__"] == "2"
    assert net.attr_dict()["g"]["__wd_mult__"] == "0"
    assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    given = {"g": nd.ones(2), "b": nd.ones(2), "bn_moving_mean": nd.zeros(2), "bn_moving_var": nd.ones(2)}
    assert_allclose(net.eval(x=nd.arange(4), **given)[0].asnumpy(), [[1, 4], [7, 10]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (graph_text(node("Frobnicate")), "node 'n0' has the unknown operator 'Frobnicate'"),
        *[(graph_text(node(op)), "unknown operator") for op in ("save", "load", "_npi_savetxt", "_npx_set_np")],
        (graph_text(node("_npi_fallback.call")), "unknown operator"),
        (graph_text(node("relu", 2), node("relu", 1)), "cycle through node 'n2' and node 'n1'"),
        (graph_text(node("relu", 7)), r"node 'n7' refers to \[7, 0\]"),
        (graph_text(node("relu"), heads=[[1, 1]]), "output 1 of node 'n0', which has 1"),
        (graph_text(node("SliceChannel", attrs={"num_outputs": "10000000000"})), "number of outputs"),
        (graph_text(node("relu", attrs={"a": 1})), "must be a string"),
        (graph_text(node("_cond", attrs={"num_outputs": "1"}, subgraphs=[json.loads(graph_text())] * 3)), "n0.*_locs"),
        ("[" * 100000, "must be JSON"),
        ("{}", "must have 'nodes'"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_broken_file_is_refused(text, message):
    with pytest.raises(mx.MXNetError, match=message):
        sym.load_json(text)


def test_attributes_are_never_evaluated(tmp_path):
    code = f"open({str(tmp_path / 'made')!r}, 'w')"
    with pytest.raises(mx.MXNetError, match="n0"):
        sym.load_json(graph_text(node("_plus_scalar", attrs={"scalar": code}))).eval(x=nd.ones(1))
    with pytest.raises(mx.MXNetError, match="no attribute 'slope'"):
        sym.load_json(graph_text(node("relu", attrs={"slope": "2"}))).eval(x=nd.ones(1))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", ["mlp", "convnet", "lstm"])
@pytest.mark.parametrize("version", ["1.9.1", "2.0.0b1"])
def test_mxnets_models_give_their_outputs_and_gradients(version, model):
    prefix = GOLDEN / f"mxnet-{version}" / model
    net, arguments, states = mx.model.load_checkpoint(prefix, 0)
    expected = np.load(f"{prefix}.expected.npz")
    executor = net.simple_bind(mx.cpu(), data=expected["input"].shape)
    executor.copy_params_from(arguments, states)
    assert_allclose(executor.forward(data=expected["input"])[0].asnumpy(), expected["output"], atol=1e-5)
    if model == "lstm":
        return
    executor.backward(nd.array(expected["head_grad"]))

    def loss(name, value):
        given = {**arguments, **states, "data": expected["input"], name: value}
        (output,) = net.eval(**{key: nd.array(x, dtype="float64") for key, x in given.items()})
        return np.vdot(output.asnumpy(), expected["head_grad"])

    compared = 0
    for key in expected:
        if key.startswith("grad:"):  # under its structural name, so find it by its value
            value = expected[key.replace("grad:", "param:")]
            (name,) = [name for name, array in arguments.items() if np.array_equal(array.asnumpy(), value)]
            gradient = executor.grad_dict[name].asnumpy()
            if key.startswith(("grad:stem", "grad:body.2")):  # MXNet's own are wrong: finite differences decide
                direction = np.random.default_rng(0).normal(size=value.shape)
                ends = [loss(name, value + step * direction) for step in (1e-6, -1e-6)]
                assert np.vdot(gradient, direction) == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-3)
            else:
                assert_allclose(gradient, expected[key], atol=1e-5, err_msg=key)
            compared += 1
    assert compared >= 6


def test_summary_and_drawing(capsys):
    mx.viz.print_summary(small_net(), {"data": (1, 3, 6, 6)})
    table = capsys.readouterr().out
    assert ["conv(Convolution)", "4x4x4", "112", "data"] in [line.split() for line in table.splitlines()]
    assert "Total params: 440" in table
    source = mx.viz.plot_network(sym.relu(small_net(), name='<a"b\\l>'), shape={"data": (1, 3, 6, 6)}).source
    assert source.count("->") == 6
    assert '"4x4x4"' in source
    assert r'"<a\"b\\l>\nrelu"' in source


def test_shapes_are_inferred_whatever_the_dtypes():
    product = mx.sym.broadcast_mul(mx.sym.var("a"), mx.sym.var("b", dtype="float64") + 1)
    net = mx.sym.FullyConnected(product + mx.sym.ones((2, 3)), num_hidden=4, name="fc")
    assert net.infer_shape(a=(2, 3), b=(1, 3)) == ([(2, 3), (1, 3), (4, 3), (4,)], [(2, 4)], [])


def test_compiling_leaves_the_collector_as_it_was():
    try:
        for switch in (gc.disable, gc.enable):
            switch()
            mx.sym.relu(mx.sym.var("x")).eval(x=mx.nd.ones(2))
            with pytest.raises(mx.MXNetError):
                mx.sym.var("x").reshape((3,)).eval(x=mx.nd.ones(2))
            assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()


def test_unknown_lengths_are_inferred_in_both_directions():
    images = sym.Convolution(sym.var("data", shape=(0, 3, 0, 0)), num_filter=4, kernel=(3, 3), no_bias=True)
    assert images.infer_shape_partial()[:2] == ([(0, 3, 0, 0), (4, 3, 3, 3)], [(0, 4, 0, 0)])
    assert (sym.sin(images) + sym.var("b", shape=(2, 0, 5, 6))).infer_shape()[0][0] == (2, 3, 7, 8)
    joined = sym.Concat(arg1=sym.var("b", shape=(0, 3)), arg0=sym.var("a")) + sym.var("c", shape=(2, 7))
    assert joined.infer_shape()[0] == [(2, 4), (2, 3), (2, 7)]
    with pytest.raises(mx.MXNetError, match="must have shape"):
        (sym.var("a", shape=(2, 0)) + sym.var("b", shape=(3, 0))).infer_shape()
    assert (sym.relu(sym.var("a")) + sym.var("b")).infer_type(b="float64")[0] == [np.float64] * 2


def test_parameters_that_differ_from_those_for_arrays():
    assert [y.dtype for y in sym.Group([sym.ones(2, "int32"), sym.full(2, 1, np.int32)]).eval()] == [np.int32] * 2
    assert [y.item() for y in sym.random.multinomial(sym.ones((1, 1))).eval()] == [0, 0]


def test_inputs_that_are_left_out_become_variables():
    assert sym.take(name="t").list_arguments() == ["t_a", "t_indices"]
    larger = sym.UpSampling(sym.var("x"), scale=2, sample_type="bilinear", num_filter=3, num_args=1)
    assert larger.simple_bind(mx.cpu(), x=(1, 3, 5, 5), unused=(1,)).arg_arrays[1].shape == (3, 1, 4, 4)


def test_numpy_symbols_with_several_results():
    x = sym.var("x").as_np_ndarray()
    results = [*sym.np.meshgrid(x, x), *sym.np.broadcast_arrays(x, x[None]), sym.np.unique(x), sym.npx.nonzero(x)]
    outputs = sym.Group([*results, x.clip(min=1).sum(0, None, None, True)]).eval(x=mx.np.array([0, 0, 2]))
    assert [y.shape for y in outputs] == [(3, 3), (3, 3), (1, 3), (1, 3), (2,), (1, 1), (1,)]
    assert (sym.np.sqrt(4), sym.maximum(1, 2), sym.np.ones_like(x, ctx=mx.cpu()).list_inputs()) == (2, 2, ["x"])
    with pytest.raises(mx.base.NotImplementedForSymbol):
        x.asnumpy()


@pytest.mark.parametrize(
    ("op", "attributes", "expected"),
    [
        ("_npi_add_scalar", {"scalar": "2.0", "is_int": "True"}, np.int32([5, 6])),
        ("_npi_clip", {"a_min": "4", "a_max": "inf"}, np.int32([4, 4])),
        ("_npi_norm", {"ord": "1", "flag": "-1", "axis": "(0,)"}, np.float32(7)),
        ("_npi_normal", {"loc": "None", "scale": "0", "size": "None"}, np.float32([3, 4])),
        ("_npi_delete", {"int_ind": "0"}, np.int32([4])),
    ],
)
def test_numpy_nodes_as_mxnet_writes_them(op, attributes, expected):
    nodes = [
        {"op": "null", "name": "x", "inputs": []},
        {"op": op, "name": "y", "attrs": attributes, "inputs": [[0, 0]]},
    ]
    graph = sym.load_json(json.dumps({"nodes": nodes, "arg_nodes": [0], "heads": [[1, 0]]})).as_np_ndarray()
    [y] = graph.eval(x=mx.np.array([3, 4], "int32"))
    assert_allclose(y.asnumpy(), expected, strict=True)


@pytest.mark.parametrize("F", [nd, sym])
@pytest.mark.parametrize(
    "call",
    [
        lambda F, ones: F.FullyConnected(ones(2, 2), ones(2, 2), ones(2), num_hidden=2, no_bias=True),
        lambda F, ones: F.Deconvolution(ones(1, 1, 2), ones(1, 1, 1), ones(1), kernel=(1,), num_filter=1),
        lambda F, ones: F.contrib.DeformableConvolution(
            ones(1, 1, 1, 1), ones(1, 2, 1, 1), ones(1, 1, 1, 1), ones(1), kernel=(1, 1), num_filter=1, no_bias=True
        ),
        lambda F, ones: F.LeakyReLU(ones(2, 2), ones(2)),
        lambda F, ones: F.SequenceMask(ones(2, 2), ones(2)),
        lambda F, ones: F.SequenceLast(ones(2, 2), ones(2)),
        lambda F, ones: F.SequenceReverse(ones(2, 2), ones(2)),
    ],
)
def test_an_input_that_the_options_switch_off_is_refused(F, call):
    with pytest.raises(mx.MXNetError, match=r"bias|gamma|sequence_length"):
        call(F, lambda *shape: F.ones(shape))


def test_a_negative_length_is_refused():
    with pytest.raises(mx.MXNetError, match="negative lengths"):
        sym.var("a").infer_shape(a=(2, -3))


@pytest.mark.parametrize("shape", [None, (0, 3)])
def test_random_numbers_of_open_shape_are_drawn_for_each_element(shape):
    a, b, noise = sym.var("a"), sym.var("b"), sym.random.uniform(1, 2, shape=shape)
    graph = sym.Group([noise, b * 1, noise * sym.random.normal(5, 0) + a])
    executor = graph.simple_bind(mx.cpu(), a=(2, 3), b=(1,))
    drawn, other, total = [y.asnumpy() for y in executor.forward(True, b=nd.array([7]))]
    assert len(np.unique(drawn)) == 6 and other == 7
    assert_allclose(total, drawn * 5)
    executor.backward()
    assert (executor.grad_dict["a"].asnumpy() == 1).all()


@pytest.mark.parametrize(
    "noise", [sym.random.uniform(0, 1e6).astype("int32"), sym.random.randint(0, 10**6)], ids=["cast", "randint"]
)
def test_integers_of_open_shape_are_drawn_for_each_element(noise):
    mx.random.seed(0)
    (drawn,) = (sym.var("a") + noise).eval(a=nd.zeros((2, 3), dtype="int32"))
    assert drawn.dtype == np.int32 and len(np.unique(drawn.asnumpy())) == 6


def test_a_constant_of_open_shape_gives_a_draw_no_shape():
    def dense(x):
        return sym.FullyConnected(x, sym.ones((5, 5)), no_bias=True, num_hidden=5)

    a, state = sym.var("a"), sym.zeros((0, 5))
    for start in state, dense(state):
        (drawn,) = (a + (start + sym.random.normal())).eval(a=nd.zeros((3, 5)))
        assert len(np.unique(drawn.asnumpy())) == 15
    with pytest.raises(mx.MXNetError, match="give them a shape"):
        (a + dense(state + sym.random.normal())).eval(a=nd.zeros((3, 5)))


def test_a_draw_that_meets_only_itself_stays_one_number():
    noise = sym.random.normal()
    assert (noise + noise.sum()).eval()[0].shape == (1,)


def test_outputs_have_dtypes_and_names_of_their_own():
    a = sym.var("a")
    several = sym.topk(a), sym.topk(a, ret_typ="both", dtype="int32"), sym.histogram(a, 2, (0, 1))
    found = sym.Group([*several, sym.contrib.index_array(a)]).infer_type(a="float64")[1]
    assert found == [np.float32, np.float64, np.int32, np.int64, np.float64, np.int64]
    loss = sym.make_loss(a, name="total")
    assert (loss.list_outputs(), loss.attr("name"), loss.attr("op_name")) == (["total_loss"], "total", "make_loss")
    assert sym.contrib.MultiBoxTarget(a, name="box").list_outputs()[1] == "box_loc_mask"


def test_methods_take_inplace_as_those_of_arrays_do():
    graph = sym.var("a").expand_dims(0, inplace=True).squeeze(inplace=True).flatten(inplace=True)
    assert graph.infer_shape(a=(2, 3, 4))[1] == [(2, 12)]


def test_inputs_by_position_skip_those_that_are_switched_off():
    scores, labels, lengths = nd.arange(24).reshape(4, 2, 3).sin(), nd.array([[0, 1], [1, 0]]), nd.array([2, 1])
    expected = mx.gluon.loss.CTCLoss("TNC")(scores, nd.array([[0, 1], [1, -1]]))
    assert_allclose(mx.gluon.loss.CTCLoss("TNC")(scores, labels, None, lengths).asnumpy(), expected.asnumpy())


def test_ranges_take_a_name_where_other_constants_take_a_dtype():
    steps = sym.linspace(0, 1, 3, True, "steps")
    assert (steps.name, steps.eval()[0].dtype) == ("steps", np.float32)
    assert sym.ones(2, "int32").eval()[0].dtype == np.int32


def test_dtypes_reach_earlier_nodes_and_are_each_outputs_own():
    a, b = sym.var("a"), sym.var("b")
    assert sym.Group([sym.relu(a), a + b]).infer_type(b="float64")[1] == [np.float64] * 2
    assert sym.amp_multicast(a, b, num_outputs=2).infer_type(a="float16", b="float32")[1] == [np.float32] * 2
    assert sym.sample_normal(a, b).infer_type(a="float64")[:2] == ([np.float64] * 2, [np.float32])


def test_a_dtype_passes_back_through_numpy_operators():
    scaled, b = (sym.var("a").as_np_ndarray() * 2 * 3).as_nd_ndarray(), sym.var("b")
    assert (scaled + b).infer_type(b="float64")[0] == [np.float64] * 2
    looked_up = sym.Embedding(b, scaled, input_dim=2, output_dim=2)  # whose indices' dtype stays unknown
    assert looked_up.infer_type_partial() == ([None, np.float32], [np.float32], [])


def test_shapes_pass_back_through_a_new_or_reversed_axis():
    a, b = sym.var("a"), sym.var("b")
    assert (sym.expand_dims(a, axis=-1) + b).infer_shape(b=(3, 1))[0][0] == (3,)
    assert (sym.expand_dims(a, axis=0) + b).infer_shape(b=(1, 3))[0][0] == (3,)
    assert (sym.flip(a, axis=0) + b).infer_shape(b=(2, 3))[0][0] == (2, 3)


def test_diagonal_indices_are_one_output():
    (indices,) = sym.np.diag_indices_from(sym.var("a").as_np_ndarray()).eval(a=mx.np.ones((2, 2)))
    assert indices.asnumpy().tolist() == [[0, 1], [0, 1]]
