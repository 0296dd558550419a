"""Optimizers that MXNet keeps under `contrib`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from engine._ops import update_rules as rules
from engine._ops.errors import OperatorValueError
from engine.ndarray import zeros
from engine.optimizer.adaptive import AdaGrad
from engine.optimizer.base import Index, register
from engine.optimizer.fused import Numbers

__all__ = ["GroupAdaGrad"]


@register
class GroupAdaGrad(AdaGrad):
    """AdaGrad with one rate for each row of a matrix, and no weight decay."""

    _rule = staticmethod(rules.group_adagrad)

    def __init__(self, eps: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(eps, **kwargs)

    def create_state(self, index: Index, weight: Any) -> Any:
        if weight.ndim != 2:
            raise ValueError(f"GroupAdaGrad updates matrices, but weight {index} has shape {weight.shape}")
        return zeros((weight.shape[0], 1), ctx=weight.context, dtype=weight.dtype)

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        if any(own.pop("wd", ())):
            raise OperatorValueError("GroupAdaGrad has no weight decay, so wd or each weight's wd_mult must be 0")
        return super()._numbers(indices, weights, own)
