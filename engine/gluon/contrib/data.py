"""The samplers of `gluon.contrib.data`."""

from engine.gluon.data.sampler import IntervalSampler

__all__ = ["IntervalSampler"]
