"""Text for language models."""

from __future__ import annotations

import os
import zipfile
from collections import Counter
from typing import Any

import numpy as np

from engine._formats.files import FormatError, PathLike, read_bytes
from engine._runtime.errors import refuser
from engine.base import data_dir
from engine.gluon._download import download, repository_url
from engine.gluon.data.dataset import Dataset
from engine.io.arrays import to_array

__all__ = ["WikiText2"]

_END, _UNKNOWN = "<eos>", "<unk>"
_FILES = {"train": "wiki.train.tokens", "validation": "wiki.valid.tokens", "test": "wiki.test.tokens"}
_ARCHIVE, _ARCHIVE_SHA1 = "wikitext-2-v1.zip", "3c914d17d80b1459be871a5039ac23e752a53cbe"


class Vocabulary:
    """Numbers words: 0 is any unknown one, 1 the end of a line, and the rest follow from the most frequent down."""

    unknown_token = _UNKNOWN

    def __init__(self, counter: Counter[str]) -> None:
        self.reserved_tokens = [_END]
        words = sorted(counter.keys() - {_UNKNOWN, _END}, key=lambda word: (-counter[word], word))
        self.idx_to_token = [_UNKNOWN, _END, *words]
        self.token_to_idx = {word: index for index, word in enumerate(self.idx_to_token)}

    def __len__(self) -> int:
        return len(self.idx_to_token)

    def to_indices(self, tokens: Any) -> Any:
        """The number of a word, or those of a list of words."""
        return list(map(self.to_indices, tokens)) if isinstance(tokens, list) else self.token_to_idx.get(tokens, 0)

    def to_tokens(self, indices: Any) -> Any:
        """The word of a number, or those of a list of numbers."""
        return list(map(self.to_tokens, indices)) if isinstance(indices, list) else self.idx_to_token[indices]


class WikiText2(Dataset):
    """Wikipedia articles (Merity et al., 2016; CC BY-SA). A sample is `seq_len` numbered words, and the next of each.

    Parameters
    ----------
    root : the folder with the segment's file or the archive, which is downloaded if both are missing
    segment : "train", "validation" or "test"
    vocab : the `vocabulary` of another segment; by default one is made from this segment's `frequencies`
    """

    def __init__(
        self, root: PathLike | None = None, segment: str = "train", vocab: Any = None, seq_len: int = 35
    ) -> None:
        if segment not in _FILES or seq_len < 1:
            raise ValueError(
                f"segment must be one of {list(_FILES)} and seq_len positive, not {segment!r} and {seq_len}"
            )
        root = root or os.path.join(data_dir(), "datasets", "wikitext-2")
        lines = [line.split() for line in _text(os.path.expanduser(root), _FILES[segment]).splitlines()]
        self.frequencies = Counter(word for line in lines for word in line)
        self.vocabulary = Vocabulary(self.frequencies) if vocab is None else vocab
        words = np.array(self.vocabulary.to_indices([w for line in lines if line for w in (*line, _END)]), np.int32)
        end = max(len(words) - 1, 0) // seq_len * seq_len
        self._data, self._label = (to_array(words[first : first + end].reshape(-1, seq_len)) for first in (0, 1))

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx], self._label[idx]

    def __len__(self) -> int:
        return len(self._label)


def _text(root: str, name: str) -> str:
    path, archive = os.path.join(root, name), os.path.join(root, _ARCHIVE)
    try:
        if os.path.exists(path):
            return read_bytes(path).decode("utf-8-sig")
        if not os.path.exists(archive):
            download(repository_url(f"dataset/wikitext-2/{_ARCHIVE}"), archive, sha1_hash=_ARCHIVE_SHA1)
        path = archive
        with zipfile.ZipFile(archive) as members:
            return members.read({os.path.basename(each): each for each in members.namelist()}[name]).decode("utf-8-sig")
    except (UnicodeDecodeError, zipfile.BadZipFile, KeyError) as error:
        raise FormatError(f"{path} does not give {name} as UTF-8 text: {error!r}") from None


__getattr__ = refuser(__name__)
