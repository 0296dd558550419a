"""Iterators that give batches of data and labels."""

from typing import NoReturn

from engine._runtime.errors import lacking
from engine.io.base import DataBatch, DataDesc, DataIter
from engine.io.image_records import ImageRecordInt8Iter, ImageRecordIter, ImageRecordUInt8Iter
from engine.io.in_memory import NDArrayIter
from engine.io.streams import MXDataIter
from engine.io.tabular import CSVIter, MNISTIter
from engine.io.wrappers import PrefetchingIter, ResizeIter

__all__ = [
    "CSVIter",
    "DataBatch",
    "DataDesc",
    "DataIter",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordUInt8Iter",
    "MNISTIter",
    "MXDataIter",
    "NDArrayIter",
    "PrefetchingIter",
    "ResizeIter",
]


def __getattr__(name: str) -> NoReturn:
    raise lacking(__name__, name)
