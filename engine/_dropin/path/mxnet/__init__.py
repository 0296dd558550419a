"""engine, under MXNet's name. Its submodules are engine's own module objects."""

import importlib
import os

_spec = importlib.import_module("importlib.util").find_spec("engine")
_folders = _spec and _spec.submodule_search_locations
if not (_folders and any(os.path.isdir(os.path.join(folder, "_dropin")) for folder in _folders)):
    _found = (
        f"the name 'engine' is taken by {_spec.origin or _folders}: rename that" if _spec else "it is not on sys.path"
    )
    raise ImportError(f"mxnet is provided here by the package 'engine', but {_found}", name="mxnet")

importlib.import_module("engine._dropin.aliases").install(globals())
