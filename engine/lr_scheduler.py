"""Learning rate schedules. A scheduler is called with the number of updates so far, and returns the rate."""

from __future__ import annotations

import logging
import math
from itertools import pairwise

from engine._runtime.errors import refuser

__all__ = ["CosineScheduler", "FactorScheduler", "LRScheduler", "MultiFactorScheduler", "PolyScheduler"]


class LRScheduler:
    """The base of schedulers.

    During the first `warmup_steps` updates, the rate rises from `warmup_begin_lr` to `base_lr` if `warmup_mode` is
    "linear", or stays at `warmup_begin_lr` if it is "constant".
    """

    def __init__(
        self, base_lr: float = 0.01, warmup_steps: int = 0, warmup_begin_lr: float = 0, warmup_mode: str = "linear"
    ) -> None:
        if warmup_steps < 0:
            raise ValueError(f"warmup_steps cannot be negative, got {warmup_steps}")
        if warmup_begin_lr > base_lr:
            raise ValueError(f"warmup_begin_lr ({warmup_begin_lr}) cannot be above base_lr ({base_lr})")
        if warmup_mode not in ("linear", "constant"):
            raise ValueError(f"warmup_mode must be linear or constant, not {warmup_mode!r}")
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps, self.warmup_begin_lr, self.warmup_mode = warmup_steps, warmup_begin_lr, warmup_mode

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate for an update within the warm-up."""
        if self.warmup_mode == "constant":
            return self.warmup_begin_lr
        return self.warmup_begin_lr + (self.warmup_final_lr - self.warmup_begin_lr) * num_update / self.warmup_steps

    def __call__(self, num_update: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class _Stepwise(LRScheduler):
    """Lowers `base_lr` itself at each step, so it cannot go back to an earlier update."""

    factor: float

    def _set_factor(self, factor: float) -> None:
        if factor > 1:
            raise ValueError(f"factor must be at most 1, not {factor}")
        self.factor, self.count = factor, 0

    def _lower(self, num_update: int, floor: float = 0) -> None:
        self.base_lr = max(self.base_lr * self.factor, floor)
        logging.info("Update[%d]: learning rate is now %0.5e", num_update, self.base_lr)


class FactorScheduler(_Stepwise):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`."""

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if step < 1:
            raise ValueError(f"step must be at least 1, not {step}")
        self._set_factor(factor)
        self.step, self.stop_factor_lr = step, stop_factor_lr

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        while num_update > self.count + self.step:
            self.count += self.step
            self._lower(num_update, self.stop_factor_lr)
        return self.base_lr


class MultiFactorScheduler(_Stepwise):
    """Multiplies the rate by `factor` after each of the updates listed in `step`."""

    def __init__(
        self,
        step: list[int],
        factor: float = 1,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if not len(step) or step[0] < 1 or any(first >= second for first, second in pairwise(step)):
            raise ValueError(f"step must be a list that rises from at least 1, not {step}")
        self._set_factor(factor)
        self.step, self.cur_step_ind = step, 0

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        while self.cur_step_ind < len(self.step) and num_update > self.step[self.cur_step_ind]:
            self.count = self.step[self.cur_step_ind]
            self.cur_step_ind += 1
            self._lower(num_update)
        return self.base_lr


class _Curve(LRScheduler):
    """Goes from `base_lr`, as it was at construction, to `final_lr` at `max_update`, and stays there."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if max_update < 1:
            raise ValueError(f"max_update must be at least 1, not {max_update}")
        self.base_lr_orig, self.final_lr = base_lr, final_lr
        self.max_update, self.max_steps = max_update, max_update - warmup_steps

    def _remaining(self, progress: float) -> float:
        raise NotImplementedError

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        progress = 1 if num_update >= self.max_update else (num_update - self.warmup_steps) / self.max_steps
        self.base_lr = self.final_lr + (self.base_lr_orig - self.final_lr) * self._remaining(progress)
        return self.base_lr


class PolyScheduler(_Curve):
    """Falls from `base_lr` to `final_lr` at `max_update`, along a polynomial of degree `pwr`."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(max_update, base_lr, final_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self.power = pwr

    def _remaining(self, progress: float) -> float:
        return (1 - progress) ** self.power


class CosineScheduler(_Curve):
    """Falls from `base_lr` to `final_lr` at `max_update`, along half a period of a cosine."""

    def _remaining(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2


__getattr__ = refuser(__name__)
