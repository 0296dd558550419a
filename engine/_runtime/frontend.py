"""Chooses the frontend. Everything above reaches the core through these names."""

from __future__ import annotations

import warnings
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from engine._runtime.settings import settings

__all__ = ["NAME", "REASON", "ArrayBase", "abi", "afresh", "invoke", "repeater", "submit"]


def _choose() -> tuple[ModuleType, str]:
    if settings.enable_cython is False:
        return import_module("engine._ctypes_fallback"), "ENABLE_CYTHON=0"
    try:
        return import_module("engine._cy"), "ENABLE_CYTHON=1" if settings.enable_cython else "the default"
    except ImportError as error:
        reason = f"the Cython frontend cannot be loaded ({error})"
        if settings.enable_cython or settings.enforce_cython:
            raise ImportError(f"{reason}, and ENABLE_CYTHON=1 or MXNET_ENFORCE_CYTHON=1 forbids a fallback") from error
    fallback = import_module("engine._ctypes_fallback")
    warnings.warn(f"{reason}; using the slower ctypes one. ENABLE_CYTHON=0 silences this", RuntimeWarning, stacklevel=2)
    return fallback, reason


_chosen, REASON = _choose()

if TYPE_CHECKING:
    from engine._cy import NAME, ArrayBase, abi, afresh, invoke, repeater, submit
else:
    NAME, ArrayBase, abi, invoke, submit = _chosen.NAME, _chosen.ArrayBase, _chosen.abi, _chosen.invoke, _chosen.submit
    afresh, repeater = _chosen.afresh, _chosen.repeater
