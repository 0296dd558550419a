"""The base of the built-in optimizers, which update any number of weights in one operator call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from engine._ops.autodiff.tape import filled
from engine._ops.updates import fused_update
from engine._runtime.frontend import submit
from engine.optimizer.base import Index, Optimizer

Numbers = dict[str, Any]


def zeros_like(weight: Any) -> Any:
    return filled(weight._spec, 0)


class FusedOptimizer(Optimizer):
    """A subclass names its rule in `engine._ops.update_rules`, and supplies that rule's numbers."""

    _rule: ClassVar[Any]
    _state_count: ClassVar[int] = 0  # arrays of zeros for each weight

    def _numbers(self, indices: Sequence[Index], weights: Sequence[Any], own: Numbers) -> Numbers:
        """The rule's numbers that all weights share. `own` has lists with one for each weight, and may be changed."""
        return {}

    def _steps(self, indices: Sequence[Index]) -> list[int]:
        counts = self._index_update_count
        return [counts[index] for index in indices]

    def create_state(self, index: Index, weight: Any) -> Any:
        return tuple([zeros_like(weight) for _ in range(self._state_count)]) or None

    def update(self, index: Index, weight: Any, grad: Any, state: Any) -> None:
        """Change a weight and its state in place, or those in lists."""
        if isinstance(index, (list, tuple)):
            self._apply(index, weight, grad, state)
        else:
            self._apply((index,), (weight,), (grad,), (state,))

    def _update_all(self, indices: Sequence[Index], weights: Sequence[Any], grads: Sequence[Any], states: Any) -> None:
        cls = type(self)
        if cls.update is not _UPDATE or cls.update_multi_precision is not _UPDATE_MULTI_PRECISION:
            super()._update_all(indices, weights, grads, states)  # a subclass wants to see each weight
        elif not self.multi_precision:
            self._apply(indices, weights, grads, states)
        else:
            plain: list[tuple[Any, ...]] = []
            halved: list[tuple[Any, ...]] = []
            place = self._master_place
            for index, weight, grad, state in zip(indices, weights, grads, states, strict=True):
                if self._has_master(weight):
                    halved.append((index, weight, grad, state[1 - place], state[place]))
                else:
                    plain.append((index, weight, grad, state))
            for rows in filter(None, (plain, halved)):
                self._apply(*zip(*rows, strict=True))

    def _apply(
        self,
        indices: Sequence[Index],
        weights: Sequence[Any],
        grads: Sequence[Any],
        states: Sequence[Any],
        masters: Sequence[Any] = (),
    ) -> None:
        self._update_count(indices)
        cls = type(self)  # a subclass may override the method for one weight, or that for many
        own = {"lr": self._get_lrs(indices) if cls._get_lr is Optimizer._get_lr else list(map(self._get_lr, indices))}
        if cls._get_wd is not Optimizer._get_wd:
            own["wd"] = list(map(self._get_wd, indices))
        elif self.wd or cls._get_wds is not Optimizer._get_wds:
            own["wd"] = self._get_wds(indices)
        shared = self._numbers(indices, weights, own)
        shared["rescale"] = self.rescale_grad
        if self.clip_gradient and self.clip_gradient > 0:
            shared["clip"] = self.clip_gradient
        inputs = [*shared.values()]
        for column in own.values():
            inputs += column
        if isinstance(states[0], (tuple, list)):
            states = [array for state in states for array in state if array is not None]
        elif states[0] is None:
            if getattr(self, "momentum", 0):
                raise ValueError("momentum was 0 at the first update, so none was kept; start it above 0")
            states = ()
        operator = fused_update(self._rule, len(indices), tuple(shared), tuple(own), bool(masters))
        submit(operator, (*inputs, *weights, *grads, *masters, *states), None)


_UPDATE, _UPDATE_MULTI_PRECISION = FusedOptimizer.update, FusedOptimizer.update_multi_precision
