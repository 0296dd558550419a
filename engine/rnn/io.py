"""Sentences as batches for a BucketingModule."""

from __future__ import annotations

import logging
import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np

from engine import ndarray as nd
from engine.io import DataBatch, DataDesc, DataIter


def encode_sentences(
    sentences: Iterable[Iterable[Any]],
    vocab: dict[Any, int] | None = None,
    invalid_label: int = -1,
    invalid_key: Any = "\n",
    start_label: int = 0,
    unknown_token: Any = None,
) -> tuple[list[list[int]], dict[Any, int]]:
    """The sentences with a number for each word, and the vocabulary.

    Without `vocab`, new words are numbered from `start_label`. With it, a word that it lacks counts as `unknown_token`.
    """
    words = {invalid_key: invalid_label} if vocab is None else vocab
    taken = set(words.values())
    free = (label for label in count(start_label) if label not in taken)

    def number(word: Any) -> int:
        """For a word that has none yet."""
        if vocab is not None:
            if unknown_token is None:
                raise ValueError(f"{word!r} is not in the vocabulary; pass unknown_token")
            word = unknown_token
        if word not in words:
            words[word] = next(free)
        return words[word]

    return [[words[word] if word in words else number(word) for word in sentence] for sentence in sentences], words


class BucketSentenceIter(DataIter):
    """Shuffled batches for a language model, in which each word's label is the next word.

    A sentence is padded with `invalid_label` to the shortest of the `buckets` that holds it. By default those are the
    lengths that fill a batch. Longer sentences are left out, as are those that do not fill a bucket's last batch.
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[int]],
        batch_size: int,
        buckets: Sequence[int] | None = None,
        invalid_label: int = -1,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        layout: str = "NT",
    ) -> None:
        if layout not in ("NT", "TN"):
            raise ValueError(f"layout must be NT or TN, not {layout!r}")
        super().__init__(batch_size)
        lengths = sorted(buckets or [n for n, seen in Counter(map(len, sentences)).items() if seen >= batch_size])
        rows: dict[int, list[list[int]]] = {}
        for sentence in sentences:
            if (at := bisect_left(lengths, len(sentence))) < len(lengths):
                rows.setdefault(lengths[at], []).append([*sentence, *[invalid_label] * (lengths[at] - len(sentence))])
        if not rows:
            raise ValueError(f"none of the {len(sentences)} sentences fits the buckets {lengths}")
        if too_long := len(sentences) - sum(map(len, rows.values())):
            logging.warning("%d sentences are left out, being longer than %d", too_long, lengths[-1])
        self.buckets, self.default_bucket_key = sorted(rows), max(rows)
        self.data = [np.array(rows[length], dtype) for length in self.buckets]
        self.data_name, self.label_name, self.dtype = data_name, label_name, dtype
        self.invalid_label, self.layout = invalid_label, layout
        self.provide_data, self.provide_label = self._described(self.default_bucket_key)
        self.idx = [
            (bucket, start)
            for bucket, table in enumerate(self.data)
            for start in range(0, len(table) - batch_size + 1, batch_size)
        ]
        self.reset()

    def _described(self, length: int) -> list[list[DataDesc]]:
        shape = (self.batch_size, length) if self.layout == "NT" else (length, self.batch_size)
        return [[DataDesc(name, shape, layout=self.layout)] for name in (self.data_name, self.label_name)]

    def reset(self) -> None:
        self.curr_idx = 0
        random.shuffle(self.idx)
        for table in self.data:
            np.random.shuffle(table)

    def next(self) -> DataBatch:
        if self.curr_idx == len(self.idx):
            raise StopIteration
        bucket, start = self.idx[self.curr_idx]
        self.curr_idx += 1
        words = self.data[bucket][start : start + self.batch_size]
        following = np.pad(words[:, 1:], ((0, 0), (0, 1)), constant_values=self.invalid_label)
        data, label = ([nd.array(x if self.layout == "NT" else x.T, dtype=self.dtype)] for x in (words, following))
        return DataBatch(data, label, 0, None, self.buckets[bucket], *self._described(self.buckets[bucket]))
