"""Parameters to and from files. A load checks everything before it changes anything."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from engine._arrays import files
from engine._formats.files import PathLike
from engine._runtime.errors import MXNetError
from engine.ndarray import NDArray

if TYPE_CHECKING:
    from engine.gluon.parameter import Parameter


class ParameterError(MXNetError, ValueError, AssertionError):
    """A parameter is missing, or a value does not fit it. MXNet raises an AssertionError for most of these."""


def save(filename: PathLike, parameters: Mapping[str, Parameter]) -> None:
    files.save(filename, {name: parameter._reduce() for name, parameter in parameters.items()}, NDArray)


def read(filename: PathLike) -> dict[str, Any]:
    loaded = files.load(filename, NDArray)
    if isinstance(loaded, dict):
        return loaded
    if isinstance(loaded, list) and not loaded:
        return {}
    raise ParameterError(f"the arrays in '{filename}' have no names, so they cannot be loaded as parameters")


def without_roles(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays without the `arg:` and `aux:` that an exported model has before their names."""
    return {name[4:] if name.startswith(("arg:", "aux:")) else name: array for name, array in arrays.items()}


def _some(names: Iterable[str], most: int = 6) -> str:
    names = list(names)
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def restore(
    parameters: Mapping[str, Parameter],
    arrays: Mapping[str, Any],
    filename: PathLike | None,
    contexts: Any,
    allow_missing: bool,
    ignore_extra: bool,
    cast_dtype: bool,
    dtype_source: str,
) -> None:
    """Give each parameter the array of its name. One that has several names needs only one of them."""
    if dtype_source not in ("current", "saved"):
        raise ValueError(f"dtype_source must be 'current' or 'saved', not {dtype_source!r}")
    source = "the given dict" if filename is None else f"'{filename}'"
    found = {parameters[name]: name for name in arrays if name in parameters}
    missing = [name for name, parameter in parameters.items() if parameter not in found]
    extra = [name for name in arrays if name not in parameters]
    if missing and not allow_missing:
        raise ParameterError(
            f"Parameter {_some(missing)} is missing in {source}, which has {_some(extra or arrays) or 'nothing'}; "
            "pass allow_missing=True to load the rest"
        )
    if extra and not ignore_extra:
        raise ParameterError(
            f"Parameter {_some(extra)} of {source} is not in the model, which has {_some(parameters) or 'nothing'}; "
            "pass ignore_extra=True to load the rest"
        )
    for parameter, name in found.items():
        array, problem = arrays[name], None
        if not parameter._fits(array.shape):
            problem = f"has shape {array.shape}, but the model needs {parameter.shape}"
        elif not cast_dtype and np.dtype(array.dtype) != np.dtype(parameter.dtype):
            problem = (
                f"is {np.dtype(array.dtype)}, but the model's is {np.dtype(parameter.dtype)}; pass cast_dtype=True"
            )
        elif contexts and parameter._contexts and set(contexts) != set(parameter._contexts):
            problem = f"cannot go on {contexts}, since the model's is on {parameter._contexts}; use reset_ctx"
        if problem:
            raise ParameterError(f"Parameter {name!r} in {source} {problem}")
    for parameter, name in found.items():
        parameter._load_init(arrays[name], contexts, cast_dtype, dtype_source)
