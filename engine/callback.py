"""What `Module.fit` can call after each batch, with a BatchEndParam, or after each epoch."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from engine._formats.files import PathLike
from engine._runtime.errors import refuser
from engine.model import BatchEndParam, save_checkpoint

__all__ = [
    "LogValidationMetricsCallback", "ProgressBar", "Speedometer", "do_checkpoint", "log_train_metric",
    "module_checkpoint",
]  # fmt: skip


def every_period(period: int, save: Callable[..., None]) -> Callable[..., None]:
    def callback(epoch: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (epoch + 1) % max(int(period), 1) == 0:
            save(epoch + 1, sym, arg, aux)

    return callback


def do_checkpoint(prefix: PathLike, period: int = 1) -> Callable[..., None]:
    """An epoch callback that saves a checkpoint, numbered by the epochs done, every `period` epochs."""
    return every_period(period, partial(save_checkpoint, prefix))


def module_checkpoint(
    mod: Any, prefix: PathLike, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """Like `do_checkpoint`, through the module, which can also save its optimizer's states."""
    return every_period(period, lambda done, *_: mod.save_checkpoint(prefix, done, save_optimizer_states))


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[BatchEndParam], None]:
    """A batch callback that logs the metric every `period` batches. With `auto_reset` it covers only those."""

    def callback(param: BatchEndParam) -> None:
        if param.nbatch % period == 0 and param.eval_metric is not None:
            for name, value in param.eval_metric.get_name_value():
                logging.info("Iter[%d] Batch[%d] Train-%s=%f", param.epoch, param.nbatch, name, value)
            if auto_reset:
                param.eval_metric.reset_local()

    return callback


class Speedometer:
    """A batch callback that logs the speed and the metric every `frequent` batches.

    With `auto_reset` the metric covers only the batches since the last report.
    """

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        self.init, self.tic, self.last_count = False, 0.0, 0

    def __call__(self, param: BatchEndParam) -> None:
        count, metric = param.nbatch, param.eval_metric
        started, self.init, self.last_count = self.init and count >= self.last_count, True, count
        if started and count % self.frequent:
            return
        if started:
            values = [] if metric is None else metric.get_name_value()  # first, since it waits for the batches
            speed = f"Speed: {self.frequent * self.batch_size / max(time.time() - self.tic, 1e-9):.2f} samples/sec"
            if metric is None:
                logging.info("Iter[%d] Batch [%d]\t%s", param.epoch, count, speed)
            else:
                first = count - self.frequent if self.auto_reset else 0
                shown = "".join(f"\t{name}={value:f}" for name, value in values)
                logging.info("Epoch[%d] Batch [%d-%d]\t%s%s", param.epoch, first, count, speed, shown)
                if self.auto_reset:
                    metric.reset_local()
        self.tic = time.time()


class ProgressBar:
    """A batch callback that logs a bar of `length` characters, which is full after `total` batches."""

    def __init__(self, total: int, length: int = 80) -> None:
        self.total, self.bar_len = total, length

    def __call__(self, param: BatchEndParam) -> None:
        share = param.nbatch / self.total
        logging.info(
            "[%s] %d%%\r", ("=" * round(self.bar_len * share)).ljust(self.bar_len, "-"), math.ceil(100 * share)
        )


class LogValidationMetricsCallback:
    """An `eval_end_callback` that logs the metric."""

    def __call__(self, param: BatchEndParam) -> None:
        for name, value in param.eval_metric.get_name_value() if param.eval_metric else ():
            logging.info("Epoch[%d] Validation-%s=%f", param.epoch, name, value)


__getattr__ = refuser(__name__)
