"""An optimizer together with its states."""

from __future__ import annotations

import io
import pickle
from typing import Any

from engine._core.handles import Array
from engine._formats.files import FormatError
from engine._runtime import lazy
from engine._runtime.context import Context
from engine.optimizer.base import Index, Optimizer


class _Unpickler(pickle.Unpickler):
    """Takes MXNet's classes for ours, whether or not `mxnet` can be imported."""

    def find_class(self, module: str, name: str) -> Any:
        package, *path = module.split(".")
        if package != "mxnet" or not path:
            return super().find_class(module, name)
        return getattr(lazy.load(f"engine.{path[0]}"), name)


class Updater:
    """Updates weights with `optimizer`, and keeps a state for each index that it has seen."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Index, Any] = {}
        self._unplaced: set[Index] = set()  # loaded states, which may be on another context than their weights

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        """Update one weight in place or, given three lists, all those weights at once."""
        if not isinstance(index, (list, tuple)):
            index, grad, weight = (index,), (grad,), (weight,)
        elif not len(index) == len(grad) == len(weight):
            raise ValueError(f"got {len(index)} indices, {len(grad)} gradients and {len(weight)} weights")
        elif not index:
            return
        if weight[0]._numpy_semantics:  # optimizers are written for mx.nd
            grad, weight = [x.as_nd_ndarray() for x in grad], [x.as_nd_ndarray() for x in weight]
        optimizer, states = self.optimizer, self.states
        optimizer._set_current_context(weight[0]._spec.kind.context.device_id)
        try:
            own = None if self._unplaced else [states[each] for each in index]
        except KeyError:
            own = None
        optimizer._update_all(index, weight, grad, own or list(map(self._state, index, weight)))

    def _state(self, index: Index, weight: Any) -> Any:
        if index not in self.states:
            return self.states.setdefault(index, self.optimizer.create_state_multi_precision(index, weight.detach()))
        if index in self._unplaced:
            self.states[index] = self.sync_state_context(self.states[index], weight.context)
            self._unplaced.discard(index)
        return self.states[index]

    def sync_state_context(self, state: Any, context: Context) -> Any:
        """The state with all its arrays on this context."""
        if isinstance(state, (tuple, list)):
            return type(state)([self.sync_state_context(part, context) for part in state])
        return state.as_in_context(context) if isinstance(state, Array) else state  # type: ignore[attr-defined]

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The states as a pickle. With `dump_optimizer` it includes the optimizer, and so its counts and schedule."""
        return pickle.dumps((self.states, self.optimizer) if dump_optimizer else self.states)

    def set_states(self, states: bytes) -> None:
        """Restore what `get_states` gave, here or in MXNet. A pickle can run code: load only trusted ones."""
        try:
            loaded = _Unpickler(io.BytesIO(states)).load()
        except (pickle.UnpicklingError, EOFError) as error:
            raise FormatError(f"the optimizer's states are truncated, or are not a pickle: {error}") from None
        match loaded:
            case dict():
                self._adopt(loaded)
            case (dict() as own, Optimizer() as optimizer):
                self._adopt(own)
                self.optimizer = optimizer
            case _:
                raise FormatError(f"expected a pickle of an optimizer's states, not of a {type(loaded).__name__}")

    def _adopt(self, states: dict[Index, Any]) -> None:
        self.states, self._unplaced = states, set(states)


def get_updater(optimizer: Optimizer) -> Updater:
    """An Updater with no states yet."""
    return Updater(optimizer)
