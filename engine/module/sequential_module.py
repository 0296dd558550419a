"""The module for a chain of modules."""

from __future__ import annotations

import logging
from copy import copy
from typing import Any, Self

from engine.io import DataDesc
from engine.module.base_module import DEFAULT_INITIALIZER, BaseModule


def _of_member(position: int, name: str) -> Any:
    return property(lambda self: getattr(self._modules[position], name))


class SequentialModule(BaseModule):
    """Gives each module's outputs to the next as its data."""

    def __init__(self, logger: Any = logging) -> None:
        super().__init__(logger)
        self._modules: list[Any] = []
        self._take_labels: list[bool] = []
        self._auto_wiring: list[bool] = []

    data_names, data_shapes = _of_member(0, "data_names"), _of_member(0, "data_shapes")
    output_names, output_shapes = _of_member(-1, "output_names"), _of_member(-1, "output_shapes")
    label_shapes: Any = None

    def add(self, module: BaseModule, take_labels: bool = False, auto_wiring: bool = False) -> Self:
        """Append a module. With `auto_wiring`, its data need not be named as the outputs before it are."""
        self._modules.append(module)
        self._take_labels.append(take_labels)
        self._auto_wiring.append(auto_wiring)
        self.binded = self.params_initialized = self.optimizer_initialized = False
        return self

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: None = None,
        grad_req: Any = "write",
    ) -> None:
        """`Module.bind`, for each in turn."""
        if self._skips("bind", self.binded, force_rebind, "force_rebind"):
            return
        if shared_module is not None or not self._modules:
            raise ValueError("a SequentialModule needs at least one module, and cannot have a shared_module")
        for position, module in enumerate(self._modules):
            if self._auto_wiring[position]:
                data_shapes = [DataDesc(name, x[1]) for name, x in zip(module.data_names, data_shapes, strict=True)]
            labels = label_shapes if self._take_labels[position] else None
            needs_grad = inputs_need_grad or (for_training and position > 0)
            module.bind(data_shapes, labels, for_training, needs_grad, force_rebind, None, grad_req)
            data_shapes = module.output_shapes
        self.label_shapes = label_shapes if any(self._take_labels) else None
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad

    def get_params(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those of all the modules, whose names must differ."""
        merged: tuple[dict[str, Any], dict[str, Any]] = {}, {}
        for module in self._modules:
            for known, own in zip(merged, module.get_params(), strict=True):
                if twice := sorted(known.keys() & own):
                    raise ValueError(f"two of the modules have a parameter named {twice[0]!r}")
                known.update(own)
        return merged

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Any = None,
        aux_params: Any = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """`Module.init_params`, for each. One's parameters are extra to the others."""
        if self._skips("init_params", self.params_initialized, force_init, "force_init"):
            return
        for module in self._modules:
            module.init_params(initializer, arg_params, aux_params, allow_missing, force_init, True)
        known = {name for group in self.get_params() for name in group}
        if not allow_extra and (extra := sorted({*(arg_params or ()), *(aux_params or ())} - known)):
            self.logger.warning("none of the modules has a use for %s", extra)
        self.params_initialized = True

    def init_optimizer(self, *args: Any, **kwargs: Any) -> None:
        """`Module.init_optimizer`, for each."""
        for module in self._modules:
            module.init_optimizer(*args, **kwargs)
        self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        batch = copy(data_batch)
        for module in self._modules:
            module.forward(batch, is_train)
            batch.data = module.get_outputs()

    def backward(self, out_grads: Any = None) -> None:
        for module in self._modules[:0:-1]:
            module.backward(out_grads)
            out_grads = module.get_input_grads()
        self._modules[0].backward(out_grads)

    def update(self) -> None:
        for module in self._modules:
            module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> Any:
        return self._modules[-1].get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> Any:
        return self._modules[0].get_input_grads(merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        for module, takes_labels in zip(self._modules, self._take_labels, strict=True):
            if takes_labels:
                module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        for module in self._modules:
            module.install_monitor(mon)
