"""Training and running Symbols over data iterators. docs/graphs.md has an example."""

from engine._runtime.errors import refuser
from engine.module import base_module, bucketing_module, module, sequential_module
from engine.module.base_module import BaseModule
from engine.module.bucketing_module import BucketingModule
from engine.module.module import Module
from engine.module.sequential_module import SequentialModule

__all__ = ["BaseModule", "BucketingModule", "Module", "SequentialModule"]
__all__ += ["base_module", "bucketing_module", "module", "sequential_module"]


__getattr__ = refuser(__name__)
