"""The update rules as operators: one call that updates many weights, and mx.nd's `*_update` functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from inspect import Parameter, Signature
from typing import Any

from engine._ops import update_rules as rules
from engine._ops.declare import Op, Operator, bind, op
from engine._ops.dtypes import FLOAT16, FLOAT32
from engine._ops.tracing import Value
from engine._ops.tracing.record import assign

Rule = Callable[..., Value]


def _applied(
    rule: Rule, weight: Value, grad: Value, states: Sequence[Value], master: Value | None, **numbers: Any
) -> Value:
    """The new weight. Arithmetic is never in float16, and starts from the float32 `master` copy if there is one."""
    if weight.dtype.kind != "f":
        raise TypeError(f"a weight must be of a float type, not {weight.dtype}")
    if grad.shape != weight.shape:
        raise ValueError(f"a weight of shape {weight.shape} cannot have a gradient of shape {grad.shape}")
    start = master if master is not None else weight.astype(FLOAT32) if weight.dtype is FLOAT16 else weight
    result = rule(start, grad.astype(start.dtype), *states, **{"wd": None, "clip": None, **numbers})
    if result.shape != weight.shape:
        raise ValueError(f"the states do not fit a weight of shape {weight.shape}")
    if master is not None:
        assign(master, result)
    return result.astype(weight.dtype)


@lru_cache(maxsize=256)
def fused_update(rule: Rule, count: int, shared: tuple[str, ...], own: tuple[str, ...], masters: bool) -> Operator:
    """The operator that updates `count` weights in place.

    Its inputs are a number for each name in `shared`; `count` values for each name in `own`; the weights; the
    gradients; their float32 copies, if `masters`; and the states of each weight in turn.
    """

    def update(*inputs: Value) -> None:
        numbers, rest = dict(zip(shared, inputs, strict=False)), inputs[len(shared) :]
        first_state = (len(own) + 2 + masters) * count
        each = (len(rest) - first_state) // count
        for index in range(count):
            row = rest[index:first_state:count]
            weight, grad, master = row[len(own)], row[len(own) + 1], row[-1] if masters else None
            states = rest[first_state + index * each :][:each]
            assign(weight, _applied(rule, weight, grad, states, master, **numbers, **dict(zip(own, row, strict=False))))

    return bind(Op(update, name=f"{rule.__name__}_update", own_dtype=True, differentiable=False), {})


_RENAMED = {"rescale_grad": "rescale", "clip_gradient": "clip", "clip_grad": "clip"}
_REQUIRED: Any = Parameter.empty
_SCALING = {"wd": 0.0, "rescale_grad": 1.0}
_CLIP = {"clip_gradient": -1.0}
_ADAMW = dict.fromkeys(("rescale_grad", "lr", "eta"), _REQUIRED)
_ADAMW |= {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8, "wd": 0.0}
_LAZY = {**_CLIP, "lazy_update": True}  # lazy_update concerns sparse gradients alone


def _declare(name: str, rule: Rule, states: str, numbers: dict[str, Any], attributes: dict[str, Any]) -> None:
    """Declare `name(weight, grad, *states, *numbers, **attributes)`. A state called weight32 is the master copy."""
    arrays = dict.fromkeys(["weight", "grad", *states.split()], _REQUIRED)
    signature = Signature(
        [Parameter(n, Parameter.POSITIONAL_OR_KEYWORD, default=d) for n, d in {**arrays, **numbers}.items()]
        + [Parameter(n, Parameter.KEYWORD_ONLY, default=d) for n, d in attributes.items()]
    )

    def update(*inputs: Value, **given: Any) -> Value:
        call = signature.bind(*inputs, **given)
        call.apply_defaults()
        values = call.arguments
        values.pop("lazy_update", None)
        for limit in attributes.keys() & {"clip_gradient", "clip_grad", "clip_weights"}:
            values[limit] = values[limit] if values[limit] >= 0 else None
        master = values.pop("weight32", None)
        weight, grad, *own = [values.pop(array) for array in arrays if array != "weight32"]
        return _applied(rule, weight, grad, own, master, **{_RENAMED.get(n, n): v for n, v in values.items()})

    update.__signature__, update.__kwdefaults__ = signature, attributes  # type: ignore[attr-defined]
    update.__doc__ = f"One step of {rule.__name__}: returns the new weight, and changes the states in place."
    op(name=name.rpartition(".")[2], nd=name, own_dtype=True, differentiable=False)(update)


def _numbers(**defaults: float) -> dict[str, Any]:
    return {"lr": _REQUIRED, **defaults, **_SCALING}


for _prefix, _master in (("", ""), ("mp_", " weight32")):
    _declare(f"{_prefix}sgd_update", rules.sgd, _master, _numbers(), _LAZY)
    _declare(f"{_prefix}sgd_mom_update", rules.sgd, f"mom{_master}", _numbers(momentum=0.0), _LAZY)
    _declare(f"{_prefix}nag_mom_update", rules.nag, f"mom{_master}", _numbers(momentum=0.0), _CLIP)
    _declare(f"contrib.{_prefix}adamw_update", rules.adamw, f"mean var{_master}", _ADAMW, _CLIP)
_declare("signsgd_update", rules.signum, "", _numbers(), _CLIP)
_declare("signum_update", rules.signum, "mom", _numbers(momentum=0.0), {**_CLIP, "wd_lh": 0.0})
_declare("adam_update", rules.adam, "mean var", _numbers(beta1=0.9, beta2=0.999, epsilon=1e-8), _LAZY)
_declare("ftml_update", rules.ftml, "d v z", _numbers(beta1=0.6, beta2=0.999, epsilon=1e-8, t=1), {"clip_grad": -1.0})
_declare("ftrl_update", rules.ftrl, "z n", _numbers(lamda1=0.01, beta=1.0), _CLIP)
_BOTH_CLIPS = {**_CLIP, "clip_weights": -1.0}
_declare("rmsprop_update", rules.rmsprop, "n", _numbers(gamma1=0.95, epsilon=1e-8), _BOTH_CLIPS)
_declare("rmspropalex_update", rules.rmsprop, "n g delta", _numbers(gamma1=0.95, gamma2=0.9, epsilon=1e-8), _BOTH_CLIPS)
_declare(
    "contrib.group_adagrad_update",
    rules.group_adagrad,
    "history",
    {"lr": _REQUIRED, "rescale_grad": 1.0},
    {**_CLIP, "epsilon": 1e-5},
)


@op(nd="lamb_update_phase1", own_dtype=True, differentiable=False)
def lamb_update_phase1(
    weight: Value, grad: Value, mean: Value, var: Value, beta1: Any = 0.9, beta2: Any = 0.999, epsilon: Any = 1e-6,
    t: Any = 1, wd: Any = 0.0, rescale_grad: Any = 1.0, *, bias_correction: bool = True, clip_gradient: float = -1.0,
) -> Value:  # fmt: skip
    """The direction of a LAMB step. Changes `mean` and `var` in place."""
    numbers = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "t": t if bias_correction else None, "wd": wd}
    clip = clip_gradient if clip_gradient >= 0 else None
    return _applied(rules.lamb_direction, weight, grad, (mean, var), None, rescale=rescale_grad, clip=clip, **numbers)


@op(nd="lamb_update_phase2", differentiable=False)
def lamb_update_phase2(
    weight: Value, g: Value, r1: Value, r2: Value, lr: Value, *, lower_bound: float = -1.0, upper_bound: float = -1.0
) -> Value:
    """The weight after a LAMB step in direction `g`. `r1` and `r2` are the norms of the weight and of `g`."""
    lower, upper = (bound if bound >= 0 else None for bound in (lower_bound, upper_bound))
    return rules.lamb_step(weight, g, r1, r2, lr, lower, upper)
