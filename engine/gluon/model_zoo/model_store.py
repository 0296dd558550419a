"""Finding the files of pretrained models. Nothing is downloaded."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from engine._formats.files import MissingFileError, PathLike
from engine._runtime.errors import refuser
from engine.base import data_dir

__all__ = ["get_model_file"]


def get_model_file(name: str, root: PathLike | None = None) -> str:
    """The newest `name.params` or, as MXNet caches it, `name-HASH.params` in `root`; by default `~/.mxnet/models`."""
    folder = Path(root or Path(data_dir(), "models")).expanduser()
    pattern = re.compile(rf"{re.escape(name)}(-[0-9a-f]{{8}})?\.params")
    found = [path for path in folder.glob("*.params") if pattern.fullmatch(path.name)]
    if not found:
        raise MissingFileError(
            f"there are no pretrained weights for {name} in '{folder}', and engine does not download them; put MXNet's "
            f"{name}-HASH.params there, or name another folder with root="
        )
    return str(max(found, key=os.path.getmtime))


def with_weights(net: Any, name: str, pretrained: bool, ctx: Any, root: PathLike | None) -> Any:
    if pretrained:
        net.load_parameters(get_model_file(name, root), ctx)
    return net


__getattr__ = refuser(__name__)
