"""Automatic differentiation: record array operations, then send gradients back through them.

    x.attach_grad()
    with autograd.record():
        y = (x * x).sum()
    y.backward()        # x.grad is now 2 * x

Recording and training modes belong to the current thread or asyncio task.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from engine._core.handles import Array
from engine._ops.autodiff.backward import BackwardPass
from engine._ops.autodiff.tape import attach, mark
from engine._ops.calls import as_tuple
from engine._runtime.errors import MXNetError
from engine._runtime.scopes import Scope, recording, training

__all__ = [
    "Function",
    "backward",
    "grad",
    "is_recording",
    "is_training",
    "mark_variables",
    "pause",
    "predict_mode",
    "record",
    "set_recording",
    "set_training",
    "train_mode",
]

Arrays = Array | Sequence[Array]
HeadGradients = Array | Sequence[Array | None] | None


def record(train_mode: bool = True) -> Scope:
    """A `with` block in which operations are recorded. `train_mode` is what operators such as Dropout go by."""
    return Scope((recording, True), (training, bool(train_mode)))


def pause(train_mode: bool = False) -> Scope:
    """A `with` block in which nothing is recorded."""
    return Scope((recording, False), (training, bool(train_mode)))


def train_mode() -> Scope:
    """A `with` block in which operators behave as in training. Recording is unchanged."""
    return Scope((training, True))


def predict_mode() -> Scope:
    """A `with` block in which operators behave as in inference. Recording is unchanged."""
    return Scope((training, False))


def is_recording() -> bool:
    """Whether operations are being recorded."""
    return recording.get()


def is_training() -> bool:
    """Whether operators behave as in training."""
    return training.get()


def set_recording(is_recording: bool) -> bool:
    """Turn recording on or off, and return whether it was on."""
    return _swap(recording, is_recording)


def set_training(train_mode: bool) -> bool:
    """Turn training mode on or off, and return whether it was on."""
    return _swap(training, train_mode)


def _swap(mode: ContextVar[bool], value: bool) -> bool:
    previous = mode.get()
    mode.set(bool(value))
    return previous


def mark_variables(variables: Arrays, gradients: Arrays, grad_reqs: str | Sequence[str] = "write") -> None:
    """Have `backward` put each variable's gradient in the matching array: "write" it, "add" it, or not ("null")."""
    variables, gradients = as_tuple(variables), as_tuple(gradients)
    reqs = [grad_reqs] * len(variables) if isinstance(grad_reqs, str) else grad_reqs
    if not len(variables) == len(gradients) == len(reqs):
        raise ValueError(f"got {len(variables)} variables, {len(gradients)} gradients and {len(reqs)} grad_reqs")
    for variable, gradient, req in zip(variables, gradients, reqs, strict=True):
        mark(variable, gradient, req)


def _paired(heads: Arrays, head_grads: HeadGradients) -> tuple[Sequence[Array], Sequence[Array | None]]:
    heads = as_tuple(heads)
    gradients = (None,) * len(heads) if head_grads is None else as_tuple(head_grads)
    if len(gradients) != len(heads):
        raise ValueError(f"got {len(gradients)} head_grads for {len(heads)} heads")
    return heads, gradients


def backward(
    heads: Arrays, head_grads: HeadGradients = None, retain_graph: bool = False, train_mode: bool = True
) -> None:
    """Put the gradient of `heads` in the `grad` of every marked array that they were computed from.

    Parameters
    ----------
    heads : recorded results
    head_grads : their gradients; None stands for ones
    retain_graph : keep the graph for another pass
    train_mode : what `is_training()` says in gradients that are written in Python. Built-in operators are
        differentiated as they ran.
    """
    BackwardPass(retain_graph, False, bool(train_mode)).into_leaves(*_paired(heads, head_grads))


def grad(
    heads: Arrays,
    variables: Arrays,
    head_grads: HeadGradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> Any:
    """The gradient of `heads` with respect to `variables`, as a list of new arrays. No `grad` is changed.

    With `create_graph` this computation is recorded, so that its results can be differentiated in turn, and
    `retain_graph` defaults to true. The other parameters are those of `backward`.
    """
    walk = BackwardPass(create_graph if retain_graph is None else retain_graph, create_graph, bool(train_mode))
    return walk.with_respect_to(as_tuple(variables), *_paired(heads, head_grads))


class Function:
    """A computation with a gradient of your own. Subclass it, and call each instance once.

        class Sigmoid(autograd.Function):
            def forward(self, x):
                y = 1 / (1 + nd.exp(-x))
                self.save_for_backward(y)
                return y

            def backward(self, dy):
                (y,) = self.saved_tensors
                return dy * y * (1 - y)

    Both methods run on the calling thread, with recording off.
    """

    saved_tensors: tuple[Any, ...] = ()
    _called = False

    def forward(self, *inputs: Any) -> Any:
        """Return an array, or several."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def backward(self, *output_grads: Any) -> Any:
        """Given a gradient for each result of `forward`, return one for each of its inputs."""
        raise NotImplementedError(f"{type(self).__name__} must define backward")

    def save_for_backward(self, *args: Any) -> None:
        """Keep these as `saved_tensors`. Changing one of them in place before the backward pass makes that raise."""
        self.saved_tensors = args

    def __call__(self, *inputs: Any) -> Any:
        name = type(self).__name__
        if self._called:
            raise MXNetError(f"an instance of {name} can be called only once; make a new one for each call")
        self._called = True
        with Scope((recording, False)):
            result = self.forward(*inputs)
        if not recording.get():
            return result
        outputs = as_tuple(result)
        if not all(isinstance(output, Array) for output in outputs):
            raise TypeError(f"{name}.forward must return arrays, not {result!r}")
        kept = [x for x in vars(self).values() if any(x is operand for operand in (*inputs, *outputs))]
        watched = [saved for saved in (*self.saved_tensors, *kept) if isinstance(saved, Array)]
        recorded = attach(name, inputs, outputs, self.backward, watched)
        if isinstance(result, Array):
            return recorded[0]
        return recorded if isinstance(result, list) else tuple(recorded)
