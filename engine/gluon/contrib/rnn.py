"""Cells that MXNet 1 keeps under `contrib`."""

from engine._runtime.errors import lacking
from engine.gluon.rnn import LSTMPCell, VariationalDropoutCell, convolutional
from engine.gluon.rnn.convolutional import *  # noqa: F403

__all__ = ["LSTMPCell", "VariationalDropoutCell"]
__all__ += convolutional.__all__


def __getattr__(name: str) -> None:
    raise lacking(__name__, name)
