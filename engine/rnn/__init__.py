"""Recurrent networks for Symbol and Module. Gluon has its own, in `gluon.rnn`."""

from engine._runtime.errors import refuser
from engine.rnn.checkpoints import do_rnn_checkpoint, load_rnn_checkpoint, save_rnn_checkpoint
from engine.rnn.combining import (
    BidirectionalCell,
    DropoutCell,
    ModifierCell,
    ResidualCell,
    SequentialRNNCell,
    ZoneoutCell,
)
from engine.rnn.fused import FusedRNNCell
from engine.rnn.io import BucketSentenceIter, encode_sentences
from engine.rnn.rnn_cell import BaseRNNCell, GRUCell, LSTMCell, RNNCell, RNNParams

__all__ = [
    "BaseRNNCell", "BidirectionalCell", "BucketSentenceIter", "DropoutCell", "FusedRNNCell", "GRUCell", "LSTMCell",
    "ModifierCell", "RNNCell", "RNNParams", "ResidualCell", "SequentialRNNCell", "ZoneoutCell", "do_rnn_checkpoint",
    "encode_sentences", "load_rnn_checkpoint", "save_rnn_checkpoint",
]  # fmt: skip
__getattr__ = refuser(__name__)
