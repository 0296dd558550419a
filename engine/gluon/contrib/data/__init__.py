"""The samplers and data sets of `gluon.contrib.data`."""

from engine._runtime.errors import refuser
from engine.gluon.contrib.data import text
from engine.gluon.data import sampler
from engine.gluon.data.sampler import IntervalSampler

__all__ = ["IntervalSampler", "sampler", "text"]


__getattr__ = refuser(__name__)
