"""Arrays in main memory that stand between the host's code and a device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._core.handles import Array, Spec
from engine._gpu import cuda
from engine._ops.autodiff.tape import STORE
from engine._ops.errors import OperatorValueError
from engine._runtime import host
from engine._runtime.context import Context, kind_of
from engine._runtime.frontend import abi, submit

_CPU = Context("cpu")


def _on_host(spec: Spec) -> Spec:
    array_class: Any = spec.kind.array_class
    return kind_of(spec.kind.dtype, _CPU, array_class).spec(spec.shape)


def to_host(array: Array) -> Any:
    return submit(STORE, (array,), abi.new_array(_on_host(array._spec)))


def from_host(spec: Spec, values: NDArray[Any]) -> Any:
    source = host.from_host(_on_host(spec), values)
    return submit(STORE, (source,), abi.new_array(spec))


def run_on_host(name: str, function: Callable[..., Any], reads: Sequence[Array], writes: Sequence[Array]) -> None:
    """`engine._runtime.host.run_on_host`, with copies in main memory."""
    arrays = (*reads, *writes)
    if len({array._spec.kind.context for array in arrays}) > 1:
        places = " and ".join(dict.fromkeys(str(array._spec.kind.context) for array in arrays))
        raise OperatorValueError(f"{name}: the arrays must be on one context, not on {places}")
    results = [abi.new_array(_on_host(array._spec)) for array in writes]
    host.run_on_host(name, function, list(map(to_host, reads)), results)
    for result, array in zip(results, writes, strict=True):
        submit(STORE, (result,), array)


def _pinned_array(spec: Spec) -> Array:
    # A forked child has no CUDA, and nothing to copy to.
    memory = cuda.pinned(spec.nbytes) if cuda.count() else np.empty(spec.nbytes, np.uint8)
    return abi.adopt(spec, memory.view(spec.kind.dtype), False)


def pinned_allocator() -> Callable[[Spec], Array] | None:
    return _pinned_array if cuda.count() else None
