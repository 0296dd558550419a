"""Block: a tree of layers and their parameters."""

from __future__ import annotations

import re
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self

from engine._formats.files import PathLike
from engine._runtime.errors import MXNetError
from engine.gluon import _checkpoints
from engine.gluon._parameter_dict import as_contexts
from engine.gluon.block.naming import NameScope, new_names
from engine.gluon.block.summary import summary
from engine.gluon.parameter import Parameter, ParameterDict


class HookHandle:
    """Removes a hook with `detach`, or at the end of a `with` block."""

    _hooks: dict[Any, Any] | None = None

    def attach(self, hooks_dict: dict[Any, Any], hook: Callable[..., Any]) -> Self:
        self._hooks, hooks_dict[self] = hooks_dict, hook
        return self

    def detach(self) -> None:
        if self._hooks is not None:
            self._hooks.pop(self, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()


_OWN_TABLES = ("_children", "_reg_params")


class Block:
    """The base of layers and models. A subclass assigns blocks and parameters to attributes, and defines `forward`.

    Parameters
    ----------
    prefix : goes before the names of its parameters, and of the blocks made in its `name_scope`
    params : the ParameterDict of another block, whose parameters this one then shares
    """

    _only_chains: ClassVar[bool] = False  # `summary` gives it no row

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._prefix, self._params = new_names(prefix, params, self._alias())
        self._scope = NameScope(self._prefix, self._params, prefix == "")
        self._children: dict[str, Any] = OrderedDict()
        self._reg_params: dict[str, Parameter] = {}
        self._forward_hooks: dict[Any, Callable[..., Any]] = {}
        self._forward_pre_hooks: dict[Any, Callable[..., Any]] = {}

    def _alias(self) -> str:
        """What automatic prefixes call this kind of block."""
        return type(self).__name__.lower()

    def __repr__(self) -> str:
        lines = [f"  ({name}): " + repr(child).replace("\n", "\n  ") for name, child in self._children.items()]
        return "{}(\n{}\n)".format(type(self).__name__, "\n".join(lines))

    # ---- The tree

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        for kind in (Block, Parameter):
            if isinstance(old, kind) and not isinstance(value, kind):
                raise TypeError(f"{name} is a {kind.__name__}, and cannot be replaced by {type(value).__name__}")
            if isinstance(value, kind) and "_reg_params" not in vars(self):
                raise AttributeError(f"call super().__init__() before assigning {name} in {type(self).__name__}")
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter):
            self._register_parameter(name, value)
        super().__setattr__(name, value)

    def _register_parameter(self, name: str, parameter: Parameter) -> None:
        old = self._reg_params.get(name)
        if old is not None and old is not parameter:
            self._params._params.pop(old.name, None)
        if not parameter._in_dict:  # made as in MXNet 2, where names need not be unique
            prefix = self._params.prefix
            unique = prefix + parameter.name.removeprefix(prefix)
            parameter.name = prefix + name if unique in self._params else unique
        if old is not None or not parameter._in_dict:
            self._params.update({parameter.name: parameter})
        self._reg_params[name] = parameter

    def register_child(self, block: Block, name: str | None = None) -> None:
        """Make a block part of this one. Assigning it to an attribute does the same."""
        if not isinstance(block, Block):
            raise TypeError(f"a child must be a Block, not {type(block).__name__}")
        self._children[str(len(self._children)) if name is None else name] = block

    def _walk(self, path: str = "") -> Iterator[tuple[str, Any]]:
        """This block and all below it, parents first, each with what goes before its parameters' structural names."""
        yield path, self
        for name, child in self._children.items():
            yield from child._walk(f"{path}{name}.")

    def apply(self, fn: Callable[[Any], Any]) -> Self:
        """Call `fn` on every block below this one, children first, and then on this one."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    @property
    def prefix(self) -> str:
        return self._prefix

    @property
    def name(self) -> str:
        """The prefix without its last underscore."""
        return self._prefix.removesuffix("_")

    def name_scope(self) -> NameScope:
        """A `with` block in which to make children, so that their names start with this block's prefix."""
        return self._scope

    # ---- Parameters

    @property
    def params(self) -> ParameterDict:
        """This block's own parameters, without its children's."""
        return self._params

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """The parameters of this block and all below it, or those whose names match the regular expression."""
        self._warn_of_unregistered_blocks()
        collected = ParameterDict(self._params.prefix)
        collected.update({name: each for name, each in self.params.items() if not select or re.match(select, name)})
        for child in self._children.values():
            collected.update(child.collect_params(select))
        return collected

    def _warn_of_unregistered_blocks(self) -> None:
        for name, value in list(vars(self).items()):
            if isinstance(value, (list, tuple, dict)) and value and name not in _OWN_TABLES and name[:2] != "__":
                children = set(map(id, self._children.values()))
                members = value.values() if isinstance(value, dict) else value
                if any(isinstance(member, Block) and id(member) not in children for member in members):
                    warnings.warn(
                        f"the blocks in {type(self).__name__}.{name} are not part of the model; "
                        "use register_child, or put them in a Sequential",
                        stacklevel=3,
                    )

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """The parameters by their structural names, such as `features.0.weight`."""
        path = f"{prefix}." if prefix else ""
        found = {path + name: parameter for name, parameter in self._reg_params.items()}
        for name, child in self._children.items():
            found.update(child._collect_params_with_prefix(path + name))
        return found

    def initialize(
        self,
        init: Any = None,
        ctx: Any = None,
        verbose: bool = False,
        force_reinit: bool = False,
        *,
        device: Any = None,
    ) -> None:
        """Initialize all parameters on a context or a list of them. `init` serves those without an initializer."""
        self.collect_params().initialize(init, ctx or device, verbose, force_reinit)

    def cast(self, dtype: Any) -> None:
        """Change the dtype of all parameters."""
        for child in self._children.values():
            child.cast(dtype)
        for parameter in self.params.values():
            parameter.cast(dtype)

    def zero_grad(self) -> None:
        """Set all gradients to zero."""
        self.collect_params().zero_grad()

    def reset_ctx(self, ctx: Any) -> None:
        """Move all parameters to a context, or to a list of them."""
        self.collect_params().reset_ctx(ctx)

    reset_device = reset_ctx

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute, such as `grad_req`, of all parameters."""
        self.collect_params().setattr(name, value)

    # ---- Files

    def save_parameters(self, filename: PathLike, deduplicate: bool = False) -> None:
        """Write the parameters under their structural names. With `deduplicate`, a shared one is written once."""
        parameters = self._collect_params_with_prefix()
        named = set(parameters.values())
        # MXNet would leave out, without a word, a parameter that no attribute holds.
        if unnamed := [name for name, each in self.collect_params().items() if each not in named]:
            warnings.warn(f"{unnamed} are not saved, because they are not attributes of a block", stacklevel=2)
        if deduplicate:
            parameters = {name: each for each, name in {each: name for name, each in parameters.items()}.items()}
        _checkpoints.save(filename, parameters)

    def load_parameters(
        self,
        filename: PathLike,
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
        *,
        device: Any = None,
    ) -> None:
        """Read what `save_parameters`, `ParameterDict.save` or `export` wrote. If this fails, nothing has changed.

        Parameters
        ----------
        ctx : where to put the parameters that are not initialized yet; by default cpu(0)
        allow_missing : let the file lack some of the model's parameters
        ignore_extra : let the file have others
        cast_dtype : let dtypes differ, and then keep the model's (`dtype_source="current"`) or the file's ("saved")
        """
        options = allow_missing, ignore_extra, cast_dtype, dtype_source
        self._restore(_checkpoints.read(filename), filename, as_contexts(ctx, device), *options)

    def load_dict(
        self,
        param_dict: Mapping[str, Any],
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
        *,
        device: Any = None,
    ) -> None:
        """`load_parameters`, from a dict of arrays."""
        self._restore(param_dict, None, as_contexts(ctx, device), allow_missing, ignore_extra, cast_dtype, dtype_source)

    def _restore(self, arrays: Mapping[str, Any], *options: Any) -> None:
        arrays = _checkpoints.without_roles(arrays)
        for path, block in self._walk():
            block._translate_saved(arrays, path)
        full = self.collect_params()._params
        stripped = {name.removeprefix(self.prefix): parameter for name, parameter in full.items()}
        # The kind of names that the file has most of. MXNet goes by whether any has a dot.
        namings = self._collect_params_with_prefix(), stripped, full
        _checkpoints.restore(max(namings, key=lambda names: len(names.keys() & arrays.keys())), arrays, *options)

    def _translate_saved(self, arrays: dict[str, Any], path: str) -> None:
        """Rewrite the entries under `path` that another version of MXNet saves in another form."""

    def save_params(self, filename: PathLike) -> None:
        """Write the parameters under their full names, less this block's prefix. Prefer `save_parameters`."""
        self.collect_params().save(filename, self.prefix)

    load_params = load_parameters

    def save(self, prefix: str) -> None:
        """Not provided."""
        raise MXNetError("engine does not provide Block.save and Block.load; use save_parameters, export or pickle")

    load = save

    # ---- Running

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._forward_pre_hooks:
            for hook in list(self._forward_pre_hooks.values()):
                hook(self, args)
        result = self.forward(*args, **kwargs)
        if self._forward_hooks:
            for hook in list(self._forward_hooks.values()):
                hook(self, args, result)
        return result

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs. Call the block itself instead, so that hooks run."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def hybridize(self, active: bool = True, *options: Any, **kwargs: Any) -> None:
        """Turn compilation on or off for the HybridBlocks below this block."""
        for child in self._children.values():
            child.hybridize(active, *options, **kwargs)

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs)` before each forward pass."""
        return HookHandle().attach(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs, outputs)` after each forward pass."""
        return HookHandle().attach(self._forward_hooks, hook)

    def register_op_hook(self, callback: Any, monitor_all: bool = False) -> None:
        """Not provided: MXNet gives the callback pointers into its C library."""
        raise MXNetError("engine does not provide register_op_hook; use register_forward_hook without hybridizing")

    def summary(self, *inputs: Any) -> None:
        """Run these inputs through the block, which must not be hybridized, and print each layer's output shape."""
        print(summary(self, inputs))
