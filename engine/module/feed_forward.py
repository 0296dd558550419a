"""FeedForward, the training interface from before Module."""

from __future__ import annotations

import logging
from itertools import islice
from typing import Any, Self

import numpy as np

from engine import model
from engine._formats.files import PathLike
from engine.io import DataIter, NDArrayIter, ResizeIter
from engine.module.base_module import DEFAULT_INITIALIZER
from engine.module.module import Module


class FeedForward:
    """A symbol with its parameters and its training settings. Data is an iterator, or arrays.

    Parameters
    ----------
    epoch_size : the batches in an epoch; by default, all that the data has
    numpy_batch_size : the batch size for data that comes as arrays
    allow_extra_params : let `arg_params` and `aux_params` have names that the symbol lacks
    kwargs : the optimizer's arguments. The others are those of `Module.fit`
    """

    def __init__(
        self,
        symbol: Any,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        numpy_batch_size: int = 128,
        arg_params: Any = None,
        aux_params: Any = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        self.symbol, self.ctx, self.arg_params, self.aux_params = symbol, ctx, arg_params, aux_params
        self.num_epoch, self.epoch_size, self.begin_epoch = num_epoch, epoch_size, begin_epoch
        self.optimizer, self.initializer, self.kwargs = optimizer, initializer, kwargs
        self.numpy_batch_size, self.allow_extra_params = numpy_batch_size, allow_extra_params

    def _batches(self, data: Any, labels: Any = None, training: bool = False) -> Any:
        if isinstance(data, DataIter) or hasattr(data, "provide_data"):
            return data
        if training and labels is None:
            raise ValueError("training on an array needs its labels, y")
        size = min(len(data), self.numpy_batch_size)
        return NDArrayIter(data, labels, size, training, "roll_over" if training else "pad")

    def _module(self, data: Any, training: bool, **options: Any) -> Module:
        labels = [each for each in data.provide_label or () if each[0] in self.symbol.list_arguments()]
        label_names = [each[0] for each in labels] or [n for n in self.symbol.list_arguments() if n.endswith("label")]
        if self.ctx is not None:
            options["context"] = self.ctx
        module = Module(self.symbol, [each[0] for each in data.provide_data], label_names, **options)
        module.bind(data.provide_data, labels or None, training)
        if not training and self.arg_params is None:
            raise ValueError("the model has no parameters yet; call fit, or load it")
        module.init_params(self.initializer, self.arg_params, self.aux_params, training, True, self.allow_extra_params)
        return module

    def fit(
        self,
        X: Any,
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Any = None,
        monitor: Any = None,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
    ) -> None:
        """Train, and keep the result in `arg_params` and `aux_params`. `eval_data` may be a pair of arrays."""
        data = self._batches(X, y, training=True)
        if self.epoch_size is not None:
            data = ResizeIter(data, self.epoch_size, reset_internal=False)
        module = self._module(data, True, logger=logger or logging, work_load_list=work_load_list)
        module.fit(
            data,
            self._batches(*eval_data) if isinstance(eval_data, (tuple, list)) else eval_data,
            eval_metric,
            epoch_end_callback,
            batch_end_callback,
            kvstore,
            self.optimizer,
            self.kwargs,
            eval_end_callback,
            eval_batch_end_callback,
            begin_epoch=self.begin_epoch,
            num_epoch=self.num_epoch,
            monitor=monitor,
        )
        self.arg_params, self.aux_params = module.get_params()

    def predict(self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True) -> Any:
        """The outputs as NumPy arrays and, with `return_data`, the data and the labels. A lone one is not in a list."""
        data, rows = self._batches(X), []
        for outputs, _, batch in islice(self._module(data, False).iter_predict(data, reset=reset), num_batch):
            given = [[x[: len(x) - (batch.pad or 0)] for x in group or ()] for group in (batch.data, batch.label)]
            rows.append([[x.asnumpy() for x in group] for group in (outputs, *(given if return_data else ()))])
        groups = [[np.concatenate(parts) for parts in zip(*group, strict=True)] for group in zip(*rows, strict=True)]
        results = tuple([group[0] if len(group) == 1 else group for group in groups])
        return results if return_data else results[0]

    def score(
        self,
        X: Any,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        reset: bool = True,
    ) -> Any:
        """The metric's value over an iterator, or a list of them for several metrics."""
        pairs = self._module(X, False).score(X, eval_metric, num_batch, batch_end_callback, reset=reset)
        return pairs[0][1] if len(pairs) == 1 else [value for _, value in pairs]

    def save(self, prefix: PathLike, epoch: int | None = None, remove_amp_cast: bool = True) -> None:
        """Write a checkpoint, by default for `num_epoch`."""
        epoch = self.num_epoch if epoch is None else epoch
        if epoch is None:
            raise ValueError("save needs an epoch, since the model has no num_epoch")
        model.save_checkpoint(prefix, epoch, self.symbol, self.arg_params, self.aux_params or {}, remove_amp_cast)

    @classmethod
    def load(cls, prefix: PathLike, epoch: int, ctx: Any = None, **kwargs: Any) -> Self:
        """The model in a checkpoint, set to go on from that epoch."""
        symbol, arguments, states = model.load_checkpoint(prefix, epoch)
        return cls(symbol, ctx, arg_params=arguments, aux_params=states, begin_epoch=epoch, **kwargs)

    @classmethod
    def create(
        cls, symbol: Any, X: Any, y: Any = None, ctx: Any = None, num_epoch: int | None = None,
        epoch_size: int | None = None, optimizer: Any = "sgd", initializer: Any = DEFAULT_INITIALIZER,
        eval_data: Any = None, eval_metric: Any = "acc", epoch_end_callback: Any = None, batch_end_callback: Any = None,
        kvstore: Any = "local", logger: Any = None, work_load_list: Any = None, eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None, **kwargs: Any,
    ) -> Self:  # fmt: skip
        """A trained model. The arguments are those of the constructor and of `fit`."""
        made = cls(symbol, ctx, num_epoch, epoch_size, optimizer, initializer, **kwargs)
        made.fit(
            X, y, eval_data, eval_metric, epoch_end_callback, batch_end_callback, kvstore, logger, work_load_list,
            eval_end_callback=eval_end_callback, eval_batch_end_callback=eval_batch_end_callback,
        )  # fmt: skip
        return made
