"""The operators of `mx.nd.linalg`."""

from engine._ops.spelling import export

export(globals(), "nd", "linalg.")
