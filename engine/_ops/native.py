"""Addresses of native code, as plans name it."""

from __future__ import annotations

import ctypes
from functools import cache

from engine._runtime import lazy

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def address(module: str, function: str) -> int:
    """The address of a `cdef api` function of `engine._core.kernels.<module>`, which is imported on first use."""
    capsule = lazy.load(f"engine._core.kernels.{module}").__pyx_capi__[function]
    return _capsule_pointer(capsule, _capsule_name(capsule))
