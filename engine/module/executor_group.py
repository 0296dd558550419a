"""One Executor for each context, over its share of a batch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from engine import ndarray as nd
from engine._ops.errors import OperatorValueError
from engine._runtime.context import Context
from engine.executor import Executor, copy_into, requests_by_name
from engine.io import DataDesc
from engine.symbol import Symbol


class Weights:
    """The arrays that outlive a change of shapes or of bucket, by name.

    CPU contexts share memory, so they share the parameters too. Each has its own gradients and auxiliary states.
    """

    def __init__(self, contexts: int) -> None:
        self.parameters: dict[str, Any] = {}
        self.gradients: list[dict[str, Any]] = [{} for _ in range(contexts)]
        self.auxiliary: list[dict[str, Any]] = [{} for _ in range(contexts)]
        # The other arguments that no batch supplies, such as `state_names`, by context and shape.
        self.states: defaultdict[tuple[int, Any], dict[str, Any]] = defaultdict(dict)


def split_batch(batch_size: int, work_load_list: Sequence[float]) -> list[slice]:
    """Each context's rows, in proportion to its load. Some are empty if the batch is very small."""
    shares = [round(load * batch_size / sum(work_load_list)) for load in work_load_list]
    ends = [min(end, batch_size) for end in accumulate(shares[:-1], initial=0)]
    return [slice(*bounds) for bounds in pairwise([*ends, batch_size])]


def _batch_axis(description: DataDesc) -> int:
    return DataDesc.get_batch_axis(description.layout)


class ExecutorGroup:
    """The executors for batches of one set of shapes. `inputs` describes the data, and then the labels."""

    def __init__(
        self,
        symbol: Symbol,
        contexts: Sequence[Context],
        loads: Sequence[float],
        inputs: Sequence[DataDesc],
        parameters: Sequence[str],
        grad_req: Mapping[str, str],
        weights: Weights,
    ) -> None:
        self.symbol, self.param_names = symbol, parameters
        self._axes = {description.name: _batch_axis(description) for description in inputs}
        sizes = {each.name: each.shape[axis] for each in inputs if (axis := _batch_axis(each)) >= 0}
        if len(contexts) > 1 and len(set(sizes.values())) != 1:
            raise OperatorValueError(f"to be split over contexts, the inputs must have one batch size, not {sizes}")
        self.batch_size = next(iter(sizes.values()), 1)
        self.slices, self.execs = list[slice](), list[Executor]()
        for number, rows in enumerate(split_batch(self.batch_size, loads)):
            if rows.stop > rows.start:
                own = inputs if len(contexts) == 1 else [self._share(each, rows) for each in inputs]
                self.slices.append(rows)
                self.execs.append(self._bind(contexts[number], number, own, grad_req, weights))
        self.output_axes = [DataDesc.get_batch_axis(output.attr("__layout__")) for output in symbol]

    def _share(self, whole: DataDesc, rows: slice) -> DataDesc:
        shape = [rows.stop - rows.start if axis == _batch_axis(whole) else n for axis, n in enumerate(whole.shape)]
        return DataDesc(whole.name, tuple(shape), whole.dtype)

    def _bind(
        self, context: Context, number: int, inputs: Sequence[DataDesc], grad_req: Mapping[str, str], weights: Weights
    ) -> Executor:
        symbol = self.symbol
        shapes, dtypes = {each.name: each.shape for each in inputs}, {each.name: each.dtype for each in inputs}
        inference = symbol._infer(shapes, dtypes)
        if unknown := inference.unknown:
            raise OperatorValueError(f"cannot infer the shapes of {', '.join(unknown[:10])} from {shapes}")

        def array(name: str, kept: dict[str, Any]) -> Any:
            shape = inference.shapes[name]
            if name not in kept:
                kept[name] = nd.zeros(shape, context, inference.dtypes[name])
            elif kept[name].shape != shape:
                if name.endswith("label"):  # a parameter only because label_names leaves it out
                    return array(name, {})
                raise OperatorValueError(f"{name!r} has shape {kept[name].shape}, but inputs of {shapes} need {shape}")
            return kept[name]

        args, grads, shared = {}, {}, set(self.param_names)
        for name, req in requests_by_name(symbol.list_arguments(), grad_req).items():
            if name in shared:
                args[name] = array(name, weights.parameters)
            else:
                args[name] = array(name, {} if name in shapes else weights.states[number, inference.shapes[name]])
            if req != "null":
                grads[name] = array(name, weights.gradients[number] if name in shared else {})
        aux = {name: array(name, weights.auxiliary[number]) for name in symbol.list_auxiliary_states()}
        return Executor(symbol, context, args, grads, grad_req, aux, inference)

    @property
    def param_arrays(self) -> list[list[Any]]:
        """For each parameter, its array in each executor."""
        return [[executor.arg_dict[name] for executor in self.execs] for name in self.param_names]

    @property
    def grad_arrays(self) -> list[list[Any]]:
        """Likewise for the gradients, which are None for a fixed parameter."""
        return [[executor.grad_dict[name] for executor in self.execs] for name in self.param_names]

    @property
    def aux_arrays(self) -> list[list[Any]]:
        """Likewise for the auxiliary states."""
        return [[executor.aux_dict[name] for executor in self.execs] for name in self.symbol.list_auxiliary_states()]

    def parts(self, array: Any, axis: int) -> Sequence[Any]:
        """Each executor's share of an array. A list holds those already."""
        if isinstance(array, (list, tuple)):
            return array
        if len(self.execs) == 1 or axis < 0:
            return [array] * len(self.execs)
        return [array[(*[slice(None)] * axis, rows)] for rows in self.slices]

    def shares(self, name: str, array: Any) -> Sequence[Any]:
        """`parts` of the input of this name."""
        return self.parts(array, self._axes.get(name, 0))

    def load(self, name: str, array: Any) -> None:
        if isinstance(array, np.ndarray):
            array = nd.from_numpy(array)
        for executor, part in zip(self.execs, self.shares(name, array), strict=True):
            copy_into(name, part, executor.arg_dict[name])

    def merged(self, parts: Sequence[Any], axis: int) -> Any:
        return parts[0] if len(parts) == 1 or axis < 0 else nd.concat(*parts, dim=axis)

    def gathered(self, table: str, names: Sequence[str], merge: bool) -> list[Any]:
        """The executors' arrays of these names in `arg_dict` or `grad_dict`."""
        found = {name: [getattr(executor, table)[name] for executor in self.execs] for name in names}
        return [self.merged(parts, self._axes.get(name, 0)) if merge else parts for name, parts in found.items()]
