"""Data sets, samplers and the DataLoader."""

from engine._runtime.errors import refuser
from engine.gluon.data import dataloader, dataset, sampler, vision
from engine.gluon.data.dataloader import DataLoader
from engine.gluon.data.dataset import ArrayDataset, Dataset, RecordFileDataset, SimpleDataset
from engine.gluon.data.sampler import (
    BatchSampler,
    FilterSampler,
    IntervalSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
)

__all__ = [
    "ArrayDataset",
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "FilterSampler",
    "IntervalSampler",
    "RandomSampler",
    "RecordFileDataset",
    "Sampler",
    "SequentialSampler",
    "SimpleDataset",
    "dataloader",
    "dataset",
    "sampler",
    "vision",
]


__getattr__ = refuser(__name__)
