"""Between the operator names that a graph holds and the public functions of mx.nd, mx.np and mx.npx.

No operator is written again for graphs. Since a graph file may come from anywhere, only functions that compute arrays
from arrays can be reached.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import reduce
from typing import Any

from engine._ops.declare import SPELLINGS
from engine._runtime import lazy
from engine.ndarray._internal import PUBLIC_NAMES

MODULES = {"nd": "engine.ndarray", "np": "engine.numpy", "npx": "engine.numpy_extension"}


def _table(text: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in text.split())


# The name in a graph of each function in mx.nd that has another.
_WRITTEN = _table(
    "concat:Concat reshape:Reshape flatten:Flatten cast:Cast split:SliceChannel swapaxes:SwapAxis flip:reverse "
    "stop_gradient:BlockGrad identity:_copy ElementWiseSum:add_n pad:Pad crop:slice broadcast_axes:broadcast_axis "
    "sum_axis:sum max_axis:max min_axis:min broadcast_plus:broadcast_add broadcast_minus:broadcast_sub "
    "uniform:_random_uniform normal:_random_normal Softmax:SoftmaxOutput ctc_loss:CTCLoss"
)
_UNDERSCORED = "zeros ones full arange eye linspace split_v2 shuffle histogram ravel_multi_index unravel_index"
_WRITTEN |= {name: f"_{name}" for name in _UNDERSCORED.split()}
_SUBMODULES = ("contrib", "linalg", "image", "random")
# mx.nd's function for each operator that has a form with a scalar, such as `_plus_scalar` and `_rminus_scalar`.
_WITH_SCALARS = (
    "plus minus mul div mod power maximum minimum hypot equal not_equal greater greater_equal lesser lesser_equal "
    "logical_and logical_or logical_xor"
)
BINARY = {kind: PUBLIC_NAMES.get(kind, kind) for kind in _WITH_SCALARS.split()}
_READ = {f"_{inner}": public for inner, public in PUBLIC_NAMES.items()}
_READ |= _table("_rnn_param_concat:concat _npi_rnn_param_concat:concat")
LEGACY = _table("Plus:plus Minus:minus Mul:mul Div:div Power:power Maximum:maximum Minimum:minimum Mod:mod")
LEGACY |= _table("RMinus:rminus RDiv:rdiv RPower:rpower RMod:rmod")
_NP_PREFIXED = "all any atleast_1d atleast_2d atleast_3d copy cumsum diag diagflat diagonal dot max min moveaxis prod "
_NP_PREFIXED += "repeat reshape roll squeeze sum trace transpose"
# Operators that are written by hand and have no `out`, which marks the others.
_WITHOUT_OUT = (
    "arange eye linspace concatenate zeros ones full identity indices logspace hanning hamming blackman zeros_like "
    "ones_like full_like append array_split hsplit vsplit dsplit split column_stack dstack hstack vstack row_stack "
    "average bincount broadcast_to delete diff ediff1d expand_dims flip flipud fliplr histogram insert nan_to_num "
    "nonzero pad polyval ravel resize rot90 sort argsort swapaxes tensordot tile tril triu unique where inner outer "
    "vdot kron cross diag_indices_from norm svd cholesky inv det slogdet solve pinv eig eigh eigvals eigvalsh qr "
    "broadcast_arrays meshgrid "
    "empty_like unravel_index normal_n uniform_n "
    f"tensorinv tensorsolve rand randn multinomial {_NP_PREFIXED}"
).split()


def public_function(space: str, path: str) -> Callable[..., Any] | None:
    """The function with this dotted name in a namespace, if it is an operator."""
    steps = path.split(".")
    if any(step.startswith("_") for step in steps) or len(steps) > 1 + (steps[0] in _SUBMODULES):
        return None
    try:
        function: Any = reduce(getattr, steps, lazy.load(MODULES[space]))
    except (AttributeError, NotImplementedError):
        return None
    if not inspect.isfunction(function):
        return None
    if path in SPELLINGS[space] or steps[-1] in _WITHOUT_OUT or steps[0] == "image":
        return function
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # some of NumPy's own have none
        return None
    return function if "out" in parameters or (steps[0] == "random" and "size" in parameters) else None


def written_name(space: str, path: str) -> str:
    """The operator name for the function with this dotted name."""
    if space == "npx":
        return f"_npx_{'_' * ('.' in path)}{path.replace('.', '_')}"
    if space == "np":
        leaf = path.rpartition(".")[2]
        leaf = {"divide": "true_divide", "abs": "absolute", "amax": "max", "amin": "min"}.get(leaf, leaf)
        leaf = {"remainder": "mod", "round": "around", "round_": "around"}.get(leaf, leaf)
        short = f"_np_{leaf}" if leaf in _NP_PREFIXED.split() else f"_npi_{leaf}"
        return short if "." not in path or located(short) == (space, path) else f"_npi_{path}"
    if "." in path or path.startswith(("linalg_", "random_", "sample_")):
        return f"_{path.replace('.', '_')}"
    return _WRITTEN.get(path, path)


def located(op: str) -> tuple[str, str] | None:
    """The namespace and dotted name of an operator's function."""
    if op in _READ:
        space, paths = "nd", [_READ[op]]
    elif op == "_npi_Custom":
        space, paths = "nd", ["Custom"]
    elif op.startswith("_npx_"):
        space, paths = "npx", [op[5:], op[5:].lstrip("_").replace("_", ".", 1)]
    elif op.startswith(("_npi_", "_np_")):
        name = op.split("_", 2)[2]
        space, paths = "np", [name, f"random.{name}", f"linalg.{name}"]
    else:
        name = op.removeprefix("_")
        space, paths = "nd", [name, name.replace("_", ".", 1)]
    return next(((space, path) for path in paths if public_function(space, path)), None)
