"""The optimizers' arithmetic. Each rule takes a weight, its gradient and its states, and returns the new weight.

States are assigned in place. Every keyword is a number known only at run time, so a schedule never makes a new plan.
A `wd` or `clip` of None leaves that work out. Whether decay comes before or after clipping differs from rule to rule,
as it does in MXNet.
"""

from __future__ import annotations

from typing import Any

from engine._ops import elementwise
from engine._ops.elementwise import maximum, minimum, sign, square, where
from engine._ops.functions import sqrt
from engine._ops.reductions import mean as average
from engine._ops.reductions import sum_of_squares
from engine._ops.tracing import Value
from engine._ops.tracing.record import assign

Number = Any  # a weak Value, a Python number, or None


def _clipped(x: Value, limit: Number) -> Value:
    return x if limit is None else elementwise.clip(x, -limit, limit)


def _plus_decay(x: Value, w: Value, wd: Number) -> Value:
    return x if wd is None else x + wd * w


def _blend(state: Value, keep: Number, x: Value) -> Value:
    """Move a running average towards `x`."""
    assign(state, keep * state + (1 - keep) * x)
    return state


def _descent(w: Value, g: Value, lr: Number, wd: Number, rescale: Number, clip: Number) -> Value:
    """`lr` times the prepared gradient. Numbers are multiplied first, which saves passes over the arrays."""
    step = (lr * rescale) * g if clip is None else lr * _clipped(rescale * g, clip)
    return step if wd is None else step + (lr * wd) * w


def sgd(
    w: Value, g: Value, mom: Value | None = None, *, lr: Number, wd: Number, rescale: Number, clip: Number,
    momentum: Number = None,
) -> Value:  # fmt: skip
    step = _descent(w, g, lr, wd, rescale, clip)
    if mom is None:
        return w - step
    assign(mom, momentum * mom - step)
    return w + mom


def nag(
    w: Value, g: Value, mom: Value | None = None, *, lr: Number, wd: Number, rescale: Number, clip: Number,
    momentum: Number,
) -> Value:  # fmt: skip
    step = _descent(w, g, lr, wd, rescale, clip)
    if mom is None:
        return w - step
    assign(mom, momentum * mom - step)
    return w + (momentum * mom - step)


def signum(
    w: Value, g: Value, mom: Value | None = None, *, lr: Number, wd: Number, rescale: Number, clip: Number,
    momentum: Number = None, wd_lh: Number = None,
) -> Value:  # fmt: skip
    g = _clipped(rescale * g, clip)
    if mom is None:
        return w - lr * _plus_decay(sign(g), w, wd)
    return (1 - lr * wd_lh) * w + lr * sign(_blend(mom, momentum, -_plus_decay(g, w, wd)))


def dcasgd(
    w: Value, g: Value, *states: Value, lr: Number, wd: Number, rescale: Number, clip: Number, momentum: Number,
    lamda: Number,
) -> Value:  # fmt: skip
    *mom, previous = states
    g = _clipped(rescale * g, clip)
    compensated = g + lamda * g * g * (w - previous)
    assign(previous, w)
    return sgd(w, compensated, *mom, lr=lr, wd=wd, rescale=1, clip=None, momentum=momentum)


def sgld(w: Value, g: Value, *, lr: Number, wd: Number, rescale: Number, clip: Number, noise: Value) -> Value:
    return w - _descent(w, g, lr / 2, wd, rescale, clip) + sqrt(lr) * noise


def adam(
    w: Value, g: Value, mean: Value, var: Value, *, lr: Number, wd: Number, rescale: Number, clip: Number,
    beta1: Number, beta2: Number, epsilon: Number,
) -> Value:  # fmt: skip
    """`lr` includes the correction of the averages' bias."""
    g = _clipped(_plus_decay(rescale * g, w, wd), clip)
    return w - lr * _blend(mean, beta1, g) / (sqrt(_blend(var, beta2, square(g))) + epsilon)


def adamw(
    w: Value, g: Value, mean: Value, var: Value, *, lr: Number, wd: Number, rescale: Number, clip: Number, eta: Number,
    beta1: Number, beta2: Number, epsilon: Number,
) -> Value:  # fmt: skip
    """Decay stays out of the averages. A `rescale` of 0, infinity or NaN, as after an overflow, changes nothing."""
    usable, g = elementwise.isfinite(rescale) & (rescale != 0), _clipped(rescale * g, clip)
    for state, keep, x in ((mean, beta1, g), (var, beta2, square(g))):
        assign(state, where(usable, keep * state + (1 - keep) * x, state))
    return where(usable, w - eta * (lr * mean / (sqrt(var) + epsilon) + wd * w), w)


def adamax(
    w: Value, g: Value, mean: Value, peak: Value, *, lr: Number, wd: Number, rescale: Number, clip: Number,
    beta1: Number, beta2: Number,
) -> Value:  # fmt: skip
    g = _clipped(_plus_decay(rescale * g, w, wd), clip)
    assign(peak, maximum(beta2 * peak, abs(g)))
    return w - lr * _blend(mean, beta1, g) / where(peak == 0, 1, peak)  # a gradient that was always 0 moves nothing


def nadam(
    w: Value, g: Value, mean: Value, var: Value, *, lr: Number, wd: Number, rescale: Number, clip: Number,
    beta1: Number, beta2: Number, epsilon: Number, t: Number, grad_share: Number, mean_share: Number,
) -> Value:  # fmt: skip
    g = _clipped(_plus_decay(rescale * g, w, wd), clip)
    direction = grad_share * g + mean_share * _blend(mean, beta1, g)
    return w - lr * direction / (sqrt(_blend(var, beta2, square(g)) / (1 - beta2**t)) + epsilon)


def ftml(
    w: Value, g: Value, d: Value, v: Value, z: Value, *, lr: Number, wd: Number, rescale: Number, clip: Number,
    beta1: Number, beta2: Number, epsilon: Number, t: Number,
) -> Value:  # fmt: skip
    g = _clipped(_plus_decay(rescale * g, w, wd), clip)
    new_d = (1 - beta1**t) / lr * (sqrt(_blend(v, beta2, square(g)) / (1 - beta2**t)) + epsilon)
    assign(z, beta1 * z + (1 - beta1) * g - (new_d - beta1 * d) * w)
    assign(d, new_d)
    return -z / new_d


def ftrl(
    w: Value, g: Value, z: Value, n: Value, *, lr: Number, wd: Number, rescale: Number, clip: Number, lamda1: Number,
    beta: Number,
) -> Value:  # fmt: skip
    g = _clipped(rescale * g, clip)
    new_n = n + square(g)
    root = sqrt(new_n)
    assign(z, z + g - (root - sqrt(n)) * w / lr)
    assign(n, new_n)
    return where(abs(z) <= lamda1, 0, (sign(z) * lamda1 - z) / ((beta + root) / lr + (0 if wd is None else wd)))


def adagrad(
    w: Value, g: Value, history: Value, *, lr: Number, wd: Number, rescale: Number, clip: Number, epsilon: Number
) -> Value:
    g = _clipped(rescale * g, clip)
    assign(history, history + square(g))
    return w - lr * _plus_decay(g / sqrt(history + epsilon), w, wd)


def group_adagrad(
    w: Value, g: Value, history: Value, *, lr: Number, wd: Number, rescale: Number, clip: Number, epsilon: Number
) -> Value:
    assert wd is None  # every rule is passed one, and GroupAdaGrad has refused any other
    g = _clipped(rescale * g, clip)
    assign(history, history + average(square(g), axis=1).reshape(history.shape))
    return w - lr * g / sqrt(history + epsilon).reshape((w.shape[0], 1))


def adadelta(
    w: Value, g: Value, gradients: Value, steps: Value, *, lr: Number, wd: Number, rescale: Number, clip: Number,
    rho: Number, epsilon: Number,
) -> Value:  # fmt: skip
    """The method has no learning rate."""
    g = _clipped(rescale * g, clip)
    step = sqrt(steps + epsilon) / sqrt(_blend(gradients, rho, square(g)) + epsilon) * g
    _blend(steps, rho, square(step))
    return w - _plus_decay(step, w, wd)


def rmsprop(
    w: Value, g: Value, n: Value, mean: Value | None = None, delta: Value | None = None, *, lr: Number, wd: Number,
    rescale: Number, clip: Number, gamma1: Number, epsilon: Number, gamma2: Number = None, clip_weights: Number = None,
) -> Value:  # fmt: skip
    """Centered, and with momentum `gamma2`, if it is given the last two states."""
    g = _clipped(_plus_decay(rescale * g, w, wd), clip)
    _blend(n, gamma1, square(g))
    if mean is None or delta is None:
        return _clipped(w - lr * g / sqrt(n + epsilon), clip_weights)
    assign(delta, gamma2 * delta - lr * g / sqrt(n - square(_blend(mean, gamma1, g)) + epsilon))
    return _clipped(w + delta, clip_weights)


def _length(x: Value) -> Value:
    return sqrt(sum_of_squares(x)).astype(x.dtype)


def lars(
    w: Value, g: Value, *mom: Value, lr: Number, wd: Number, rescale: Number, eta: Number, epsilon: Number,
    adapts: Number, **rest: Number,
) -> Value:  # fmt: skip
    weight, gradient = _length(w), abs(rescale) * _length(g)
    trust = eta * weight / (_plus_decay(gradient, weight, wd) + epsilon)
    lr = lr * where((weight > 0) & (gradient > 0) & adapts, trust, 1)
    return sgd(w, g, *mom, lr=lr, wd=wd, rescale=rescale, **rest)


def large_batch_lars(w: Value, g: Value, *mom: Value, lr: Number, wd: Number, **rest: Number) -> Value:
    weight = square(_length(w))
    trust = sqrt(weight / (_plus_decay(square(_length(g)), weight, wd) + 1e-18))
    return sgd(w, g, *mom, lr=lr * elementwise.clip(trust, 0.01, 100), wd=wd, **rest)


def lamb_direction(
    w: Value, g: Value, mean: Value, var: Value, *, wd: Number, rescale: Number, clip: Number, beta1: Number,
    beta2: Number, epsilon: Number, t: Number = None,
) -> Value:  # fmt: skip
    """The averages' bias is corrected if `t` is given."""
    g = _clipped(rescale * g, clip)
    mean, var = _blend(mean, beta1, g), _blend(var, beta2, square(g))
    if t is not None:
        mean, var = mean / (1 - beta1**t), var / (1 - beta2**t)
    return _plus_decay(mean / (sqrt(var) + epsilon), w, wd)


def lamb_step(w: Value, direction: Value, r1: Value, r2: Value, lr: Number, lower: Number, upper: Number) -> Value:
    """`r1` and `r2` are the lengths of the weight and of the direction."""
    r1 = r1 if lower is None else maximum(r1, lower)
    r1 = r1 if upper is None else minimum(r1, upper)
    return w - (lr * where((r1 == 0) | (r2 == 0), 1, r1 / r2)) * direction


def lamb(
    w: Value, g: Value, mean: Value, var: Value, *, lr: Number, lower: Number = None, upper: Number = None,
    **rest: Number,
) -> Value:  # fmt: skip
    direction = lamb_direction(w, g, mean, var, **rest)
    return lamb_step(w, direction, _length(w), _length(direction), lr, lower, upper)


def accumulate(w: Value, g: Value, last: Value, *, rescale: Number, **_: Number) -> Value:
    """Not a way to train: the `Test` optimizer, which shows what a kvstore delivers."""
    assign(last, w + rescale * g)
    return last
