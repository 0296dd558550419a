"""The ctypes frontend: pure Python."""

from engine._ctypes_fallback.arrays import ArrayBase, invoke, submit
from engine._ctypes_fallback.entries import abi

__all__ = ["NAME", "ArrayBase", "abi", "invoke", "submit"]

NAME = "ctypes"
