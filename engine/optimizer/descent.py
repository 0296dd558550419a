"""Stochastic gradient descent and its relatives. Keyword arguments that a class does not list go to `Optimizer`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from engine._ops import update_rules as rules
from engine.ndarray import random
from engine.optimizer.base import Index, register
from engine.optimizer.fused import FusedOptimizer, Numbers, zeros_like


class _WithMomentum(FusedOptimizer):
    """Its state is one array, or None without momentum."""

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def create_state(self, index: Index, weight: Any) -> Any:
        return zeros_like(weight) if self.momentum else None

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        return {"momentum": self.momentum}


@register
class SGD(_WithMomentum):
    """`state = momentum * state - lr * (grad + wd * weight)`, which is then added to the weight.

    `lazy_update` concerns sparse gradients alone.
    """

    _rule: ClassVar[Any] = staticmethod(rules.sgd)
    _master_place = 1

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(momentum, **kwargs)
        self.lazy_update = lazy_update


@register
class ccSGD(SGD):
    """An old name of SGD."""


@register
class NAG(_WithMomentum):
    """SGD with Nesterov's momentum."""

    _rule = staticmethod(rules.nag)
    _master_place = 1


@register
class Signum(_WithMomentum):
    """Steps by the sign of the momentum (Bernstein et al., 2018). `wd_lh` is decay applied straight to the weight."""

    _rule = staticmethod(rules.signum)

    def __init__(self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any) -> None:
        super().__init__(momentum, learning_rate=learning_rate, **kwargs)
        self.wd_lh = wd_lh

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        return {"momentum": self.momentum, "wd_lh": self.wd_lh}


@register
class DCASGD(_WithMomentum):
    """SGD that compensates for delayed gradients (Zheng et al., 2017), by as much as `lamda` says."""

    _rule = staticmethod(rules.dcasgd)

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(momentum, **kwargs)
        self.lamda = lamda

    def create_state(self, index: Index, weight: Any) -> Any:
        return super().create_state(index, weight), weight.detach().copy()

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        return {"momentum": self.momentum, "lamda": self.lamda}


@register
class SGLD(FusedOptimizer):
    """Stochastic gradient Langevin dynamics: half a step of SGD, plus normal noise whose variance is the rate."""

    _rule = staticmethod(rules.sgld)

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        own["noise"] = [random.normal(shape=w.shape, dtype=w.dtype, ctx=w.context) for w in weights]
        return {}


@register
class LARS(SGD):
    """SGD with a rate for each layer (You et al., 2017): `lr * eta * |w| / (|grad| + wd * |w| + eps)`.

    Weights whose names end in gamma, beta or bias keep the plain rate. With `momentum_correction`, the momentum is
    scaled by each change of the learning rate.
    """

    _rule = staticmethod(rules.lars)

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0,
        momentum_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(momentum, lazy_update, **kwargs)
        self.eta, self.eps, self.momentum_correction = eta, eps, momentum_correction

    @cached_property  # made on first use, since an optimizer that MXNet pickled has none
    def _last_rates(self) -> dict[tuple[Any, Index], float]:
        return {}

    def _decays(self, name: str) -> bool:
        return name.endswith("_weight")

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        rate, own["adapts"], own["momentum"] = self.learning_rate, [], []
        for index, weight in zip(indices, weights, strict=True):
            own["adapts"].append(not self.idx2name.get(index, str(index)).endswith(("gamma", "beta", "bias")))
            last = self._last_rates.get((weight.context, index))
            own["momentum"].append(self.momentum * (rate / last if last and self.momentum_correction else 1.0))
            self._last_rates[weight.context, index] = rate
        return {"eta": self.eta, "epsilon": self.eps}


@register
class LBSGD(SGD):
    """SGD for large batches: it averages `batch_scale` gradients for each step, at a rate that many times larger.

    The rate gets there over `warmup_epochs` of `updates_per_epoch`, by a `warmup_strategy` of "linear", "power2" or
    "sqrt". With "lars" it is scaled for each layer instead. `num_epochs` is only kept.
    """

    def __init__(
        self,
        momentum: float = 0.0,
        multi_precision: bool = False,
        warmup_strategy: str = "linear",
        warmup_epochs: int = 5,
        batch_scale: int = 1,
        updates_per_epoch: int = 32,
        begin_epoch: int = 0,
        num_epochs: int = 60,
        **kwargs: Any,
    ) -> None:
        if warmup_strategy not in (*_WARMUP_POWERS, "lars"):
            raise ValueError(f"warmup_strategy must be linear, power2, sqrt or lars, not {warmup_strategy!r}")
        super().__init__(momentum, multi_precision=multi_precision, **kwargs)
        self.warmup_strategy, self.warmup_epochs, self.batch_scale = warmup_strategy, warmup_epochs, batch_scale
        self.updates_per_epoch, self.num_epochs = updates_per_epoch, num_epochs
        self.init_updates = begin_epoch * updates_per_epoch

    @cached_property  # made on first use, like those of LARS
    def _seen(self) -> dict[Index, int]:
        return {}

    @cached_property
    def _sums(self) -> dict[tuple[Any, Index], Any]:
        return {}

    @property
    def _rule(self) -> Any:
        return rules.large_batch_lars if self.warmup_strategy == "lars" else rules.sgd

    def update(self, index: Index, weight: Any, grad: Any, state: Any) -> None:
        total = self._sums.pop((weight.context, index), 0) + grad
        seen = self.init_updates + self._index_update_count.get(index, self.begin_num_update) - self.begin_num_update
        self._seen[index] = seen + 1
        if self._seen[index] % self.batch_scale:
            self._sums[weight.context, index] = total
            self._update_count(index)
        else:
            super().update(index, weight, total / self.batch_scale, state)

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        if self.warmup_strategy != "lars":
            progress = min(self._seen[indices[0]] / max(self.warmup_epochs * self.updates_per_epoch, 1), 1)
            own["lr"][0] *= 1 + (self.batch_scale - 1) * progress ** _WARMUP_POWERS[self.warmup_strategy]
        return {"momentum": self.momentum}


_WARMUP_POWERS = {"linear": 1, "power2": 2, "sqrt": 0.5}


@register
class Test(FusedOptimizer):
    """Adds the rescaled gradient to the weight. It shows what a kvstore delivers."""

    __test__ = False  # whatever pytest makes of the name
    _rule = staticmethod(rules.accumulate)

    def create_state(self, index: Index, weight: Any) -> Any:
        return zeros_like(weight)
