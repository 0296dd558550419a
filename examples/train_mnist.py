"""Trains an MLP or LeNet on MNIST or Fashion-MNIST with Symbol and Module.

It is an MXNet program, and runs on either library:

    python -m engine run examples/train_mnist.py DIRECTORY --network lenet --prefix lenet --epochs 2
    python -m engine run examples/train_mnist.py DIRECTORY --prefix lenet --resume 2 --epochs 5

DIRECTORY holds the data set's four idx files, such as train-images-idx3-ubyte.gz. MXNet itself needs them unzipped.
"""

import argparse
import logging
from pathlib import Path

import mxnet as mx


def mlp():
    net = mx.sym.Flatten(mx.sym.Variable("data"))
    for number, width in enumerate((128, 64), 1):
        net = mx.sym.FullyConnected(net, num_hidden=width, name=f"fc{number}")
        net = mx.sym.Activation(net, act_type="relu")
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net, num_hidden=10, name="fc3"), name="softmax")


def lenet():
    net = mx.sym.Variable("data")
    for number, filters in enumerate((20, 50), 1):
        net = mx.sym.Convolution(net, kernel=(5, 5), num_filter=filters, name=f"conv{number}")
        net = mx.sym.Pooling(mx.sym.Activation(net, act_type="tanh"), pool_type="max", kernel=(2, 2), stride=(2, 2))
    net = mx.sym.Activation(mx.sym.FullyConnected(net, num_hidden=500, name="fc1"), act_type="tanh")
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net, num_hidden=10, name="fc2"), name="softmax")


NETWORKS = {"mlp": mlp, "lenet": lenet}


def batches(directory, part, batch_size):
    def file(name):
        plain = directory / f"{part}-{name}-ubyte"
        return str(plain if plain.exists() else plain.with_suffix(".gz"))

    return mx.io.MNISTIter(image=file("images-idx3"), label=file("labels-idx1"), batch_size=batch_size, silent=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--network", choices=NETWORKS, default="mlp")
    parser.add_argument("--epochs", type=int, default=3, help="train until this many are done")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--lr", type=float, default=0.02)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--prefix", help="save a checkpoint under this prefix after each epoch")
    parser.add_argument("--resume", type=int, default=0, metavar="EPOCH", help="go on from this checkpoint")
    args = parser.parse_args()
    if args.resume and not args.prefix:
        parser.error("--resume needs --prefix")

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    mx.random.seed(args.seed)
    if args.resume:
        module = mx.mod.Module.load(args.prefix, args.resume, load_optimizer_states=True)
    else:
        module = mx.mod.Module(NETWORKS[args.network]())
    save = [mx.callback.module_checkpoint(module, args.prefix, save_optimizer_states=True)] if args.prefix else []
    module.fit(
        batches(args.directory, "train", args.batch_size),
        batches(args.directory, "t10k", args.batch_size),
        optimizer="sgd",
        optimizer_params={"learning_rate": args.lr, "momentum": 0.9, "wd": 1e-4},
        initializer=mx.init.Xavier(rnd_type="gaussian", factor_type="in", magnitude=2),
        batch_end_callback=mx.callback.Speedometer(args.batch_size, 300),
        epoch_end_callback=save,
        begin_epoch=args.resume,
        num_epoch=args.epochs,
    )


if __name__ == "__main__":
    main()
