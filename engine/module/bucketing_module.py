"""The module for a family of Symbols with the same parameters, such as one for each length of sentence."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from engine import model
from engine import ndarray as nd
from engine import symbol as sym
from engine._formats.files import PathLike, local_path
from engine._runtime.context import Context
from engine.module.base_module import BaseModule
from engine.module.module import Module
from engine.name import NameManager


def _of_current(name: str) -> Any:
    def method(self: BucketingModule, *args: Any, **kwargs: Any) -> Any:
        return getattr(self._curr_module, name)(*args, **kwargs)

    method.__doc__ = f"`Module.{name}`, for the current bucket."
    return method


def _current(name: str) -> Any:
    return property(lambda self: getattr(self._curr_module, name), doc="That of the current bucket.")


class BucketingModule(BaseModule):
    """Runs each batch through the Module for its `bucket_key`.

    `sym_gen(key)` gives a symbol, its data names and its label names. The default bucket's must have all the
    parameters. The other arguments are those of Module.
    """

    def __init__(
        self,
        sym_gen: Callable[[Any], Any],
        default_bucket_key: Any = None,
        logger: Any = logging,
        context: Any = Context("cpu"),  # noqa: B008 (never mutated)
        work_load_list: Any = None,
        fixed_param_names: Any = None,
        state_names: Any = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        if default_bucket_key is None:
            raise ValueError("BucketingModule needs default_bucket_key")
        super().__init__(logger)
        self._sym_gen, self._default_bucket_key = sym_gen, default_bucket_key
        self._options = logger, context, work_load_list, fixed_param_names, state_names, group2ctxs, compression_params
        self._default = self._curr_module = self._new_module(default_bucket_key)
        self._buckets = {default_bucket_key: self._default}
        self._monitors: list[Any] = []
        self._grad_req: Any = "write"

    def _new_module(self, key: Any) -> Module:
        with NameManager():  # so that every bucket makes up the same names
            symbol, data_names, label_names = self._sym_gen(key)
        return Module(symbol, data_names, label_names, *self._options)

    def _follow_default(self) -> None:
        for flag in ("binded", "for_training", "inputs_need_grad", "params_initialized", "optimizer_initialized"):
            setattr(self, flag, getattr(self._default, flag))
        for module in self._buckets.values():
            module.params_initialized = self.params_initialized
            if self.optimizer_initialized:
                module.borrow_optimizer(self._default)

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: BucketingModule | None = None,
        grad_req: Any = "write",
    ) -> None:
        """`Module.bind`, with the default bucket's shapes. Other buckets are bound when they are first used."""
        if not self._skips("bind", self.binded, force_rebind, "force_rebind"):
            shared = shared_module._default if shared_module else None
            self._default.bind(data_shapes, label_shapes, for_training, inputs_need_grad, True, shared, grad_req)
            self._buckets, self._curr_module = {self._default_bucket_key: self._default}, self._default
            self._grad_req = grad_req
            self._follow_default()

    def switch_bucket(self, bucket_key: Any, data_shapes: Any, label_shapes: Any = None) -> None:
        """Make this bucket the current one."""
        self._require(params=False)
        if bucket_key not in self._buckets:
            module, modes = self._new_module(bucket_key), (self.for_training, self.inputs_need_grad)
            if new := [name for name in module._param_names if name not in self._default._param_names]:
                raise ValueError(f"bucket {bucket_key!r} has parameters that the default bucket lacks: {new}")
            module.bind(data_shapes, label_shapes, *modes, shared_module=self._default, grad_req=self._grad_req)
            for monitor in self._monitors:
                module.install_monitor(monitor)
            self._buckets[bucket_key] = module
        self._curr_module = self._buckets[bucket_key]

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Switch to the batch's bucket, and run on the batch."""
        self.switch_bucket(data_batch.bucket_key, data_batch.provide_data, data_batch.provide_label)
        self._curr_module.forward(data_batch, is_train)

    def get_params(self) -> Any:
        """`Module.get_params`."""
        return self._default.get_params()

    def init_params(self, *args: Any, **kwargs: Any) -> None:
        """`Module.init_params`, for all buckets."""
        self._default.init_params(*args, **kwargs)
        self._follow_default()

    def init_optimizer(self, *args: Any, **kwargs: Any) -> None:
        """`Module.init_optimizer`, for all buckets."""
        self._default.init_optimizer(*args, **kwargs)
        self._follow_default()

    def install_monitor(self, mon: Any) -> None:
        """Have a Monitor watch all buckets."""
        self._monitors.append(mon)
        for module in self._buckets.values():
            module.install_monitor(mon)

    def save_checkpoint(self, prefix: PathLike, epoch: int, remove_amp_cast: bool = False) -> None:
        """Write the parameters, `prefix-KEY-symbol.json` for each bucket so far, and their keys, which are ints."""
        self.save_params(model.epoch_file(prefix, epoch))
        for key, module in self._buckets.items():
            module.symbol.save(f"{local_path(prefix)}-{key}-symbol.json", remove_amp_cast)
        nd.save(f"{local_path(prefix)}.buckets", nd.array(list(self._buckets), dtype="int32"))

    @staticmethod
    def load(
        prefix: PathLike, epoch: int, sym_gen: Any = None, default_bucket_key: Any = None, **kwargs: Any
    ) -> BucketingModule:
        """A module over `sym_gen` with a checkpoint's parameters. It is ready once it is bound."""
        return BucketingModule.load_dict(None, sym_gen, default_bucket_key, *model.load_params(prefix, epoch), **kwargs)

    @staticmethod
    def load_dict(
        sym_dict: dict[Any, sym.Symbol] | None = None,
        sym_gen: Any = None,
        default_bucket_key: Any = None,
        arg_params: Any = None,
        aux_params: Any = None,
        **kwargs: Any,
    ) -> BucketingModule:
        """Like `load`, from parameters at hand. The symbols in `sym_dict` take the place of those of `sym_gen`."""
        if sym_gen is None:
            raise ValueError("sym_gen is needed, for the names of the data and the labels")

        def generate(key: Any) -> Any:
            symbol, *names = sym_gen(key)
            return (sym_dict or {}).get(key, symbol), *names

        module = BucketingModule(generate, default_bucket_key, **kwargs)
        module._default._loaded, module._default.params_initialized = (arg_params, aux_params or {}), True
        module._follow_default()
        return module

    backward, update, update_metric = map(_of_current, ("backward", "update", "update_metric"))
    get_outputs, get_input_grads = map(_of_current, ("get_outputs", "get_input_grads"))
    get_states, set_states = map(_of_current, ("get_states", "set_states"))
    symbol, data_names, output_names = map(_current, ("symbol", "data_names", "output_names"))
    data_shapes, label_shapes, output_shapes = map(_current, ("data_shapes", "label_shapes", "output_shapes"))
