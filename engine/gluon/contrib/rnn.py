"""Cells that MXNet 1 keeps under `contrib`."""

from engine._runtime.errors import refuser
from engine.gluon.rnn import LSTMPCell, VariationalDropoutCell, convolutional
from engine.gluon.rnn.convolutional import *  # noqa: F403

__all__ = ["LSTMPCell", "VariationalDropoutCell"]
__all__ += convolutional.__all__


__getattr__ = refuser(__name__)
