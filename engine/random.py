"""Seeding, and the distributions of `nd.random`."""

from engine._runtime.random_keys import seed
from engine.ndarray import random as _distributions
from engine.ndarray.random import *  # noqa: F403

__all__ = ["seed", *_distributions.__all__]
