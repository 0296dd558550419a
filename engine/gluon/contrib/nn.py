"""Layers that MXNet 1 keeps under `contrib`."""

from __future__ import annotations

from math import prod
from typing import Any, ClassVar

from engine._runtime.errors import MXNetError, refuser
from engine.gluon.nn import BatchNorm, Concatenate, HybridBlock, HybridConcatenate, Identity
from engine.gluon.nn.conv_layers import per_axis

__all__ = [
    "Concurrent", "HybridConcurrent", "Identity", "PixelShuffle1D", "PixelShuffle2D", "PixelShuffle3D", "SyncBatchNorm",
]  # fmt: skip


class Concurrent(Concatenate):
    """Gives every block the same input, and joins their outputs along `axis`."""


class HybridConcurrent(HybridConcatenate):
    """Concurrent for HybridBlocks."""


class SyncBatchNorm(BatchNorm):
    """BatchNorm over the batches of all devices. Only one device is supported, and it is then the same as BatchNorm."""

    def __init__(self, in_channels: int = 0, num_devices: int | None = None, *args: Any, **kwargs: Any) -> None:
        self._require_one(num_devices or 1)
        super().__init__(1, *args, in_channels=in_channels, **kwargs)  # type: ignore[misc]

    def _require_one(self, devices: int) -> None:
        if devices > 1:
            raise MXNetError(f"engine does not provide SyncBatchNorm across {devices} devices; use one, or BatchNorm")

    def hybrid_forward(self, F: Any, x: Any, **params: Any) -> Any:  # type: ignore[override]
        self._require_one(len(self._reg_params["gamma"]._contexts))
        return super().hybrid_forward(F, x, **params)


class _PixelShuffle(HybridBlock):
    """Turns channels into detail: each spatial axis grows by its `factor`, and the channels shrink by their product."""

    _axes: ClassVar[int]

    def __init__(self, factor: Any) -> None:
        super().__init__()
        self._factors = per_axis("factor", factor, self._axes)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        # Reshape's codes: 0 keeps an axis, -2 keeps the rest, -4 splits one and -3 merges two.
        x = F.reshape(x, shape=(0, -4, -1, prod(self._factors), -2))
        for done, factor in enumerate(self._factors):
            # From (N, C, factor * rest, done axes, next axis, ...) to (N, C, rest, done axes, next axis * factor, ...).
            x = F.reshape(x, shape=(0, 0, -4, factor, -1, -2))
            x = F.transpose(x, axes=(0, 1, *range(3, done + 5), 2, *range(done + 5, self._axes + 4)))
            x = F.reshape(x, shape=(*[0] * (done + 3), -3, -2))
        return F.reshape(x, shape=(0, -3, -2))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factors})"


class PixelShuffle1D(_PixelShuffle):
    """(N, f * C, W) becomes (N, C, f * W)."""

    _axes = 1


class PixelShuffle2D(_PixelShuffle):
    """(N, f1 * f2 * C, H, W) becomes (N, C, f1 * H, f2 * W)."""

    _axes = 2


class PixelShuffle3D(_PixelShuffle):
    """(N, f1 * f2 * f3 * C, D, H, W) becomes (N, C, f1 * D, f2 * H, f3 * W)."""

    _axes = 3


__getattr__ = refuser(__name__)
