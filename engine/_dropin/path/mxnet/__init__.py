"""engine, under MXNet's name. Its submodules are engine's own module objects."""

import importlib
import os
import sys


def __getattr__(name: str) -> object:
    # Python does not wait for a half-imported package before it looks for a submodule, but it does ask for __path__.
    # A thread that does so before the finder is installed waits here.
    if name != "__path__":
        raise AttributeError(name)
    importlib.import_module("mxnet")
    return []


del globals()["__path__"]

_spec = importlib.import_module("importlib.util").find_spec("engine")
_folders = _spec and _spec.submodule_search_locations
if not (_folders and any(os.path.isdir(os.path.join(folder, "_dropin")) for folder in _folders)):
    _found = (
        f"the name 'engine' is taken by {_spec.origin or _folders}: rename that" if _spec else "it is not on sys.path"
    )
    raise ImportError(f"mxnet is provided here by the package 'engine', but {_found}", name="mxnet")

importlib.import_module("engine._dropin.aliases").install(sys.modules[__name__])
