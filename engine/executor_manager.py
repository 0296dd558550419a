"""How a batch is shared out over contexts."""

from engine._runtime.errors import refuser
from engine.module.executor_group import split_batch as _split_input_slice  # noqa: F401 (training scripts import it)

__getattr__ = refuser(__name__)
