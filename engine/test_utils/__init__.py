"""Helpers for users' own tests. As in MXNet, `import *` also gives `mx`, `np`, `npt`, `rnd`, `os` and `sys`."""

import os
import sys

import numpy as np
import numpy.random as rnd
import numpy.testing as npt

import engine as mx
from engine.context import Context, current_context
from engine.ndarray import array
from engine.runtime import Features
from engine.symbol import Symbol
from engine.test_utils import agreement, comparing, datasets, graphs, inputs, sampling, settings
from engine.test_utils.agreement import *  # noqa: F403
from engine.test_utils.comparing import *  # noqa: F403
from engine.test_utils.datasets import *  # noqa: F403
from engine.test_utils.graphs import *  # noqa: F403
from engine.test_utils.inputs import *  # noqa: F403
from engine.test_utils.sampling import *  # noqa: F403
from engine.test_utils.settings import *  # noqa: F403
from engine.util import getenv, setenv, use_np

__all__ = ["Context", "array", "current_context", "getenv", "mx", "np", "npt", "os", "rnd", "setenv", "sys", "use_np"]
__all__ += ["Features", "Symbol"]
__all__ += [
    name for part in (agreement, comparing, datasets, graphs, inputs, sampling, settings) for name in part.__all__
]
