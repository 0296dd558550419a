"""Training and running Symbols over data iterators. docs/graphs.md has an example."""

from typing import Any

from engine._runtime.errors import lacking
from engine.module import base_module, bucketing_module, module, sequential_module
from engine.module.base_module import BaseModule
from engine.module.bucketing_module import BucketingModule
from engine.module.module import Module
from engine.module.sequential_module import SequentialModule

__all__ = ["BaseModule", "BucketingModule", "Module", "SequentialModule"]
__all__ += ["base_module", "bucketing_module", "module", "sequential_module"]


def __getattr__(name: str) -> Any:
    raise lacking(__name__, name)
