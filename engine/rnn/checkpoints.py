"""Checkpoints with an array for each gate, so that fused and plain cells can read each other's."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from engine._formats.files import PathLike
from engine.callback import every_period
from engine.model import load_checkpoint, save_checkpoint
from engine.rnn.combining import _Composite
from engine.rnn.rnn_cell import Arrays, BaseRNNCell


def _as_one(cells: Any) -> BaseRNNCell:
    return cells if isinstance(cells, BaseRNNCell) else _Composite(*cells)


def save_rnn_checkpoint(
    cells: Any, prefix: PathLike, epoch: int, symbol: Any, arg_params: Arrays, aux_params: Arrays
) -> None:
    """`model.save_checkpoint`, after unpacking the weights of a cell or of a list of them."""
    save_checkpoint(prefix, epoch, symbol, _as_one(cells).unpack_weights(arg_params), aux_params)


def load_rnn_checkpoint(cells: Any, prefix: PathLike, epoch: int) -> tuple[Any, Arrays, Arrays]:
    """`model.load_checkpoint`, with the weights packed for these cells."""
    symbol, arguments, states = load_checkpoint(prefix, epoch)
    return symbol, _as_one(cells).pack_weights(arguments), states


def do_rnn_checkpoint(cells: Any, prefix: PathLike, period: int = 1) -> Callable[..., None]:
    """A callback for the end of epochs, which saves after every `period` of them."""

    return every_period(period, partial(save_rnn_checkpoint, cells, prefix))
