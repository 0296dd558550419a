"""Iterators that give batches of data and labels."""

from engine._runtime.errors import refuser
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


__getattr__ = refuser(__name__)
