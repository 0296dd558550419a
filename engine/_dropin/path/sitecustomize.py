"""What `python -m engine run` adds to start-up. It then gives way to the sitecustomize that it hides, if any."""

import os
import sys
from importlib.machinery import PathFinder

import _engine_dropin  # type: ignore[import-not-found]  # noqa: F401 (installs its finder)

# Nested runs and the drop-in switch can put this folder, or another copy's, on the path again.
_others = [entry for entry in sys.path if not os.path.isfile(os.path.join(entry, "_engine_dropin.py"))]
_hidden = PathFinder.find_spec(__name__, _others)
if _hidden and _hidden.loader:
    from importlib.util import module_from_spec

    sys.modules[__name__] = module_from_spec(_hidden)
    _hidden.loader.exec_module(sys.modules[__name__])
