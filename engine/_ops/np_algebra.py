"""mx.np's differences, weighted sums and products, einsum among them."""

from __future__ import annotations

from collections import Counter
from math import prod
from operator import index
from string import ascii_letters
from typing import Any

from engine._ops import layout, np_layout, reductions
from engine._ops.declare import op
from engine._ops.dtypes import BOOL, floating, promote
from engine._ops.elementwise import filled
from engine._ops.np_layout import flat
from engine._ops.primitives.layout import replaced
from engine._ops.products import product, tensordot
from engine._ops.shapes import as_axis, broadcast_shapes
from engine._ops.tracing import Value

_WORTH_BLAS = 32  # elements in each of many dot products, from which a call for each beats multiplying and summing
# Name the axes that an ellipsis stands for. They cannot clash with a user's labels, which are ASCII.
_ELLIPSIS_LABELS = "".join(map(chr, range(0x100, 0x140)))

Term = tuple[Value, str]  # and a label for each of its axes


@op(name="np_diff")
def diff(*parts: Value, position: int, n: int, axis: int) -> Value:
    """The differences of the parts once joined. The one at `position` is the array, and the others may be scalars."""
    if index(n) < 0:
        raise ValueError(f"n cannot be negative, got {n}")
    x = parts[position]
    if not n:
        return x
    axis = as_axis(axis, x.ndim)
    if len(parts) > 1:
        edge = replaced(x.shape, axis, 1)
        x = layout.concat(*[part if part.ndim else part.broadcast_to(edge) for part in parts], dim=axis)
    for _ in range(min(n, x.shape[axis])):
        later, earlier = x[layout.along(axis, slice(1, None))], x[layout.along(axis, slice(-1))]
        x = later != earlier if x.dtype is BOOL else later - earlier
    return x


@op(name="np_ediff1d")
def ediff1d(*parts: Value, position: int) -> Value:
    """The flattened parts joined, with the one at `position` replaced by its differences."""
    steps = diff(flat(parts[position]), position=0, n=1, axis=0)
    return layout.concat(*[steps if i == position else flat(x).astype(steps.dtype) for i, x in enumerate(parts)], dim=0)


@op(name="np_average")
def average(x: Value, weights: Value | None = None, *, axis: Any, returned: bool) -> Any:
    if weights is None:
        y = reductions.mean(x, axis=axis)
        total = filled(y.shape, x.size / max(y.size, 1), y.dtype)
    else:
        if weights.shape != x.shape:
            if not isinstance(axis, int) or weights.shape != (x.shape[as_axis(axis, x.ndim)],):
                raise ValueError("the weights must have the input's shape, or its length along the one given axis")
            weights = weights.reshape(replaced((1,) * x.ndim, axis % x.ndim, weights.size))
        weights = weights.astype(floating(promote((x, weights))))
        total = weights.sum(axis)
        y = (x * weights).sum(axis) / total
    return (y, total.broadcast_to(y.shape)) if returned else y


@op(name="np_polyval", np="polyval")
def polyval(p: Value, x: Value) -> Value:
    """The polynomial with coefficients `p`, highest power first, at each element of `x`."""
    if p.ndim != 1:
        raise ValueError("the coefficients must be a vector")
    y = filled(x.shape, 0, promote((p, x)))
    for position in range(p.size):
        y = y * x + p[position]
    return y


@op(name="np_inner", np="inner")
def inner(a: Value, b: Value) -> Value:
    """The sum of products over the last axis of each input."""
    return tensordot(a, b, axes=(-1, -1)) if a.ndim and b.ndim else a * b


@op(name="np_outer", np="outer")
def outer(a: Value, b: Value) -> Value:
    """The product of each element of one flattened input with each of the other."""
    return flat(a)[:, None] * flat(b)


@op(name="np_vdot", np="vdot")
def vdot(a: Value, b: Value) -> Value:
    """The sum of the products of the flattened inputs."""
    return inner(flat(a), flat(b))


@op(name="np_kron", np="kron")
def kron(a: Value, b: Value) -> Value:
    """The Kronecker product: a block of `b` times each element of `a`."""
    pairs = list(zip((1,) * (b.ndim - a.ndim) + a.shape, (1,) * (a.ndim - b.ndim) + b.shape, strict=True))
    blocks = a.reshape(sum([(m, 1) for m, _ in pairs], ())) * b.reshape(sum([(1, n) for _, n in pairs], ()))
    return blocks.reshape(tuple(map(prod, pairs)))


def _labelled(term: str, ndim: int | None, ellipsis: str) -> str:
    """One label for each axis. Without `ndim`, the term is the output's, where an ellipsis has all its labels."""
    before, dots, after = term.partition("...")
    if not set(before + after) <= set(ascii_letters):
        raise ValueError(f"subscripts must be letters and at most one ellipsis, not {term!r}")
    unnamed = len(ellipsis) if ndim is None else ndim - len(before + after)
    if unnamed < 0 or (unnamed and not dots):
        raise ValueError(f"the subscripts {term!r} do not match the number of axes")
    return before + ellipsis[len(ellipsis) - unnamed :] + after


def _parsed(subscripts: str, operands: tuple[Value, ...]) -> tuple[list[str], str]:
    written, arrow, output = subscripts.replace(" ", "").partition("->")
    if written.count(",") + 1 != len(operands):
        raise ValueError(f"{subscripts!r} does not have subscripts for exactly {len(operands)} operands")
    terms = [_labelled(term, x.ndim, _ELLIPSIS_LABELS) for term, x in zip(written.split(","), operands, strict=True)]
    counts = Counter("".join(terms))
    if not arrow:
        output = "..." + "".join(sorted(label for label in counts if counts[label] == 1 and label.isascii()))
    output = _labelled(output, None, "".join(sorted(label for label in counts if not label.isascii())))
    if len(set(output)) < len(output) or not set(output) <= set(counts):
        raise ValueError(f"each output subscript of {subscripts!r} must appear once, and belong to an operand")
    return terms, output


def _distinct(x: Value, labels: str) -> Term:
    """The diagonals that repeated labels select."""
    for label in [label for label, count in Counter(labels).items() for _ in range(count - 1)]:
        first, last = labels.index(label), labels.rindex(label)
        if x.shape[first] != x.shape[last]:
            raise ValueError(f"the axes that one operand calls {label!r} have different lengths")
        x = np_layout.diagonal(x, axis1=first, axis2=last)
        labels = labels[:first] + labels[first + 1 : last] + labels[last + 1 :] + label
    return x, labels


def _summed(term: Term, needed: str) -> Term:
    """The term without the axes that nothing else names."""
    x, labels = term
    if axes := tuple([axis for axis, label in enumerate(labels) if label not in needed]):
        x = x.sum(axes).astype(x.dtype)
    return x, "".join(label for label in labels if label in needed)


def _grouped(term: Term, groups: tuple[str, ...], lengths: dict[str, int]) -> Value:
    """The term with one axis for each group of labels."""
    x, labels = term
    x = x.transpose([labels.index(label) for label in "".join(groups)])
    return x.reshape(tuple([prod(lengths[label] for label in group) for group in groups]))


def _contracted(left: Term, right: Term, needed: str, lengths: dict[str, int]) -> Term:
    """The product of two terms, summed over the labels that are not needed, as a batch of matrix products."""
    left, right = _summed(left, needed + right[1]), _summed(right, needed + left[1])
    batch = "".join(label for label in left[1] if label in right[1] and label in needed)
    depth = "".join(label for label in left[1] if label not in needed)
    rows = "".join(label for label in left[1] if label not in right[1])
    columns = "".join(label for label in right[1] if label not in left[1])
    a, b = _grouped(left, (batch, rows, depth), lengths), _grouped(right, (batch, depth, columns), lengths)
    if not depth:
        y = a * b
    elif batch and not (rows or columns) and (a.shape[2] < _WORTH_BLAS or a.dtype.kind != "f"):
        y = (a[:, 0] * b[..., 0]).sum(1).astype(a.dtype)
    else:
        y = product(a, b)
    labels = batch + rows + columns
    return y.reshape(tuple([lengths[label] for label in labels])), labels


def _cheapest_pair(terms: list[Term], output: str, lengths: dict[str, int]) -> tuple[int, int, str]:
    """The two terms whose product frees the most memory, and the labels that the rest still need."""
    choices = []
    for second, (b, right) in enumerate(terms):
        for first, (a, left) in enumerate(terms[:second]):
            needed = output + "".join(term[1] for i, term in enumerate(terms) if i not in (first, second))
            size = prod(lengths[label] for label in set(left + right) if label in needed)
            choices.append((size - a.size - b.size, first, second, needed))
    return min(choices)[1:]


@op(name="np_einsum")
def einsum(*operands: Value, subscripts: str) -> Value:
    written, output = _parsed(subscripts, operands)
    dtype = promote(operands)
    terms = [_distinct(x.astype(dtype), labels) for x, labels in zip(operands, written, strict=True)]
    lengths: dict[str, int] = {}
    for x, labels in terms:
        for label, length in zip(labels, x.shape, strict=True):
            (lengths[label],) = broadcast_shapes(((lengths.get(label, 1),), (length,)))
    for position, (x, labels) in enumerate(terms):
        # An axis that is broadcast is the same as no axis.
        kept = "".join(label for label, length in zip(labels, x.shape, strict=True) if length == lengths[label])
        terms[position] = x.reshape(tuple([lengths[label] for label in kept])), kept
    while len(terms) > 1:
        first, second, needed = _cheapest_pair(terms, output, lengths)
        terms[first] = _contracted(terms[first], terms.pop(second), needed, lengths)
    return _grouped(_summed(terms[0], output), tuple(output), lengths)
