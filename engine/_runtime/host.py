"""Moving values from NumPy into arrays, and running NumPy code on arrays as a task."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from engine._core.handles import Array, Spec
from engine._runtime import gpus
from engine._runtime.frontend import abi
from engine._runtime.pushing import OVERWRITES, push_job
from engine._runtime.waiting import wait_for


def from_host(spec: Spec, values: NDArray[Any]) -> Any:
    """A new array of these values, cast as needed. They are copied at once, so the caller may reuse them."""
    array = abi.copy_in(spec, values)
    if array is None:
        if spec.kind.gpu is not None:
            return gpus.backend().from_host(spec, values)
        array = abi.new_array(spec)
        np.copyto(abi.expose(array, False), values.reshape(spec.shape), casting="unsafe")
    return array


def extent_of(array: Any) -> tuple[object, int, int]:
    """Where an array or an ndarray lies: in which memory, from which byte, and up to which."""
    if isinstance(array, Array) and array._spec.kind.gpu is not None:
        cell, offset = abi.locate(array, False)
        return cell, offset, offset + array._spec.nbytes
    return None, *byte_bounds(abi.expose(array, False) if isinstance(array, Array) else np.asarray(array))


def values_of(array: Any) -> NDArray[Any]:
    """The up-to-date values, to be read at once and not kept. Only those on a GPU are copied."""
    if array._spec.kind.gpu is not None:
        return array.asnumpy()
    wait_for(array, readers_too=False)
    return abi.expose(array, False)


def share_with_host(array: Array) -> NDArray[Any]:
    """An up-to-date ndarray over the array's own memory. From now on, every call on the array is synchronous."""
    memory = abi.expose(array, True)
    wait_for(array, readers_too=True)
    return memory


def _call_on_host(function: Callable[..., Any], reads: Sequence[Array], writes: Sequence[Array]) -> None:
    inputs = [abi.expose(array, False) for array in reads]
    outputs = [abi.expose(array, False) for array in writes]
    for position, memory in enumerate(inputs):
        memory.flags.writeable = False
        if any(np.may_share_memory(memory, output) for output in outputs):
            inputs[position] = memory.copy()
    function(*inputs, *outputs)


def run_on_host(name: str, function: Callable[..., Any], reads: Sequence[Array], writes: Sequence[Array]) -> None:
    """Push `function(*reads, *writes)` over NumPy views. It must fill the writes, and keep none of the views."""
    if any(array._spec.kind.gpu is not None for array in (*reads, *writes)):
        return gpus.backend().run_on_host(name, function, reads, writes)
    push_job(_call_on_host, (function, reads, writes), reads, writes, name, OVERWRITES)
