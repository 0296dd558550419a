"""Optimizers with a rate for each element. Keyword arguments that a class does not list go to `Optimizer`."""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt
from typing import Any

from engine._ops import update_rules as rules
from engine.optimizer.base import Index, register
from engine.optimizer.fused import FusedOptimizer, Numbers, zeros_like


class _WithMoments(FusedOptimizer):
    """Keeps running averages of the gradient and of its square, which decay by `beta1` and `beta2`."""

    _state_count = 2

    def __init__(self, beta1: float, beta2: float, epsilon: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def _moment_numbers(self) -> Numbers:
        return {"beta1": self.beta1, "beta2": self.beta2, "epsilon": self.epsilon}


@register
class Adam(_WithMoments):
    """Adam (Kingma and Ba, 2015). Weight decay is added to the gradient. `lazy_update` concerns sparse ones alone."""

    _rule = staticmethod(rules.adam)

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(beta1, beta2, epsilon, learning_rate=learning_rate, **kwargs)
        self.lazy_update = lazy_update

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        beta1, beta2, rates = self.beta1, self.beta2, zip(own["lr"], self._steps(indices), strict=True)
        own["lr"] = [lr * sqrt(1 - beta2**t) / (1 - beta1**t) for lr, t in rates]
        return self._moment_numbers()


@register
class Adamax(FusedOptimizer):
    """Adam with a decaying maximum of the gradient's magnitude in place of its root mean square."""

    _rule = staticmethod(rules.adamax)
    _state_count = 2

    def __init__(self, learning_rate: float = 0.002, beta1: float = 0.9, beta2: float = 0.999, **kwargs: Any) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2 = beta1, beta2

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        own["lr"] = [lr / (1 - self.beta1**t) for lr, t in zip(own["lr"], self._steps(indices), strict=True)]
        return {"beta1": self.beta1, "beta2": self.beta2}


@register
class Nadam(_WithMoments):
    """Adam with Nesterov's momentum (Dozat, 2016), which warms up at the pace of `schedule_decay`."""

    _rule = staticmethod(rules.nadam)

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        super().__init__(beta1, beta2, epsilon, learning_rate=learning_rate, **kwargs)
        self.schedule_decay = schedule_decay
        self.m_schedule = 1.0  # as in MXNet, every weight's update advances this one product

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        own.update(t=self._steps(indices), grad_share=[], mean_share=[])
        for t in own["t"]:
            now, following = (self.beta1 * (1 - 0.5 * 0.96 ** (step * self.schedule_decay)) for step in (t, t + 1))
            self.m_schedule *= now
            own["grad_share"].append((1 - now) / (1 - self.m_schedule))
            own["mean_share"].append(following / (1 - self.m_schedule * following))
        return self._moment_numbers()


@register
class FTML(_WithMoments):
    """Follow the moving leader (Zheng and Kwok, 2017)."""

    _rule = staticmethod(rules.ftml)
    _state_count = 3

    def __init__(self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any) -> None:
        super().__init__(beta1, beta2, epsilon, **kwargs)

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        own["t"] = self._steps(indices)
        return self._moment_numbers()


@register
class LAMB(_WithMoments):
    """Adam's direction, scaled for each layer to the weight's norm (You et al., 2020), which the bounds limit."""

    _rule = staticmethod(rules.lamb)

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(beta1, beta2, epsilon, learning_rate=learning_rate, **kwargs)
        self.lower_bound, self.upper_bound, self.bias_correction = lower_bound, upper_bound, bias_correction

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        if self.bias_correction:
            own["t"] = self._steps(indices)
        bounds = {"lower": self.lower_bound, "upper": self.upper_bound}
        return {**self._moment_numbers(), **{name: bound for name, bound in bounds.items() if bound}}


@register
class AdaGrad(FusedOptimizer):
    """Divides each gradient by the root of the sum of all its squares so far, plus `eps` (Duchi et al., 2011)."""

    _rule = staticmethod(rules.adagrad)

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Index, weight: Any) -> Any:
        return zeros_like(weight)

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        return {"epsilon": self.float_stable_eps}


@register
class AdaDelta(FusedOptimizer):
    """AdaDelta (Zeiler, 2012), whose averages decay by `rho`. It has no use for a learning rate."""

    _rule = staticmethod(rules.adadelta)
    _state_count = 2

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        return {"rho": self.rho, "epsilon": self.epsilon}


@register
class RMSProp(FusedOptimizer):
    """Divides each gradient by its root mean square, which decays by `gamma1`.

    `centered` chooses the form of Graves (2013), with momentum `gamma2`. `clip_weights` limits the weights' magnitude.
    """

    _rule = staticmethod(rules.rmsprop)

    def __init__(
        self,
        learning_rate: float = 0.001,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.gamma1, self.gamma2, self.epsilon = gamma1, gamma2, epsilon
        self.centered, self.clip_weights = centered, clip_weights

    def create_state(self, index: Index, weight: Any) -> Any:
        return tuple([zeros_like(weight) for _ in range(3 if self.centered else 1)])

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        numbers = {"gamma1": self.gamma1, "gamma2": self.gamma2, "epsilon": self.epsilon}
        return {**numbers, "clip_weights": self.clip_weights} if self.clip_weights else numbers


@register
class Ftrl(FusedOptimizer):
    """Follow the regularized leader (McMahan et al., 2013), with L1 strength `lamda1`."""

    _rule = staticmethod(rules.ftrl)
    _state_count = 2

    def __init__(self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.lamda1, self.beta, self.lr = lamda1, beta, learning_rate

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        return {"lamda1": self.lamda1, "beta": self.beta}
