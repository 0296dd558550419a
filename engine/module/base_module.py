"""The loops of training, scoring and predicting, over the steps that each kind of module defines."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from engine import metric, model
from engine import ndarray as nd
from engine._core.handles import Array
from engine._formats.files import PathLike
from engine._runtime.errors import MXNetError
from engine.initializer import Uniform
from engine.io import DataBatch
from engine.model import BatchEndParam

DEFAULT_INITIALIZER = Uniform(0.01)
DEFAULT_OPTIMIZER_PARAMS = (("learning_rate", 0.01),)


class ModuleStateError(MXNetError, AssertionError):
    """A method was called before one that it needs. MXNet raises an AssertionError."""


def _call_all(callbacks: Any, *args: Any) -> None:
    for callback in callbacks if isinstance(callbacks, (list, tuple)) else filter(None, [callbacks]):
        callback(*args)


def _require_dense(sparse_row_id_fn: Any) -> None:
    if sparse_row_id_fn is not None:
        raise MXNetError("sparse_row_id_fn needs sparse storage, which engine does not provide")


def _undefined(name: str) -> Any:
    def method(self: BaseModule, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define {name}")

    return method


class BaseModule:
    """A computation with parameters. It is made, then bound to shapes, then given parameters and an optimizer.

    A subclass defines `bind`, `init_params`, `get_params`, `init_optimizer`, `forward`, `backward`, `update`,
    `get_outputs`, `get_input_grads`, `update_metric`, `install_monitor`, and the properties for names and shapes.
    """

    def __init__(self, logger: Any = logging) -> None:
        self.logger = logger
        self.binded = self.for_training = self.inputs_need_grad = False
        self.params_initialized = self.optimizer_initialized = False
        self._symbol: Any = None

    @property
    def symbol(self) -> Any:
        """The Symbol that it runs, if there is just one."""
        return self._symbol

    def _require(self, params: bool = True, optimizer: bool = False) -> None:
        needs = {"bind": self.binded, "init_params or set_params": self.params_initialized or not params}
        needs["init_optimizer"] = self.optimizer_initialized or not optimizer
        for step, done in needs.items():
            if not done:
                raise ModuleStateError(f"this module is not ready: call {step} first")

    def _skips(self, step: str, done: bool, force: bool, option: str) -> bool:
        if done and not force:
            self.logger.warning("%s was already called, so this call does nothing; pass %s=True", step, option)
        return done and not force

    # ---- Loops

    def forward_backward(self, data_batch: Any) -> None:
        """A training pass forward, and then backward."""
        self.forward(data_batch, is_train=True)
        self.backward()

    def _forward_all(self, eval_data: Any, num_batch: int | None, reset: bool, sparse_row_id_fn: Any) -> Iterator[Any]:
        self._require()
        if reset:
            eval_data.reset()
        for batch in islice(eval_data, num_batch):
            self.prepare(batch, sparse_row_id_fn=sparse_row_id_fn)
            self.forward(batch, is_train=False)
            yield batch

    def _measure(self, eval_metric: Any, batch: Any) -> None:
        if isinstance(batch, list):
            self.update_metric(eval_metric, [part.label for part in batch], pre_sliced=True)
        else:
            self.update_metric(eval_metric, batch.label)

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: Any = None,
    ) -> list[tuple[str, Any]]:
        """The metric's names and values over an iterator, or over its first `num_batch` batches."""
        eval_metric = metric.create(eval_metric)
        eval_metric.reset()
        nbatch = -1
        for nbatch, eval_batch in enumerate(self._forward_all(eval_data, num_batch, reset, sparse_row_id_fn)):
            self._measure(eval_metric, eval_batch)
            _call_all(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
        _call_all(score_end_callback, BatchEndParam(epoch, nbatch + 1, eval_metric, locals()))
        return eval_metric.get_name_value()

    def iter_predict(
        self, eval_data: Any, num_batch: int | None = None, reset: bool = True, sparse_row_id_fn: Any = None
    ) -> Iterator[tuple[list[Any], int, Any]]:
        """For each batch: its outputs without the padding, its number, and the batch."""
        for number, batch in enumerate(self._forward_all(eval_data, num_batch, reset, sparse_row_id_fn)):
            yield [y[: len(y) - (batch.pad or 0)].copy() for y in self.get_outputs()], number, batch

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: Any = None,
    ) -> Any:
        """The outputs for an iterator or for one array, each joined over the batches. A lone output is not in a list.

        Without `merge_batches`, a list of each batch's outputs.
        """
        if isinstance(eval_data, (Array, np.ndarray)):
            self.forward(DataBatch([eval_data]), is_train=False)
            return self.get_outputs()[0].copy()
        batches = [outputs for outputs, _, _ in self.iter_predict(eval_data, num_batch, reset, sparse_row_id_fn)]
        if not (merge_batches and batches):
            return batches
        merged = [nd.concatenate(parts) for parts in zip(*batches, strict=True)]
        return merged[0] if len(merged) == 1 and not always_output_list else merged

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Any = None,
        aux_params: Any = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: Any = None,
    ) -> None:
        """Bind, initialize, and train from `begin_epoch` up to `num_epoch`, scoring `eval_data` after each epoch.

        Each callback may be a list. Those for epochs take the epoch, the symbol, the arguments and the auxiliary
        states; the others take a BatchEndParam. The remaining parameters are those of `bind`, `init_params` and
        `init_optimizer`.
        """
        if num_epoch is None:
            raise ValueError("fit needs num_epoch")
        _require_dense(sparse_row_id_fn)
        if force_rebind or not self.binded:
            self.bind(train_data.provide_data, train_data.provide_label, for_training=True, force_rebind=force_rebind)
        if monitor is not None:
            self.install_monitor(monitor)
        if force_init or arg_params or aux_params or not self.params_initialized:
            given = {"arg_params": arg_params, "aux_params": aux_params, "allow_missing": allow_missing}
            self.init_params(initializer=initializer, force_init=force_init, **given)
        self.init_optimizer(kvstore=kvstore, optimizer=optimizer, optimizer_params=optimizer_params)
        eval_metric = metric.create(eval_metric)

        for epoch in range(begin_epoch, num_epoch):
            start = time.time()
            eval_metric.reset()
            for nbatch, data_batch in enumerate(train_data):
                if monitor is not None:
                    monitor.tic()
                self.forward_backward(data_batch)
                self.update()
                self._measure(eval_metric, data_batch)
                if monitor is not None:
                    monitor.toc_print()
                if batch_end_callback is not None:
                    _call_all(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            for name, value in eval_metric.get_global_name_value():
                self.logger.info("Epoch[%d] Train-%s=%f", epoch, name, value)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.time() - start)

            arg_params, aux_params = self.get_params()
            self.set_params(arg_params, aux_params)  # which gives every context the same auxiliary states
            _call_all(epoch_end_callback, epoch, self.symbol, arg_params, aux_params)
            if eval_data is not None:
                callbacks = {"batch_end_callback": eval_batch_end_callback, "score_end_callback": eval_end_callback}
                for name, value in self.score(eval_data, validation_metric or eval_metric, epoch=epoch, **callbacks):
                    self.logger.info("Epoch[%d] Validation-%s=%f", epoch, name, value)
            train_data.reset()

    # ---- Parameters

    def set_params(
        self,
        arg_params: Any,
        aux_params: Any,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copy in these values by name. With `allow_missing`, other parameters stay as they are."""
        self.init_params(None, arg_params, aux_params, allow_missing, force_init, allow_extra)

    def save_params(self, fname: PathLike) -> None:
        """Write the parameters to a file."""
        model.write_params(fname, *self.get_params())

    def load_params(self, fname: PathLike) -> None:
        """Read what `save_params` wrote."""
        self.set_params(*model.read_params(fname))

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs that keep their values from batch to batch. By default there are none."""
        self._require()
        return []

    def set_states(self, states: Any = None, value: float | None = None) -> None:
        """Set those inputs, to these arrays or to one number."""
        if states:
            raise ValueError(f"{type(self).__name__} has no states")

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Get ready for a batch that is about to come."""
        _require_dense(sparse_row_id_fn)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


_STEPS = "bind init_params get_params init_optimizer forward backward update get_outputs get_input_grads update_metric"
for _name in (*_STEPS.split(), "install_monitor"):
    setattr(BaseModule, _name, _undefined(_name))
for _name in ("data_names", "output_names", "data_shapes", "label_shapes", "output_shapes"):
    setattr(BaseModule, _name, property(_undefined(_name)))
