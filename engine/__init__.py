"""An asynchronous dependency engine for array programs, and a drop-in for Apache MXNet."""

from __future__ import annotations

from typing import Any as _Any

from engine._core.handles import Var
from engine._runtime import lazy as _lazy
from engine._runtime import process as _process  # noqa: F401 (starts the engine)
from engine._runtime.context import Context, current_context
from engine._runtime.errors import DeadlockError, MXNetError, StallError
from engine._runtime.explain import dump
from engine._runtime.futures import Future
from engine._runtime.settings import settings as _settings
from engine._runtime.status import info, stats
from engine._runtime.tasks import push, push_async
from engine._runtime.waiting import wait, wait_all
from engine.context import cpu, cpu_pinned, gpu, num_gpus

__version__ = "0.1.0"

__all__ = [
    "Context",
    "DeadlockError",
    "Future",
    "MXNetError",
    "StallError",
    "Var",
    "cpu",
    "cpu_pinned",
    "current_context",
    "dump",
    "gpu",
    "info",
    "num_gpus",
    "push",
    "push_async",
    "stats",
    "wait",
    "wait_all",
]

# Attribute: "module" or "module:name" under this package, imported on first use.
_LAZY = {
    "attribute": "attribute",
    "AttrScope": "attribute:AttrScope",
    "autograd": "autograd",
    "base": "base",
    "callback": "callback",
    "current_device": "device:current_device",
    "device": "device",
    "Device": "device:Device",
    "contrib": "contrib",
    "engine": "engine",
    "error": "error",
    "executor": "executor",
    "executor_manager": "executor_manager",
    "gluon": "gluon",
    "image": "image",
    "img": "image",
    "init": "initializer",
    "initializer": "initializer",
    "io": "io",
    "is_np_array": "util:is_np_array",
    "is_np_shape": "util:is_np_shape",
    "kv": "kvstore",
    "kvstore": "kvstore",
    "log": "log",
    "lr_scheduler": "lr_scheduler",
    "metric": "metric",
    "mod": "module",
    "model": "model",
    "module": "module",
    "mon": "monitor",
    "monitor": "monitor",
    "name": "name",
    "nd": "ndarray",
    "ndarray": "ndarray",
    "np": "numpy",
    "np_array": "util:np_array",
    "np_shape": "util:np_shape",
    "npx": "numpy_extension",
    "numpy": "numpy",
    "numpy_extension": "numpy_extension",
    "operator": "operator",
    "optimizer": "optimizer",
    "profiler": "profiler",
    "random": "random",
    "recordio": "recordio",
    "registry": "registry",
    "rnd": "random",
    "rnn": "rnn",
    "runtime": "runtime",
    "set_np_shape": "util:set_np_shape",
    "sym": "symbol",
    "symbol": "symbol",
    "test_utils": "test_utils",
    "tools": "tools",
    "use_np": "util:use_np",
    "use_np_array": "util:use_np_array",
    "use_np_shape": "util:use_np_shape",
    "util": "util",
    "visualization": "visualization",
    "viz": "visualization",
}


def __getattr__(name: str) -> _Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'engine' has no attribute {name!r}")
    path, _, member = _LAZY[name].partition(":")
    module = _lazy.load(f"{__name__}.{path}")
    value = globals()[name] = getattr(module, member) if member else module
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})


if _settings.profiler_autostart:
    __getattr__("profiler").set_state("run")
