"""mx.rnn and FeedForward."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import engine as mx
from engine import nd, rnn, sym


@pytest.mark.parametrize("mode", ["lstm", "gru", "rnn_relu"])
def test_plain_cells_read_a_fused_cells_checkpoint(mode, tmp_path):
    fused, x = rnn.FusedRNNCell(3, 2, mode, bidirectional=True, forget_bias=2), nd.random.normal(shape=(2, 3, 4))
    module = mx.mod.Module(fused.unroll(3, sym.var("data"))[0], label_names=None)
    module.bind([("data", x.shape)])
    module.init_params(mx.init.Uniform(1))
    rnn.do_rnn_checkpoint(fused, tmp_path / "net")(0, module.symbol, *module.get_params())
    stack = fused.unfuse()
    _, arguments, _ = rnn.load_rnn_checkpoint([stack], tmp_path / "net", 1)
    (y,) = stack.unroll(3, sym.var("data"), merge_outputs=True)[0].eval(data=x, **arguments)
    assert y.abs().max() > 0.1
    assert_allclose(y, module.predict(x), atol=1e-5)
    assert mode != "lstm" or arguments["lstm_r1_i2h_bias"].tolist() == [0] * 3 + [2] * 3 + [0] * 6
    packed = fused.pack_weights(stack.unpack_weights(arguments))
    assert_allclose(packed[f"{mode}_parameters"], module.get_params()[0][f"{mode}_parameters"])


def test_sentences_come_padded_with_the_next_word_as_label():
    sentences, vocabulary = rnn.encode_sentences(["ab", "bca", "aaaaa"], invalid_label=0, start_label=0)
    assert vocabulary == {"\n": 0, "a": 1, "b": 2, "c": 3}
    batches = rnn.BucketSentenceIter(sentences, 1, buckets=[2, 4], invalid_label=0)
    found = {batch.bucket_key: batch.data[0].tolist() + batch.label[0].tolist() for batch in batches}
    assert found == {2: [[1, 2], [2, 0]], 4: [[2, 3, 1, 0], [3, 1, 0, 0]]}
    with pytest.raises(ValueError, match="'z' is not in the vocabulary"):
        rnn.encode_sentences(["z"], vocabulary)


def test_feed_forward_trains_on_arrays_and_reloads(tmp_path):
    net = sym.SoftmaxOutput(sym.FullyConnected(sym.var("data"), num_hidden=2), name="softmax")
    x = np.array([[-2], [-1], [1], [2], [3]], "float32")
    y = (x[:, 0] > 0).astype("float32")
    model = mx.model.FeedForward.create(net, x, y, num_epoch=4, numpy_batch_size=2, learning_rate=1, eval_data=(x, y))
    model.save(tmp_path / "net")
    loaded = mx.model.FeedForward.load(tmp_path / "net", 4)
    assert loaded.predict(x).argmax(1).tolist() == y.tolist()
    assert loaded.score(mx.io.NDArrayIter(x, y)) == 1
