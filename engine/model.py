"""Checkpoints: `prefix-symbol.json` for the graph, and `prefix-0007.params` for each epoch's parameters."""

from __future__ import annotations

import logging
from collections import namedtuple
from collections.abc import Mapping
from typing import Any

from engine import ndarray as nd
from engine import symbol as sym
from engine._formats.files import PathLike, local_path
from engine._ops.errors import OperatorValueError
from engine._runtime import lazy
from engine._runtime.errors import lacking

__all__ = ["BatchEndParam", "load_checkpoint", "load_params", "save_checkpoint"]

BatchEndParam = namedtuple("BatchEndParam", ["epoch", "nbatch", "eval_metric", "locals"])
Arrays = dict[str, Any]


def epoch_file(prefix: PathLike, epoch: int, ending: str = "params") -> str:
    return f"{local_path(prefix)}-{epoch:04d}.{ending}"


def write_params(path: PathLike, arg_params: Mapping[str, Any], aux_params: Mapping[str, Any]) -> None:
    groups = {"arg": arg_params, "aux": aux_params}
    nd.save(path, {f"{role}:{name}": x.as_nd_ndarray() for role, group in groups.items() for name, x in group.items()})


def read_params(path: PathLike) -> tuple[Arrays, Arrays]:
    groups: dict[str, Arrays] = {"arg": {}, "aux": {}}
    loaded = nd.load(path) or {}
    if not isinstance(loaded, dict):
        raise OperatorValueError(f"{path}: its arrays have no names, so it is not a checkpoint")
    for key, array in loaded.items():
        role, _, name = key.partition(":")
        if role not in groups:
            raise OperatorValueError(f"{path}: {key!r} does not start with arg: or aux:, so this is not a checkpoint")
        groups[role][name] = array
    return groups["arg"], groups["aux"]


def save_checkpoint(
    prefix: PathLike, epoch: int, symbol: Any, arg_params: Arrays, aux_params: Arrays, remove_amp_cast: bool = True
) -> None:
    """Write the parameters and, unless it is None, the symbol."""
    if symbol is not None:
        symbol.save(f"{local_path(prefix)}-symbol.json", remove_amp_cast)
    write_params(epoch_file(prefix, epoch), arg_params, aux_params)
    logging.info('Saved checkpoint to "%s"', epoch_file(prefix, epoch))


def load_params(prefix: PathLike, epoch: int) -> tuple[Arrays, Arrays]:
    """A checkpoint's arguments and auxiliary states, by name."""
    return read_params(epoch_file(prefix, epoch))


def load_checkpoint(prefix: PathLike, epoch: int) -> tuple[sym.Symbol, Arrays, Arrays]:
    """A checkpoint's symbol, arguments and auxiliary states."""
    return sym.load(f"{local_path(prefix)}-symbol.json"), *load_params(prefix, epoch)


def __getattr__(name: str) -> Any:
    if name == "FeedForward":  # built on Module, which needs this file
        return lazy.load("engine.module.feed_forward").FeedForward
    raise lacking(__name__, name)
