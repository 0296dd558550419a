"""Each entry of the C ABI as a ctypes function, bound from the declarations that the core exports.

Cython publishes every function of abi.pxd in a capsule whose name is its C signature.
"""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import Any

from engine._core.abi import __pyx_capi__ as capsules

_TYPES: dict[str, Any] = {
    "PyObject *": ctypes.py_object,
    "int": ctypes.c_int,
    "long": ctypes.c_long,
    "double": ctypes.c_double,
}

_signature_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def bind(capsule: object) -> Any:
    signature = _signature_of(capsule)
    result, _, parameters = signature.decode().removesuffix(")").partition("(")
    types = [_TYPES[parameter] for parameter in parameters.split(", ") if parameter != "void"]
    # A CFUNCTYPE call releases the GIL, as CDLL's do; a PYFUNCTYPE call keeps it, as PyDLL's do.
    if result.strip().endswith("Blocking"):
        prototype = ctypes.CFUNCTYPE(ctypes.c_int, *types)
    else:
        prototype = ctypes.PYFUNCTYPE(_TYPES[result], *types)
    return prototype(_address_of(capsule, signature))


abi = SimpleNamespace(**{name: bind(capsule) for name, capsule in capsules.items()})
