"""What forms are written with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from engine._gpu.source import Kernel, c_type
from engine._gpu.steps import LibraryCall
from engine._ops.tracing import Value, emit

_Form = TypeVar("_Form", bound=Callable[..., Any])

FORMS: dict[Any, Callable[..., Any]] = {}


def form(*replaced: Any) -> Callable[[_Form], _Form]:
    """The form of these primitives, or of the kernels at these addresses, which takes reads, writes and params."""

    def register(function: _Form) -> _Form:
        FORMS.update(dict.fromkeys(replaced, function))
        return function

    return register


def launch(
    name: str,
    body: str,
    count: int,
    reads: Mapping[str, Value],
    writes: Mapping[str, Value],
    messages: Sequence[str] = (),
    **numbers: int,
) -> None:
    """Run C statements for each `i` below `count`, in any order or at once.

    Each Value is a pointer to its first element, and `T` is the type of the first that is written. See `Kernel`.
    """
    places = {key: f"const {c_type(x.dtype)}*" for key, x in reads.items()}
    places |= {key: f"{c_type(x.dtype)}*" for key, x in writes.items()}
    reach = max(x.buffer.nbytes for x in (*reads.values(), *writes.values()))
    body = f"typedef {c_type(next(iter(writes.values())).dtype)} T;\n{body}"
    kernel = Kernel(name, body, places, numbers, count, reach, messages)
    emit(kernel, list(reads.values()), list(writes.values()), (), count, 0)


def call(function: Callable[..., None], reads: Sequence[Value], writes: Sequence[Value], *libraries: str) -> None:
    """Run `function(cupy, *reads, *writes)` on CuPy's arrays. None may be empty. See `cuda.prepare_handles`."""
    emit(LibraryCall(function, [*reads, *writes], libraries), reads, writes, (), 1, 0)
