"""Writes engine/_stubs, where editors and type checkers read the signatures of functions that are made at run time."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy

from engine._ops.declare import SPELLINGS, Op
from engine._ops.spelling import COMMON_PARAMETERS, spelled
from engine.numpy import fallback

FOLDER = Path(__file__).parent.parent / "_stubs"

_CLASSES = {"NDArray": "engine.ndarray.ndarray", "ndarray": "engine.numpy.multiarray", "Symbol": "engine.symbol.symbol"}
# Each module under engine: the namespace and prefix of its Ops, and the class that they return.
_MODULES = {
    "ndarray": ("nd", "", "NDArray"),
    "ndarray.contrib": ("nd", "contrib.", "NDArray"),
    "ndarray.image": ("nd", "image.", "NDArray"),
    "ndarray.linalg": ("nd", "linalg.", "NDArray"),
    "numpy": ("np", "", "ndarray"),
    "numpy.linalg": ("np", "linalg.", "ndarray"),
    "numpy_extension": ("npx", "", "ndarray"),
    "numpy_extension.image": ("npx", "image.", "ndarray"),
    "symbol": ("nd", "", "Symbol"),
    "symbol.contrib": ("nd", "contrib.", "Symbol"),
    "symbol.linalg": ("nd", "linalg.", "Symbol"),
}
_PLAIN_TYPE = re.compile(r"((int|float|bool|str|None)( \| |$))+")


def _header(returned: str) -> str:
    imports = f"from typing import Any\n\nfrom {_CLASSES[returned]} import {returned}"
    return f"# Written by `make stubs` from the operators' declarations. Do not edit.\n\n{imports}\n"


def _parameters(function: Any, op: Op | None, for_graph: bool) -> Iterator[str]:
    annotations = op.function.__annotations__ if op else {}
    starred = False
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            starred = True
            yield f"{'*' if parameter.kind is parameter.VAR_POSITIONAL else '**'}{name}: Any"
        elif not (for_graph and name == "out"):
            if parameter.kind is parameter.KEYWORD_ONLY and not starred:
                starred = True
                yield "*"
            plain = _PLAIN_TYPE.fullmatch(str(annotations.get(name)))
            annotation = annotations[name] if plain and name in annotations else "Any"
            if parameter.default is parameter.empty:  # a graph makes variables for the inputs that are left out
                yield f"{name}: {annotation}{' = ...' * for_graph}"
            else:
                literal = isinstance(parameter.default, (int, float, str, tuple, type(None)))
                yield f"{name}: {annotation} = {repr(parameter.default) if literal else '...'}"


def _result(op: Op | None, returned: str) -> str:
    declared = str(op.function.__annotations__.get("return", "Value")) if op else "Value"
    return returned if declared == "Value" or returned == "Symbol" else "None" if declared == "None" else "Any"


def _definition(name: str, function: Any, op: Op | None, returned: str, indent: str = "") -> str:
    parameters = list(_parameters(function, op, returned == "Symbol"))
    if indent:
        parameters[0] = "self"
    text = inspect.cleandoc((function.__doc__ or "").removesuffix(COMMON_PARAMETERS)).replace("\\", "\\\\")
    lines = f'def {name}({", ".join(parameters)}) -> {_result(op, returned)}:\n"""{text}"""'.splitlines()
    return "\n".join([indent + lines[0], *[f"{indent}    {line}".rstrip() for line in lines[1:]]])


def _written_out(module: ModuleType) -> set[str]:
    """The names that a reader of the module's source sees it define."""
    names = set()
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Assign):
            names.update(target.id for target in node.targets if isinstance(target, ast.Name))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                names.update(
                    import_module(str(node.module)).__all__ if alias.name == "*" else [alias.asname or alias.name]
                )
    return names


def _module_stub(path: str) -> str:
    (space, prefix, returned), module = _MODULES[path], import_module(f"engine.{path}")
    parts, first_names = [_header(returned)], {}  # type: ignore[var-annotated]
    for name in sorted(set(module.__all__) - _written_out(module)):
        function = getattr(module, name)
        # NumPy's functions differ from one version to the next: its own are imported, and our fallbacks left out.
        if inspect.isfunction(function) and function is getattr(numpy, name, None):
            parts.append(f"from numpy import {name} as {name}")
        elif inspect.isfunction(function) and inspect.getfile(function) != fallback.__file__:
            op = SPELLINGS[space].get(prefix + name)
            original = first_names.setdefault(_definition("", function, op, returned), name)
            parts.append(_definition(name, function, op, returned) if original == name else f"{name} = {original}")
    return "\n".join(parts) + "\n"


def _methods_stub() -> str:
    parts = [_header("NDArray"), "class Methods:"]
    for name, op in sorted(SPELLINGS["nd"].items()):
        if op.method and name == op.names["nd"][0] and name not in _own_methods():
            parts.append(_definition(name, spelled("nd", name), op, "NDArray", "    "))
    return "\n".join(parts) + "\n"


def _own_methods() -> set[str]:
    return set(re.findall(r"def (\w+)", inspect.getsource(import_module(_CLASSES["NDArray"]))))


def stubs() -> dict[str, str]:
    """The text of each file, by its name."""
    texts = {f"{path.replace('.', '_')}.pyi": _module_stub(path) for path in _MODULES}
    return {"__init__.pyi": "", "ndarray_methods.pyi": _methods_stub(), **texts}


if __name__ == "__main__":
    for file_name, content in stubs().items():
        (FOLDER / file_name).write_text(content, encoding="utf-8")
