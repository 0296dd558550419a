"""Layers that bring activations to mean 0 and variance 1, and then scale them by `gamma` and shift them by `beta`.

`scale=False` and `center=False` keep those two from being learned. `in_channels` is inferred if it is 0.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from engine.gluon.block import HybridBlock

__all__ = ["BatchNorm", "BatchNormReLU", "GroupNorm", "InstanceNorm", "LayerNorm"]


class _Normalization(HybridBlock):
    _kwargs: dict[str, Any]
    _axis = 1

    def _vector(self, name: str, length: int, init: Any, learned: bool, **options: Any) -> Any:
        grad_req = "write" if learned else "null"
        return self.params.get(name, grad_req=grad_req, shape=(length,), init=init, allow_deferred_init=True, **options)

    def infer_shape(self, x: Any) -> None:
        for parameter in self._reg_params.values():
            parameter.shape = (x.shape[self._axis],)

    def __repr__(self) -> str:
        settings = {**self._kwargs, "in_channels": self._reg_params["gamma"].shape[0] or None}
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in settings.items())})"


class BatchNorm(_Normalization):
    """Normalizes each channel along `axis` over the batch in training, and by running averages otherwise.

    The averages decay by `momentum`. With `use_global_stats` they are used, and not changed, in training too.
    """

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._axis = axis
        self._kwargs = {"axis": axis, "eps": epsilon, "momentum": momentum, "fix_gamma": not scale}
        self._kwargs["use_global_stats"] = use_global_stats
        if in_channels:
            self.in_channels = in_channels
        for name, init, learned in (
            ("gamma", gamma_initializer, scale),
            ("beta", beta_initializer, center),
            ("running_mean", running_mean_initializer, False),
            ("running_var", running_variance_initializer, False),
        ):
            setattr(self, name, self._vector(name, in_channels, init, learned, differentiable=learned))

    def cast(self, dtype: Any) -> None:
        super().cast("float32" if np.dtype(dtype) == np.float16 else dtype)  # statistics need the precision

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any) -> Any:
        return F.BatchNorm(x, gamma, beta, running_mean, running_var, name="fwd", **self._kwargs)


class BatchNormReLU(BatchNorm):
    """BatchNorm, and then relu."""

    def hybrid_forward(self, F: Any, x: Any, **params: Any) -> Any:  # type: ignore[override]
        return F.relu(super().hybrid_forward(F, x, **params))


class _PerExample(_Normalization):
    def _declare(self, length: int, center: bool, scale: bool, beta_init: Any, gamma_init: Any, **rest: Any) -> None:
        self._kwargs = {**rest, "center": center, "scale": scale}
        self._epsilon, self._axis = rest["eps"], rest.get("axis", 1)
        self.gamma = self._vector("gamma", length, gamma_init, scale)
        self.beta = self._vector("beta", length, beta_init, center)


class InstanceNorm(_PerExample):
    """Normalizes each channel along `axis` of each example, over its other axes."""

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._declare(in_channels, center, scale, beta_initializer, gamma_initializer, eps=epsilon, axis=axis)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        def channels_swapped(y: Any) -> Any:
            return y if self._axis == 1 else F.swapaxes(y, dim1=1, dim2=self._axis)

        return channels_swapped(F.InstanceNorm(channels_swapped(x), gamma, beta, eps=self._epsilon, name="fwd"))


class LayerNorm(_PerExample):
    """Normalizes along `axis`."""

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._declare(in_channels, center, scale, beta_initializer, gamma_initializer, eps=epsilon, axis=axis)

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.LayerNorm(data, gamma, beta, axis=self._axis, eps=self._epsilon)


class GroupNorm(_PerExample):
    """Normalizes each of `num_groups` groups of channels of each example. There is one gamma and beta per group."""

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._declare(
            num_groups, center, scale, beta_initializer, gamma_initializer, eps=epsilon, num_groups=num_groups
        )

    def infer_shape(self, x: Any) -> None:
        """The shapes do not depend on the input."""

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.GroupNorm(data, gamma, beta, num_groups=self._kwargs["num_groups"], eps=self._epsilon)
