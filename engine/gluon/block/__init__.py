"""The base classes of layers and models."""

from engine._runtime.errors import refuser
from engine.gluon.block.base import Block
from engine.gluon.block.hybrid import HybridBlock
from engine.gluon.block.nesting import _flatten, _regroup
from engine.gluon.block.symbolic import SymbolBlock

__all__ = ["Block", "HybridBlock", "SymbolBlock", "_flatten", "_regroup"]


__getattr__ = refuser(__name__, or_package=True)
