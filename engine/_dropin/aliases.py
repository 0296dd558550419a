"""Resolves `mxnet.x.y` to the module object `engine.x.y`.

Pointing `mxnet.__path__` at our folder would be shorter, but it would run every file a second time, giving two
schedulers and two NDArray classes.
"""

import importlib.abc
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

import engine
from engine._runtime import lazy

MXNET_VERSION = "1.9.1"

# MXNet defines these packages' names in an inner module, such as mxnet.io.io, which programs and pickles name.
_WITH_INNER_NAMESAKE = {"image", "io", "kvstore", "module", "ndarray", "optimizer", "symbol"}

# The import system stamps an alias's spec on the module. This is the one to put back, by the module's own name.
_own_specs: dict[str, ModuleSpec | None] = {}


class _AliasLoader(importlib.abc.Loader):
    def __init__(self, target: ModuleSpec) -> None:
        self._target = target

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = lazy.load(self._target.name)
        _own_specs.setdefault(module.__name__, module.__spec__)
        leaf = spec.name.removeprefix("mxnet.")
        if leaf in _WITH_INNER_NAMESAKE and not hasattr(module, "__path__"):
            # No finder is asked about the children of a plain module.
            sys.modules[f"{spec.name}.{leaf}"] = vars(module).setdefault(leaf, module)
        elif leaf in _WITH_INNER_NAMESAKE and not importlib.util.find_spec(f"{module.__name__}.{leaf}"):
            vars(module).setdefault(leaf, module)  # `from mxnet.io import io` asks for it under our name
        return module

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = _own_specs[module.__name__]

    def get_code(self, name: str) -> CodeType | None:
        """For `python -m mxnet.tools.im2rec`."""
        assert isinstance(self._target.loader, importlib.abc.InspectLoader)
        return self._target.loader.get_code(self._target.name)


def _counterpart(parent_name: str, child: str) -> ModuleSpec | None:
    """The spec of our module that stands for `child` in the MXNet package `parent_name`, which is imported.

    This runs under the interpreter's global import lock, so it must import nothing, not even through a lazy
    attribute: another thread could be importing that module, and need the lock to finish.
    """
    parent = engine if parent_name == "mxnet" else sys.modules[parent_name]
    if parent is engine and engine._LAZY.get(child, "").isidentifier():
        child = engine._LAZY[child]  # a short name, such as nd
    spec = importlib.util.find_spec(f"{parent.__name__}.{child}")
    if spec is not None:
        return _own_specs.get(spec.name, spec)
    if child in _WITH_INNER_NAMESAKE and parent.__name__ == f"engine.{child}":
        module: object = parent
    else:
        module = vars(parent).get(child)
    if isinstance(module, ModuleType) and module.__name__.startswith("engine."):
        return _own_specs.get(module.__name__, module.__spec__)
    return None


def _lacking(name: str) -> str:
    return f"engine, which stands in for MXNet here, does not provide {name}"


class _AliasFinder(importlib.abc.MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith("mxnet."):
            return None
        parent_name, _, child = name.rpartition(".")
        ours = _counterpart(parent_name, child)
        if ours is None:
            if sys._getframe(2).f_globals.get("__name__") == "importlib.util":
                return None  # find_spec() is how programs ask whether a module exists: it must not raise
            # Without `name=`, or `from mxnet import x` would swap this message for its own.
            raise ModuleNotFoundError(f"No module named {name!r}: {_lacking('it')}")
        is_package = ours.submodule_search_locations is not None
        return ModuleSpec(name, _AliasLoader(ours), origin=ours.origin, is_package=is_package)


def install(mxnet: dict[str, Any]) -> None:
    """Make the globals of `mxnet` show engine's names. It is a module of its own only because its version differs."""

    def look_up(name: str) -> Any:
        try:
            value = getattr(engine, name)
        except AttributeError as error:
            raise AttributeError(f"module 'mxnet' has no attribute {name!r}: {_lacking('it')}") from error
        mxnet[name] = value
        return value

    public = [name for name in dir(engine) if not name.startswith("_")]  # MXNet's `import *` gives its modules too
    if not any(isinstance(finder, _AliasFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AliasFinder())
    # Programs write a context's class into their own files by this name, and check it when they read them.
    engine.Context.__module__ = "mxnet.context"
    mxnet.update(__path__=[], __all__=public, __version__=MXNET_VERSION)
    mxnet.update(__getattr__=look_up, __dir__=lambda: dir(engine))
