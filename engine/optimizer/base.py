"""What all optimizers share: learning rates, multipliers, update counts, and float32 copies of float16 weights."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from engine._runtime.registry import Registry

Index = Any  # an int or a str that stands for one weight


class Optimizer:
    """The base of optimizers. A subclass defines `update`, and `create_state` if it keeps any.

    Parameters
    ----------
    rescale_grad : multiplies each gradient, often by one over the batch size
    param_idx2name : the name of each index, by which `set_lr_mult` and `set_wd_mult` may refer to it
    wd : weight decay
    clip_gradient : limits each element of a gradient to this magnitude
    learning_rate : 0.01 by default. With a scheduler, it replaces the scheduler's `base_lr`. As in MXNet, a
        warm-up, `PolyScheduler` and `CosineScheduler` still go by the `base_lr` that they were made with
    lr_scheduler : gives the learning rate for each number of updates
    sym : a Symbol whose variables' `lr_mult` and `wd_mult` apply
    begin_num_update : the number of updates already made
    multi_precision : keep a float32 copy of each float16 weight, and update that
    param_dict : the Gluon Parameter of each index, whose `lr_mult` and `wd_mult` apply
    """

    opt_registry: ClassVar[Registry]
    # Where the float32 copy is in a multi-precision state, which is a pair.
    _master_place: ClassVar[int] = 0

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: dict[Index, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Any = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: dict[Index, Any] | None = None,
    ) -> None:
        self.rescale_grad, self.wd, self.clip_gradient = rescale_grad, wd, clip_gradient
        self.lr_scheduler, self.multi_precision = lr_scheduler, multi_precision
        self.lr: Any = 0.01 if learning_rate is None and lr_scheduler is None else learning_rate
        if lr_scheduler is not None and learning_rate is not None:
            lr_scheduler.base_lr = learning_rate
        self.begin_num_update = self.num_update = begin_num_update
        self._all_index_update_counts: dict[int, dict[Index, int]] = {0: {}}
        self._index_update_count = self._all_index_update_counts[0]
        self.aggregate_num = 0  # if positive, `update` takes lists of up to this many weights
        self.idx2name = dict(param_idx2name or {})
        self.sym_info = () if sym is None else (sym.attr_dict(), sym.list_arguments())
        self.param_dict = param_dict or {}
        self.set_lr_mult({})
        self.set_wd_mult({})

    @staticmethod
    def register(klass: Any) -> Any:
        """Make a subclass available to `create` under its name. Usable as a decorator."""
        return Optimizer.opt_registry.register(klass)

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> Any:
        """The optimizer of this name, in any letter case, made with these arguments."""
        return Optimizer.opt_registry.create(name, **kwargs)

    # ---- What subclasses define

    def create_state(self, index: Index, weight: Any) -> Any:
        """Whatever `update` needs to remember about one weight, such as its momentum."""

    def update(self, index: Index, weight: Any, grad: Any, state: Any) -> None:
        """Change `weight` and `state` in place."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def _has_master(self, weight: Any) -> bool:
        return self.multi_precision and weight.dtype == np.float16

    def create_state_multi_precision(self, index: Index, weight: Any) -> Any:
        """`create_state`, paired with a float32 copy of the weight if it is to have one."""
        if self._has_master(weight):
            master = weight.astype(np.float32)
            state = self.create_state(index, master)
            return (state, master) if self._master_place else (master, state)
        if weight.dtype == np.float16:
            warnings.warn("small updates are lost on float16 weights; pass multi_precision=True", stacklevel=2)
        return self.create_state(index, weight)

    def update_multi_precision(self, index: Index, weight: Any, grad: Any, state: Any) -> None:
        """`update`, for a state from `create_state_multi_precision`."""
        if not self.multi_precision:
            self.update(index, weight, grad, state)
        elif isinstance(index, (list, tuple)):
            for each in zip(index, weight, grad, state, strict=True):
                self.update_multi_precision(*each)
        elif self._has_master(weight):
            master = state[self._master_place]
            self.update(index, master, grad.astype(np.float32), state[1 - self._master_place])
            master.copyto(weight)
        else:
            self.update(index, weight, grad, state)

    def _update_all(self, indices: Sequence[Index], weights: Sequence[Any], grads: Sequence[Any], states: Any) -> None:
        if (size := self.aggregate_num) > 0:
            for start in range(0, len(indices), size):
                self.update_multi_precision(*[list(x[start : start + size]) for x in (indices, weights, grads, states)])
        else:
            for each in zip(indices, weights, grads, states, strict=True):
                self.update_multi_precision(*each)

    # ---- Learning rates and weight decay

    @property
    def learning_rate(self) -> float:
        """The current rate, before any weight's multiplier."""
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate of an optimizer that has no scheduler."""
        if self.lr_scheduler is not None:
            raise UserWarning("the learning rate cannot be set, because the optimizer's lr_scheduler decides it")
        self.lr = lr

    def set_lr_mult(self, args_lr_mult: dict[Index, float]) -> None:
        """Multiply the learning rate of the weights with these names or indices. Replaces earlier multipliers."""
        self.lr_mult = {**self._from_symbol("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: dict[Index, float]) -> None:
        """Likewise for weight decay. By default, named weights decay only if they end in `_weight` or `_gamma`."""
        exempt = {name: 0.0 for name in self.idx2name.values() if not self._decays(name)}
        self.wd_mult = {**exempt, **self._from_symbol("__wd_mult__"), **args_wd_mult}

    def _decays(self, name: str) -> bool:
        return name.endswith(("_weight", "_gamma"))

    def _from_symbol(self, key: str) -> dict[Index, float]:
        attributes, names = self.sym_info or ({}, ())
        return {name: float(attributes[name][key]) for name in names if key in attributes.get(name, ())}

    def _multiplier(self, index: Index, table: dict[Index, float]) -> float:
        return table[index] if index in table else table.get(self.idx2name.get(index), 1.0)

    def _get_lrs(self, indices: Sequence[Index]) -> list[float]:
        lr, known = self.learning_rate, self.param_dict
        return [lr * (known[i].lr_mult if i in known else self._multiplier(i, self.lr_mult)) for i in indices]

    def _get_wds(self, indices: Sequence[Index]) -> list[float]:
        wd, known = self.wd, self.param_dict
        return [wd * (known[i].wd_mult if i in known else self._multiplier(i, self.wd_mult)) for i in indices]

    def _get_lr(self, index: Index) -> float:
        return self._get_lrs((index,))[0]

    def _get_wd(self, index: Index) -> float:
        return self._get_wds((index,))[0]

    # ---- Counting

    def _set_current_context(self, device_id: int) -> None:
        """Each device's copy of a weight has its own count, or a step on two devices would count twice."""
        self._index_update_count = self._all_index_update_counts.setdefault(device_id, {})

    def _update_count(self, index: Index | Sequence[Index]) -> None:
        counts, begin, most = self._index_update_count, self.begin_num_update, self.num_update
        for each in index if isinstance(index, (list, tuple)) else (index,):
            counts[each] = count = counts.get(each, begin) + 1
            if count > most:
                most = count
        self.num_update = most

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "param_dict": {}}  # or a file of states would hold the whole model

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"param_dict": {}, **state})  # which MXNet's pickles lack


Optimizer.opt_registry = Registry(Optimizer, "optimizer")
register = Optimizer.register
create = Optimizer.create_optimizer
