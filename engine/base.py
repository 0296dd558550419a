"""The error classes, type tuples and small helpers that programs import from here."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from engine._runtime.errors import MXNetError

__all__ = [
    "MXNetError",
    "NotImplementedForSymbol",
    "data_dir",
    "data_dir_default",
    "integer_types",
    "mx_real_t",
    "numeric_types",
    "py_str",
    "string_types",
]

integer_types = (int, np.integer)
numeric_types = (float, int, np.generic)
string_types = (str,)
mx_real_t = np.float32
py_str = bytes.decode


class NotImplementedForSymbol(MXNetError):
    """A Symbol was asked for something that only an array can do. `alias` is the operator's sign, if it has one."""

    def __init__(self, function: Callable[..., Any], alias: str | None = None, *args: Any) -> None:
        super().__init__(function, alias, *args)

    def __str__(self) -> str:
        function, alias, *arguments = self.args
        call = f"{function.__name__}({', '.join(type(x).__name__ for x in arguments)})"
        return f"{call}{f', or {alias},' if alias else ''} needs an array's elements, which a Symbol does not have"


def data_dir_default() -> str:
    """The folder for data sets and models, unless MXNET_HOME names another."""
    return os.path.expanduser(os.path.join("~", ".mxnet"))


def data_dir() -> str:
    """The folder for data sets and models."""
    return os.environ.get("MXNET_HOME", data_dir_default())
