"""The ctypes frontend: pure Python."""

from engine._ctypes_fallback.arrays import ArrayBase, afresh, invoke, repeater, submit
from engine._ctypes_fallback.entries import abi

__all__ = ["NAME", "ArrayBase", "abi", "afresh", "invoke", "repeater", "submit"]

NAME = "ctypes"
