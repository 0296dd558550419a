"""Watching the values inside a bound graph."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable
from typing import Any

__all__ = ["Monitor"]


def _root_mean_square(array: Any) -> Any:
    return array.as_nd_ndarray().norm() / array.size**0.5


class Monitor:
    """Every `interval` batches, collects `stat_func(array)` for each output and argument whose name matches `pattern`.

    The default statistic is the root mean square. `sort` orders the results by name, and `monitor_all` also reports
    each variable as the forward pass saw it. A monitored graph keeps all its intermediate values, and so is slower.
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[Any], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        self.interval, self.sort, self.monitor_all = interval, sort, monitor_all
        self.stat_func, self.re_prog = stat_func or _root_mean_square, re.compile(pattern)
        self.activated, self.step = False, 0
        self.queue: list[tuple[int, str, Any]] = []
        self.exes: list[Any] = []

    def stat_helper(self, name: str, array: Any) -> None:
        """The callback that executors get."""
        if self.activated and self.re_prog.match(name):
            self.queue.append((self.step, name, self.stat_func(array)))

    def install(self, exe: Any) -> None:
        """Watch this Executor too."""
        exe.set_monitor_callback(self.stat_helper, self.monitor_all)
        self.exes.append(exe)

    def tic(self) -> None:
        """Call before each batch's forward pass."""
        if self.step % self.interval == 0:
            self.queue, self.activated = [], True
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """Call after each batch. Returns the step, the name and the statistic as text, for all that was collected."""
        for exe in self.exes:
            for name, array in (exe.arg_dict | exe.aux_dict).items():
                self.stat_helper(name, array)
        collected, self.queue, self.activated = self.queue, [], False
        if self.sort:
            collected.sort(key=lambda item: item[1])
        return [(step, name, _text(statistic)) for step, name, statistic in collected]

    def toc_print(self) -> None:
        """`toc`, to the log."""
        for step, name, text in self.toc():
            logging.info("Batch: %7d %-30s %s", step, name, text)


def _text(statistic: Any) -> str:
    arrays = statistic if isinstance(statistic, list) else [statistic]
    return "".join(f"{x.asnumpy()[0] if x.shape == (1,) else x.asnumpy()}\t" for x in arrays)
