"""Applies an optimizer to a model's parameters."""

from __future__ import annotations

from typing import Any

from engine import kvstore as kvstores
from engine import optimizer as optimizers
from engine._formats.files import PathLike, blaming, read_bytes, replacing
from engine._ops.autodiff.tape import STORE
from engine._runtime.errors import MXNetError
from engine._runtime.frontend import submit
from engine.gluon._replicas import Replicas
from engine.gluon.parameter import Parameter

__all__ = ["Trainer"]


class Trainer:
    """Updates parameters from their gradients, all in one operator call.

    With several contexts or workers, the gradients are summed through a kvstore. The first context's copy is then
    updated and copied to the others, so they stay identical whatever the optimizer.

    Parameters
    ----------
    params : a ParameterDict, a dict or a list of parameters
    optimizer : an Optimizer, or the name of one to make with the dict `optimizer_params`
    kvstore : a store or its name. With None, each context's copy is updated from its own gradient
    compression_params : not provided
    update_on_kvstore : only a hint, since the result is the same
    """

    def __init__(
        self,
        params: Any,
        optimizer: Any,
        optimizer_params: dict[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: dict[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        if hasattr(params, "keys"):
            params = [params[name] for name in sorted(params.keys())]
        if not isinstance(params, (list, tuple)) or not all(isinstance(each, Parameter) for each in params):
            raise ValueError(f"params must be a list or a dict of Parameters, not {params!r:.200}")
        self._params: list[Parameter] = list(dict.fromkeys(params))
        if isinstance(optimizer, optimizers.Optimizer) and optimizer_params:
            raise ValueError("optimizer_params cannot go with an Optimizer that is already made")
        self._use(optimizers.create(optimizer, **(optimizer_params or {})))
        self._scale = self._optimizer.rescale_grad
        self._updaters = [optimizers.get_updater(self._optimizer)]
        self._kvstore: Any = kvstores.create(kvstore) if isinstance(kvstore, str) and kvstore else kvstore or None
        self._spans_workers = self._kvstore is not None and self._kvstore.num_workers > 1
        self._stored: set[int] = set()
        if compression_params:
            (self._kvstore or kvstores.create()).set_gradient_compression(compression_params)
        self._replicas = None
        if self._spans_workers and isinstance(self._kvstore, kvstores.KVStore):
            self._replicas = Replicas(self._kvstore._workers, self._params)
        elif self._spans_workers:
            self._store([index for index, each in enumerate(self._params) if each._data is not None])

    def _use(self, optimizer: Any) -> None:
        self._optimizer, optimizer.param_dict = optimizer, dict(enumerate(self._params))

    @property
    def _contexts(self) -> list[Any]:
        return self._params[0].list_ctx()

    @property
    def optimizer(self) -> Any:
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate, unless a scheduler decides it."""
        self._optimizer.set_learning_rate(lr)

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """`allreduce_grads`, and then `update`. Call it after `backward`."""
        self._update(float(batch_size), ignore_stale_grad, True)

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Update the parameters from their gradients, divided by `batch_size`.

        A parameter that no backward pass has reached since the last update is an error, or with `ignore_stale_grad` is
        left as it is.
        """
        self._update(float(batch_size), ignore_stale_grad, False)

    def allreduce_grads(self) -> None:
        """Replace each gradient by its sum over all contexts and workers, such as to clip it before `update`."""
        if self._kvstore is None:
            return
        indices = [at for at, each in enumerate(self._params) if each._grad_req != "null" and not each._deferred_init]
        self._zero_stale_copies(indices)
        if self._replicas:
            self._replicas.sum_gradients(indices)
            return
        indices = [index for index in indices if self._spans_workers or len(self._params[index].list_ctx()) > 1]
        self._store([index for index in indices if index not in self._stored])
        for index in indices:
            self._kvstore.pushpull(index, self._params[index].list_grad())

    def _store(self, indices: list[int]) -> None:
        """Make the keys, which also gives every worker the first one's weights."""
        for index in indices:
            arrays = self._params[index].list_data()
            self._kvstore.broadcast(index, arrays[0], arrays)
            self._stored.add(index)

    def _update(self, batch_size: float, ignore_stale_grad: bool, reduce: bool) -> None:
        divisor = self._replicas.common_size(batch_size, reduce) if self._replicas else batch_size
        self._optimizer.rescale_grad = self._scale / divisor
        if ignore_stale_grad and reduce and self._replicas:
            self._replicas.share_freshness()
        indices, weights, leaves, replicated = [], [], [], self._spans_workers
        for index, parameter in enumerate(self._params):
            if parameter._grad_req != "null":
                arrays = parameter._data
                if arrays is None or len(arrays) > 1 or not (leaf := arrays[0]._node).fresh:
                    if not self._was_reached(parameter, ignore_stale_grad):
                        continue
                    leaf, replicated = arrays[0]._node, True
                indices.append(index)
                weights.append(arrays[0])
                leaves.append(leaf)
        if replicated and reduce:
            if self._replicas:
                self._zero_stale_copies(indices)
                self._replicas.sum_gradients(indices, float(divisor / batch_size))
            else:
                self.allreduce_grads()
        self._updaters[0](indices, [leaf.grad for leaf in leaves], weights)
        for leaf in leaves:
            leaf.fresh = False
        if replicated:
            self._update_other_copies(indices)

    def _was_reached(self, parameter: Parameter, ignore_stale_grad: bool) -> bool:
        if ignore_stale_grad and parameter._deferred_init:
            return False
        stale = [array.context for array in parameter.list_data() if not array._fresh_grad]
        if stale and not ignore_stale_grad:
            raise UserWarning(
                f"the gradient of Parameter {parameter.name!r} on {stale[0]} has not been updated by backward since "
                "the last step; if the model uses only some of its parameters, pass ignore_stale_grad=True"
            )
        return len(stale) < len(parameter._data)

    def _zero_stale_copies(self, indices: list[int]) -> None:
        """A context that had no batch this time must not add its last gradient again."""
        for index in indices:
            arrays = self._params[index].list_data()
            stale = [array for array in arrays if not array._fresh_grad]
            for array in stale if len(stale) < len(arrays) else ():  # if all are, the program may have written them
                submit(STORE, (0,), array.grad)

    def _update_other_copies(self, indices: list[int]) -> None:
        for index in indices:
            first, *others = self._params[index]._data
            for number, array in enumerate(others, 1):
                if self._kvstore is not None:
                    submit(STORE, (first,), array)
                elif array._fresh_grad:
                    self._updater(number)(index, array.grad, array)
                array._fresh_grad = False

    def _updater(self, number: int) -> Any:
        while len(self._updaters) <= number:
            self._updaters.append(optimizers.get_updater(self._optimizer))
        return self._updaters[number]

    def save_states(self, fname: PathLike) -> None:
        """Write the optimizer, with its states and counts."""
        states = self._updaters[0].get_states(dump_optimizer=True)
        with replacing(fname) as file:
            file.write(states)

    def load_states(self, fname: PathLike) -> None:
        """Read what `save_states` wrote. It is a pickle, so load only files that you trust."""
        states = read_bytes(fname)
        copies = 1 if self._kvstore is not None else max([len(each._contexts) for each in self._params] + [1])
        updaters = [optimizers.get_updater(self._optimizer) for _ in range(copies)]
        for updater in updaters:
            with blaming(fname):
                updater.set_states(states)
            updater.optimizer = updaters[0].optimizer
        if strangers := updaters[0].states.keys() - range(len(self._params)):
            raise MXNetError(f"'{fname}' has states for the parameters {sorted(strangers)}, which this trainer lacks")
        self._updaters = updaters
        self._use(updaters[0].optimizer)
