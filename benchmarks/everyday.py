"""Times what programs do around their layers, on one thread, and prints MXNet's time over ours, worst first.

MXNET_ORACLE_PYTHON names MXNet's interpreter.
"""

from __future__ import annotations

import os
import random
import tempfile
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from benchmarks.layers import shorthands
from benchmarks.pinned import ROUNDS, best_time, compare

# In each line, the expression after the last semicolon is timed, and the size of its value is compared.
CALLS = """
len(chain(300).list_arguments())
s = chain(300); s.tojson().count("FullyConnected")
text = chain(300).tojson(); len(sym.load_json(text).list_arguments())
s = chain(300); s.infer_shape(data=(4, 16))[1]
s = chain(300); len(s.infer_type(data="float32")[0])
s = chain(300); s.simple_bind(mx.cpu(), data=(4, 16)).outputs[0].shape
text = chain(30).tojson(); sym.load_json(text).simple_bind(mx.cpu(), data=(4, 16)).forward()
s, a = sym.var("a") * 2 + 1, fixed(4); s.eval(a=a)
net, a = mlp(30), fixed(4, 16); net.hybridize() or trained(net, a)
net, a = mlp(30), fixed(4, 16); trained(net, a)
net = mlp(30); step = changing(lambda n: trained(net, nd.ones((n, 16)))); step()[0]
m = module(chain(30)); step = changing(lambda n: m.forward(mx.io.DataBatch([nd.ones((n, 16))]))); step()
net = initialized(gluon.rnn.LSTM(32, 2)); step = changing(lambda n: trained(net, nd.ones((n, 4, 32)))); step()[0]
rows = [fixed(1 + n % 37, 4) for n in range(300)]; nd.concat(*random.sample(rows, 32), dim=0).ndim
rows = [x(1 + n % 37, 4) for n in range(300)]; trained(lambda: nd.concat(*random.sample(rows, 32), dim=0)).ndim
a = fixed(16); step = changing(lambda n: nd.softmax(a, temperature=1 + 1 / n)); step()
len(gluon.model_zoo.vision.resnet50_v2().collect_params().keys())
net = mlp(300); len(net.collect_params().keys())
step = trainer(mlp(20), "adam"); step()
step = trainer(mlp(20), "lamb"); step()
arrays = [fixed(10000) for _ in range(20)]; gluon.utils.clip_global_norm(arrays, 1e9)
pair = [ids(2, 32)], [fixed(32, 2)]; scored("f1", *pair)
pair = [ids(2, 100000)], [fixed(100000, 2)]; scored("mcc", *pair)
pair = [ids(10, 32)], [fixed(32, 10)]; scored("pcc", *pair)
pair = [ids(1000, 2000)], [fixed(2000, 1000)]; scored("perplexity", *pair, ignore_label=None)
pair = [fixed(100000)], [fixed(100000)]; scored("mse", *pair)
pair = [fixed(100000)], [fixed(100000)]; scored("mae", *pair)
rate = mx.lr_scheduler.CosineScheduler(1000); sum(map(rate, range(1000)))
rate = mx.lr_scheduler.FactorScheduler(2000, 0.5); sum(map(rate, range(1000)))
text = [[str(n * k % 999) for k in range(20)] for n in range(1000)]; len(mx.rnn.encode_sentences(text)[1])
import pickle; a = fixed(4, 4); pickle.loads(pickle.dumps(a))
arrays = {str(n): fixed(16) for n in range(1000)}; nd.save(path("a"), arrays)
nd.save(path("a"), {str(n): fixed(16) for n in range(1000)}); nd.load(path("a"))["7"]
nd.save(path("a"), [fixed(16) for _ in range(3)]); nd.load(path("a"))
nd.save(path("a"), [fixed(500000) for _ in range(10)]); nd.load(path("a"))
name = table(3000, 200); epochs(mx.io.CSVIter(data_csv=name, data_shape=(200,), batch_size=60), 3)
name = table(3000, 10); epochs(mx.io.CSVIter(data_csv=name, data_shape=(10,), batch_size=60), 3)
file, b = mx.recordio.MXRecordIO(path("r"), "w"), bytes(1000); file.reset() or len([file.write(b) for _ in range(999)])
file, b = indexed("w"), bytes(1000); file.reset() or len([file.write_idx(n, b) for n in range(999)])
file, b = indexed("w"), bytes(range(250)) * 400; file.reset() or len([file.write_idx(n, b) for n in range(50)])
stored(999, 1000); file = mx.recordio.MXRecordIO(own(".rec"), "r"); file.reset() or len(list(iter(file.read, None)))
file = stored(999, 3000); sum(len(file.read_idx(n * 7 % 999)) for n in range(999))
file = stored(50, 100000); sum(len(file.read_idx(n * 7 % 50)) for n in range(50))
file = indexed("w"); [file.write_idx(n, b"record") for n in range(2000)]; file.close(); len(indexed("r").keys)
epochs(records(32, 28, mean_r=120, std_r=50), 10)
epochs(records(32, 28, random_resized_crop=True, min_random_area=0.1, brightness=0.4, contrast=0.4, pca_noise=0.1), 10)
epochs(records(32, 28, max_rotate_angle=10, random_h=20, random_s=20, random_l=20), 10)
epochs(records(400, 224, mean_r=120, std_r=50), 10)
image = ids(256, 375, 500, 3).astype("uint8"); mx.image.copyMakeBorder(image, 4, 4, 4, 4)
image = ids(256, 32, 32, 3).astype("uint8"); nd.image.random_lighting(image).ndim
image = ids(256, 375, 500, 3).astype("uint8"); mx.image.resize_short(image, 256)
a, b = boxes(8000), boxes(50); nd.contrib.box_iou(a, b)
a, b = fixed(4, 8000, 4), boxes(1, 8000); nd.contrib.box_decode(a, b)
given = ids(2, 4, 8000), ids(9, 4, 8000), boxes(4, 8000), boxes(4, 9), *fixed(2, 4); nd.contrib.box_encode(*given)
a = nd.concat(fixed(4, 2000, 2), boxes(4, 2000), dim=2); nd.contrib.box_nms(a)
a, b = fixed(2, 128, 38, 38), nd.concat(ids(2, 128, 1), boxes(128) * 38); nd.contrib.ROIAlign(a, b, (7, 7), 1, 2)
a, b = x(2, 64, 38, 38), nd.concat(ids(2, 64, 1), boxes(64) * 38); trained(nd.ROIPooling, a, b, (7, 7), 1)
a, b = x(2, 64, 38, 38), nd.concat(ids(2, 64, 1), boxes(64) * 38); trained(nd.contrib.ROIAlign, a, b, (7, 7), 1)
a = x(2, 64, 28, 28), x(2, 18, 26, 26), x(64, 64, 3, 3), x(64); deform(*a, kernel=(3, 3), num_filter=64)
a = x(64, 10000); trained(lambda: nd.topk(a, k=5, ret_typ="value"))
a = ids(100, 5000); nd.one_hot(a, 100)
a = fixed(500000); nd.histogram(a, bins=20, range=(0, 1))
a = fixed(250000).as_np_ndarray(); mx.np.histogram(a, 10, (0, 1))
a = fixed(500000); nd.erfinv(a)
a = fixed(500000); nd.erf(a)
a = fixed(500000).astype("float64"); nd.erf(a)
a = fixed(500000); nd.gammaln(a)
a = fixed(500, 500).astype("float64") + 1; a % a
a = fixed(500000); nd.contrib.allclose(a, a)
a = ids(5000, 5000); nd.unravel_index(a, shape=(5000, 2))
a = fixed(1, 3, 38, 38); nd.contrib.MultiBoxPrior(a, sizes=(0.2, 0.3), ratios=(1, 2, 0.5))
mx.np.random.choice(200000, 8, replace=False).shape
a = fixed(64, 10000).softmax(); nd.random.multinomial(a).shape
a = fixed(256, 8, 8) + nd.eye(8) * 8; nd.linalg.trsm(a, a)
a = fixed(256, 8, 8) + nd.eye(8) * 8; nd.linalg.inverse(a)
a = fixed(16, 64, 64) + nd.eye(64) * 64; nd.linalg.trsm(a, a)
a = x(256, 8, 8); trained(lambda: nd.linalg.syevd(nd.linalg.syrk(a))[1])
a = x(256, 8, 8); trained(lambda: nd.linalg.gelqf(a)[0])
a = (fixed(8, 8) + nd.eye(8) * 8).as_np_ndarray(); mx.np.linalg.pinv(a)
a = nd.linalg.syrk(fixed(256, 8, 8)).as_np_ndarray(); mx.np.linalg.eigvals(a)
a = fixed(500, 500).as_np_ndarray(); mx.np.nonzero(a > 0.5)
a, values = fixed(500, 500), np.ones((500, 500), "float32"); a.__setitem__(slice(None), values) or a
""".strip().splitlines()


PHOTOS = {32: 1024, 400: 64}  # how many there are of each side
FOLDER = "BENCHMARK_FOLDER"  # the variable that tells both libraries where
_rounds = count()


def changing(step: Callable[[int], Any]) -> Callable[[], Any]:
    """Calls `step` with a new length each time, and has done so for a while."""
    lengths = count(5 + next(_rounds) % ROUNDS, ROUNDS)  # none of an earlier round, whose plans are still cached
    for _ in range(30):
        step(next(lengths))
    return lambda: step(next(lengths))


def models(mx: Any) -> dict[str, Any]:
    """Networks of small dense layers, and what trains and scores them."""

    def chain(layers: int) -> Any:
        symbol = mx.sym.var("data")
        for number in range(layers):
            symbol = mx.sym.relu(mx.sym.FullyConnected(symbol, num_hidden=12, name=f"dense{number}"))
        return symbol

    def module(symbol: Any) -> Any:
        made = mx.mod.Module(symbol, label_names=None)
        made.bind([("data", (4, 16))], for_training=False)
        made.init_params()
        return made

    def initialized(net: Any) -> Any:
        net.initialize(mx.init.Constant(1 / 16))
        return net

    def mlp(layers: int) -> Any:
        net = mx.gluon.nn.HybridSequential()
        net.add(*[mx.gluon.nn.Dense(16, "relu", in_units=16) for _ in range(layers)])
        net.hybridize()
        return initialized(net)

    def trained(net: Any, *inputs: Any) -> Any:
        with mx.autograd.record():
            result = net(*inputs)
        result.backward()
        return result

    def trainer(net: Any, optimizer: str) -> Callable[[], None]:
        stepper, batch = mx.gluon.Trainer(net.collect_params(), optimizer), mx.nd.ones((4, 16))
        return lambda: stepper.step(len(trained(net, batch)))

    def scored(name: str, labels: Any, predictions: Any, **options: Any) -> float:
        metric = mx.metric.create(name, **options)
        metric.update(labels, predictions)
        return metric.get()[1]

    return {each.__name__: each for each in (chain, module, initialized, mlp, trained, trainer, scored)}


def data(mx: Any, folder: str) -> dict[str, Any]:
    """Inputs, in memory and in files of this folder."""
    generator = np.random.default_rng(0)

    def path(name: str) -> str:
        return os.path.join(folder, name)

    def boxes(*shape: int) -> Any:
        corner = generator.uniform(0, 0.8, (*shape, 2))
        return mx.nd.array(np.concatenate([corner, corner + generator.uniform(0.01, 0.2, corner.shape)], -1))

    def table(*shape: int) -> str:
        np.savetxt(path("table.csv"), generator.random(shape), "%.5f", ",")
        return path("table.csv")

    def records(side: int, crop: int, **options: Any) -> Any:
        options |= {"path_imgrec": path(f"{side}.rec"), "data_shape": (3, crop, crop), "preprocess_threads": 1}
        return mx.io.ImageRecordIter(
            batch_size=32, rand_crop="min_random_area" not in options, rand_mirror=True, **options
        )

    def own(suffix: str) -> str:
        return path(mx.__name__ + suffix)

    def indexed(flag: str) -> Any:
        return mx.recordio.MXIndexedRecordIO(own(".idx"), own(".rec"), flag)

    def stored(number: int, size: int) -> Any:
        file = indexed("w")
        for key in range(number):
            file.write_idx(key, generator.bytes(size))
        file.close()
        return indexed("r")

    def epochs(iterator: Any, number: int) -> int:
        """Take several from a new iterator: MXNet's decode far ahead, and would be timed for only part of one."""
        return sum(len(batch.data[0]) for _ in range(number) for batch in iterator.reset() or iterator)

    return {each.__name__: each for each in (path, boxes, table, records, own, indexed, stored, epochs)}


def size_of(result: Any) -> float:
    while isinstance(result, (list, tuple)):
        result = result[0]
    return float(np.abs(result.asnumpy() if hasattr(result, "asnumpy") else result or 0).mean())


def measure(mx: Any, line: str) -> list[tuple[float, float]]:
    preparation, _, timed = line.rpartition(";")
    names = {name: each for name, each in shorthands(mx.nd).items() if name in ("x", "fixed", "ids")}
    names |= models(mx) | data(mx, os.environ[FOLDER])
    names |= {"mx": mx, "nd": mx.nd, "sym": mx.sym, "gluon": mx.gluon, "np": np, "random": random, "changing": changing}
    names["deform"] = mx.nd.contrib.DeformableConvolution
    exec(preparation, names)
    work = eval(f"lambda: {timed}", names)
    size = size_of(work())
    return [(best_time(work, mx.nd.waitall), size)]


def main() -> None:
    from engine import recordio  # MXNet's environment has no encoder

    with tempfile.TemporaryDirectory() as os.environ[FOLDER]:
        for side, number in PHOTOS.items():
            pixels = np.indices((side, side, 3)).sum(0) % 200 + np.random.default_rng(0).integers(
                20, size=(side, side, 3)
            )
            with recordio.MXRecordIO(os.path.join(os.environ[FOLDER], f"{side}.rec"), "w") as file:
                for key in range(number):
                    file.write(recordio.pack_img((0, 0, key, 0), pixels.astype(np.uint8)))
        compare("benchmarks.everyday", __doc__, CALLS, ["Ratio"])


if __name__ == "__main__":
    main()
