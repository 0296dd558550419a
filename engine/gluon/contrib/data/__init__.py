"""The samplers and data sets of `gluon.contrib.data`."""

from engine.gluon.contrib.data import text
from engine.gluon.data.sampler import IntervalSampler

__all__ = ["IntervalSampler", "text"]
