"""The operators of `mx.nd.contrib`."""

from engine._ops.spelling import export

export(globals(), "nd", "contrib.")
