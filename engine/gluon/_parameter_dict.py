"""Parameters by name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import engine
from engine import initializer
from engine._formats.files import PathLike
from engine._runtime.context import Context, usable
from engine.gluon import _checkpoints
from engine.gluon._checkpoints import ParameterError

if TYPE_CHECKING:
    from engine.gluon.parameter import Parameter


def as_contexts(ctx: Any, device: Any = None) -> list[Context]:
    """What a `ctx` argument, or MXNet 2's `device`, asks for. The list is empty if neither was given."""
    ctx = ctx or device or []
    contexts = [usable(each) for each in (ctx if isinstance(ctx, (list, tuple)) else [ctx])]
    if len(set(contexts)) < len(contexts):
        raise ValueError(f"a context is listed twice in {contexts}")
    return contexts


class ParameterDict:
    """Parameters by their full names, in the order of their making.

    Parameters
    ----------
    prefix : goes before the names that `get` is given
    shared : another ParameterDict, where `get` looks before it makes a new parameter
    """

    def __init__(self, prefix: str = "", shared: ParameterDict | None = None) -> None:
        self._prefix, self._shared = prefix, shared
        self._params: dict[str, Parameter] = {}

    @property
    def prefix(self) -> str:
        return self._prefix

    def __repr__(self) -> str:
        lines = "\n".join(f"  {parameter!r}" for parameter in self.values())
        return f"{self._prefix} (\n{lines}\n)".lstrip()

    def __getitem__(self, name: str) -> Parameter:
        return self._params[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __contains__(self, name: str) -> bool:
        return name in self._params

    def __len__(self) -> int:
        return len(self._params)

    def __bool__(self) -> bool:
        return True  # as in MXNet, where it has no length: `params or ...` must not pass over an empty one

    def keys(self) -> Any:
        return self._params.keys()

    def values(self) -> Any:
        return self._params.values()

    def items(self) -> Any:
        return self._params.items()

    def _find(self, name: str) -> Parameter | None:
        if name not in self._params and self._shared is not None and name in self._shared:
            self._add(name, self._shared[name])
        return self._params.get(name)

    def _add(self, name: str, parameter: Parameter) -> Parameter:
        parameter._in_dict = True
        return self._params.setdefault(name, parameter)

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """The Parameter called `prefix + name`, made with these arguments if it is new, or else checked by them."""
        name = self._prefix + name
        parameter = self._find(name)
        if parameter is None:
            return self._add(name, engine.gluon.Parameter(name, **kwargs))
        for option, wanted in kwargs.items():
            stored = getattr(parameter, option, None)
            if wanted is None or not hasattr(parameter, option):
                continue
            if stored is None or option == "shape":
                setattr(parameter, option, wanted)
            elif np.dtype(stored) != np.dtype(wanted) if option == "dtype" else stored != wanted:
                raise ParameterError(f"Parameter {name!r} exists with {option}={stored!r}, not {wanted!r}")
        return parameter

    def get_constant(self, name: str, value: Any = None) -> Parameter:
        """The Constant called `prefix + name`, made with this value if it is new, or else checked against it."""
        name = self._prefix + name
        constant = self._find(name)
        if constant is None:
            if value is None:
                raise KeyError(f"there is no constant {name!r}; give a value to make one")
            return self._add(name, engine.gluon.Constant(name, value))
        if value is not None and not (
            isinstance(constant, engine.gluon.Constant)
            and np.array_equal(constant.value, np.asarray(value, constant.value.dtype))
        ):
            raise ParameterError(f"Parameter {name!r} exists, and is not a constant with this value")
        return constant

    def update(self, other: Any) -> None:
        """Add the parameters of another dict."""
        for name, parameter in other.items():
            if self._params.get(name, parameter) is not parameter:
                raise ParameterError(f"two different parameters are both called {name!r}; give their blocks prefixes")
        for name, parameter in other.items():
            self._add(name, parameter)

    def initialize(
        self,
        init: Any = None,
        ctx: Any = None,
        verbose: bool = False,
        force_reinit: bool = False,
        *,
        device: Any = None,
    ) -> None:
        """Initialize each parameter, with `init` (by default Uniform) unless it has an initializer of its own."""
        init = init or initializer.Uniform()
        if verbose:
            init = initializer.create(init).set_verbosity(True)
        for parameter in self.values():
            parameter.initialize(None, ctx or device, init, force_reinit)

    def zero_grad(self) -> None:
        """Set all gradients to zero."""
        for parameter in self.values():
            parameter.zero_grad()

    def reset_ctx(self, ctx: Any) -> None:
        """Move all parameters to a context, or to a list of them."""
        for parameter in self.values():
            parameter.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """Every context that some parameter is on."""
        return list(dict.fromkeys(context for parameter in self.values() for context in parameter.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute, such as `grad_req` or `lr_mult`, of all parameters."""
        for parameter in self.values():
            setattr(parameter, name, value)

    def _require_prefix(self, prefix: str) -> None:
        if strangers := [name for name in self if not name.startswith(prefix)]:
            raise ParameterError(f"Parameter {strangers[0]!r} does not start with the prefix {prefix!r}")

    def save(self, filename: PathLike, strip_prefix: str = "") -> None:
        """Write the parameters under their full names, less `strip_prefix`."""
        self._require_prefix(strip_prefix)
        _checkpoints.save(filename, {name.removeprefix(strip_prefix): each for name, each in self.items()})

    def load(
        self,
        filename: PathLike,
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read what `save` or `export` wrote, with `restore_prefix` before each name. See `Block.load_parameters`."""
        arrays = _checkpoints.read(filename)
        self.load_dict(arrays, ctx, allow_missing, ignore_extra, restore_prefix, filename, cast_dtype, dtype_source)

    def load_dict(
        self,
        param_dict: Mapping[str, Any],
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: PathLike | None = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """`load`, from a dict of arrays. Messages call it `filename`."""
        self._require_prefix(restore_prefix)
        arrays = {restore_prefix + name: array for name, array in _checkpoints.without_roles(param_dict).items()}
        options = allow_missing, ignore_extra, cast_dtype, dtype_source
        _checkpoints.restore(self._params, arrays, filename, as_contexts(ctx), *options)
