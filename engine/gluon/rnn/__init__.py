"""Recurrent networks: layers that run a whole sequence in one operator, and cells that take one step at a time."""

from engine._runtime.errors import refuser
from engine.gluon.rnn.combining import (
    BidirectionalCell,
    DropoutCell,
    HybridSequentialRNNCell,
    ModifierCell,
    ResidualCell,
    SequentialRNNCell,
    VariationalDropoutCell,
    ZoneoutCell,
)
from engine.gluon.rnn.rnn_cell import GRUCell, HybridRecurrentCell, LSTMCell, LSTMPCell, RecurrentCell, RNNCell
from engine.gluon.rnn.rnn_layer import GRU, LSTM, RNN

__all__ = [
    "GRU", "LSTM", "RNN", "BidirectionalCell", "DropoutCell", "GRUCell", "HybridRecurrentCell",
    "HybridSequentialRNNCell", "LSTMCell", "LSTMPCell", "ModifierCell", "RNNCell", "RecurrentCell", "ResidualCell",
    "SequentialRNNCell", "VariationalDropoutCell", "ZoneoutCell",
]  # fmt: skip


__getattr__ = refuser(__name__)
