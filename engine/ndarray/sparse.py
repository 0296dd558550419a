"""Sparse storage is not supported. The classes are here because programs ask whether an array is one of them."""

from typing import Any

from engine._ops.errors import OperatorValueError


class BaseSparseNDArray:
    """No array is of this class."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        raise OperatorValueError(f"cannot make a {type(self).__name__}: sparse storage is not supported")


class CSRNDArray(BaseSparseNDArray):
    """No array is of this class."""


class RowSparseNDArray(BaseSparseNDArray):
    """No array is of this class."""


def __getattr__(name: str) -> Any:
    raise AttributeError(f"there is no nd.sparse.{name}: sparse storage is not supported")
