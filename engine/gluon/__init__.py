"""Gluon: neural networks as Python objects, which can be compiled into one graph with `hybridize`."""

from typing import Any

from engine._runtime import lazy
from engine._runtime.errors import lacking
from engine.gluon.block import Block, HybridBlock, SymbolBlock
from engine.gluon.parameter import Constant, DeferredInitializationError, Parameter, ParameterDict, tensor_types
from engine.gluon.trainer import Trainer

__all__ = [
    "Block",
    "Constant",
    "DeferredInitializationError",
    "HybridBlock",
    "Parameter",
    "ParameterDict",
    "SymbolBlock",
    "Trainer",
    "tensor_types",
]
_LAZY = {name: f"{__name__}.{name}" for name in ("contrib", "data", "loss", "model_zoo", "nn", "rnn", "utils")}
_LAZY["metric"] = "engine.metric"  # where MXNet 2 has it
__all__ += list(_LAZY)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise lacking(__name__, name)
    module = globals()[name] = lazy.load(_LAZY[name])
    return module


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
