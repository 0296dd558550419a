"""Cells that MXNet 1 keeps under `contrib`."""

from engine._runtime.errors import lacking
from engine.gluon.rnn import LSTMPCell, VariationalDropoutCell

__all__ = ["LSTMPCell", "VariationalDropoutCell"]


def __getattr__(name: str) -> None:
    raise lacking(__name__, name)
