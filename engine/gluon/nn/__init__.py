"""Layers."""

from engine._runtime.errors import refuser
from engine.gluon.block import Block, HybridBlock, SymbolBlock
from engine.gluon.nn import activations, basic_layers, conv_layers, normalization, pooling
from engine.gluon.nn.activations import *  # noqa: F403
from engine.gluon.nn.basic_layers import *  # noqa: F403
from engine.gluon.nn.conv_layers import *  # noqa: F403
from engine.gluon.nn.normalization import *  # noqa: F403
from engine.gluon.nn.pooling import *  # noqa: F403

__all__ = ["Block", "HybridBlock", "SymbolBlock"]
__all__ += activations.__all__ + basic_layers.__all__ + conv_layers.__all__ + normalization.__all__ + pooling.__all__


__getattr__ = refuser(__name__)
