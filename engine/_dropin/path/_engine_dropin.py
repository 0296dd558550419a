"""Has `mxnet` run before it enters sys.modules.

Python looks for a submodule as soon as its package is there, even if another thread has yet to run the package. That
thread would not find `mxnet.gluon`, whose finder `mxnet` installs.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from os.path import dirname, join
from types import ModuleType


class _RunsFirst(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        super().exec_module(module)
        return module

    def exec_module(self, module: object) -> None:
        pass


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        spec = PathFinder.find_spec(name) if name == "mxnet" else None
        if spec is None or spec.origin != join(dirname(__file__), "mxnet", "__init__.py"):
            return None
        spec.loader = _RunsFirst(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder())
