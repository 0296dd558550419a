"""Reading graphs."""

from __future__ import annotations

from os import PathLike

from engine._formats.files import local_path, read_bytes
from engine._graph import jsonfile
from engine._ops.errors import OperatorValueError
from engine.symbol.symbol import Symbol


def load_json(json_str: str | bytes) -> Symbol:
    """The symbol that `tojson` describes, from any version of MXNet up to 2.0. Nothing in the text is evaluated."""
    return Symbol(jsonfile.loads(json_str).outputs)


def load(fname: str | PathLike[str]) -> Symbol:
    """The symbol in a symbol.json file."""
    try:
        return load_json(read_bytes(fname))
    except OperatorValueError as error:
        raise OperatorValueError(f"{local_path(fname)}: {error}") from None


fromjson = load_json
