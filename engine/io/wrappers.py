"""Iterators over other iterators."""

import contextvars
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from engine._runtime.errors import MXNetError
from engine.io.base import DataBatch, DataDesc, WholeBatchIter


class ResizeIter(WholeBatchIter):
    """Gives `size` batches an epoch, restarting `data_iter` when it runs out, and at `reset()` if `reset_internal`."""

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        self.data_iter, self.size, self.reset_internal = data_iter, size, reset_internal
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        if hasattr(data_iter, "default_bucket_key"):
            self.default_bucket_key = data_iter.default_bucket_key
        self.cur = 0

    def reset(self) -> None:
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def iter_next(self) -> bool:
        if self.cur >= self.size:
            return False
        try:
            self.current_batch = self.data_iter.next()
        except StopIteration:
            self.data_iter.reset()
            self.current_batch = self.data_iter.next()
        self.cur += 1
        return True


class _Fetch:
    """One call of an iterator's `next`, made in the background.

    It is a thread and not an engine task because it runs the user's code, which may block for good on a queue or a
    socket; `waitall` and exit must not wait for that.
    """

    def __init__(self, iterator: Any) -> None:
        self._outcome: DataBatch | BaseException | None = None
        self._process = os.getpid()
        self._thread = threading.Thread(target=contextvars.copy_context().run, args=(self._run, iterator), daemon=True)
        self._thread.start()

    def _run(self, iterator: Any) -> None:
        try:
            self._outcome = iterator.next()
        except BaseException as error:
            self._outcome = error

    def wait(self) -> DataBatch | BaseException:
        if self._process == os.getpid():
            self._thread.join()
        if self._outcome is None:
            return MXNetError("no batch came: next() returned None, or the process forked in it; call reset()")
        return self._outcome


class PrefetchingIter(WholeBatchIter):
    """Keeps one batch of each of `iters` ready, and joins their arrays into one batch.

    `rename_data` and `rename_label` hold, for each iterator, a mapping from its names to new ones.
    """

    def __init__(
        self,
        iters: Any,
        rename_data: Sequence[Mapping[str, str]] | None = None,
        rename_label: Sequence[Mapping[str, str]] | None = None,
    ) -> None:
        self.iters = iters if isinstance(iters, list) else [iters]
        if not self.iters:
            raise ValueError("PrefetchingIter needs at least one iterator")
        self.n_iter = len(self.iters)
        self.rename_data, self.rename_label = rename_data, rename_label
        first = self.provide_data[0]
        super().__init__(first[1][max(DataDesc.get_batch_axis(getattr(first, "layout", None)), 0)])
        self._fetch()

    def _fetch(self) -> None:
        self._fetches = [_Fetch(iterator) for iterator in self.iters]

    def _describe(self, attribute: str, renamings: Sequence[Mapping[str, str]] | None) -> list[Any]:
        groups = [getattr(iterator, attribute) or [] for iterator in self.iters]
        if renamings is None:
            return [each for group in groups for each in group]
        return [
            DataDesc(names[each[0]], each[1], **getattr(each, "__dict__", {}))
            for names, group in zip(renamings, groups, strict=True)
            for each in group
        ]

    @property
    def provide_data(self) -> list[Any]:
        return self._describe("provide_data", self.rename_data)

    @property
    def provide_label(self) -> list[Any]:
        return self._describe("provide_label", self.rename_label)

    def reset(self) -> None:
        for fetch, iterator in zip(self._fetches, self.iters, strict=True):
            fetch.wait()
            iterator.reset()
        self._fetch()

    def iter_next(self) -> bool:
        outcomes: list[Any] = [fetch.wait() for fetch in self._fetches]
        ended = [isinstance(outcome, StopIteration) for outcome in outcomes]
        if all(ended):
            return False
        for outcome in outcomes:
            if isinstance(outcome, BaseException) and not isinstance(outcome, StopIteration):
                raise outcome
        if any(ended):
            raise MXNetError(f"iterator {ended.index(True)} ended while iterator {ended.index(False)} has more batches")
        pads = [batch.pad for batch in outcomes]
        if len(set(pads)) > 1:
            raise MXNetError(f"the iterators' batches are padded differently: {pads}")
        data = [array for batch in outcomes for array in batch.data]
        label = [array for batch in outcomes for array in batch.label or []]
        self.current_batch = DataBatch(
            data, label, pads[0], outcomes[0].index, None, self.provide_data, self.provide_label
        )
        self._fetch()
        return True
