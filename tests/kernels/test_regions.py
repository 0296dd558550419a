"""Pooling over regions and suppressing boxes, against plain loops."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from engine import autograd, nd

# Inside, over the edges, a point, outside, and of no image.
ROIS = np.array([[0, 1, 1, 6, 4], [1, -4, -3, 12, 9], [1, 4, 4, 4, 4], [0, 20, 20, 30, 30], [-1, 0, 0, 2, 2]])


def shares(start, size, cells, samples, length):
    """Each pixel's share in each cell, along one axis."""
    samples = samples if samples > 0 else math.ceil(size / cells)
    places = start + size * (np.arange(cells * samples) + 0.5) / (cells * samples)
    tents = np.maximum(1 - abs(places.clip(0, length - 1)[:, None] - np.arange(length)), 0)
    return (tents * ((places >= -1) & (places <= length))[:, None]).reshape(cells, samples, length).mean(1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("samples", [-1, 1, 5])
@pytest.mark.parametrize("sensitive", [False, True])
def test_aligned_regions_and_their_gradient(rng, dtype, samples, sensitive):
    x, dy = rng.standard_normal((2, 27, 2, 3, 7, 8) if sensitive else (2, 27, 7, 8)), rng.random((5, 27, 2, 3))
    y, dx, axes = np.zeros_like(dy), np.zeros_like(x), "cijhw" if sensitive else "chw"
    for r, (image, left, top, right, bottom) in enumerate(ROIS[:-1]):
        down = shares(0.9 * top, max(0.9 * (bottom - top), 1), 2, samples, 7)
        across = shares(0.9 * left, max(0.9 * (right - left), 1), 3, samples, 8)
        y[r] = np.einsum(f"{axes},ih,jw->cij", x[image], down, across)
        dx[image] += np.einsum(f"cij,ih,jw->{axes}", dy[r], down, across)
    images = nd.array(x.reshape(2, -1, 7, 8), dtype=dtype)
    images.attach_grad()
    with autograd.record():
        cells = nd.contrib.ROIAlign(images, nd.array(ROIS, dtype=dtype), (2, 3), 0.9, samples, sensitive)
    cells.backward(nd.array(dy, dtype=dtype))
    assert_allclose(cells.asnumpy(), y, atol=100 * np.finfo(dtype).eps)
    assert_allclose(images.grad.asnumpy().reshape(x.shape), dx, atol=100 * np.finfo(dtype).eps)


def test_a_pixel_without_a_share_may_be_infinite():
    image = nd.array([[[[1, np.inf], [np.inf, np.inf]]]])
    assert nd.contrib.ROIAlign(image, nd.array([[0, 0, 0, 1, 1]]), (1, 1), 1, aligned=True).asscalar() == 1


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("channels", [1, 4, 7])
def test_pooled_regions_take_the_first_maximum_or_nan(rng, dtype, channels):
    x = rng.choice([-np.inf, -1, 0, 2, np.inf, np.nan], (2, channels, 7, 8), p=[0.4, 0.2, 0.2, 0.1, 0.05, 0.05])
    y, dx = np.zeros((5, channels, 2, 4)), np.zeros_like(x)
    for (r, (image, left, top, right, bottom)), c, i, j in itertools.product(
        enumerate(ROIS[:-1]), range(channels), range(2), range(4)
    ):
        window = [
            slice(max(first + math.floor(at * size), 0), max(first + math.ceil((at + 1) * size), 0))
            for first, at, size in ((top, i, (bottom - top + 1) / 2), (left, j, (right - left + 1) / 4))
        ]
        if (cell := x[image, c, *window]).size:
            y[r, c, i, j] = cell.max()
            dx[image, c, *window].flat[cell.argmax()] += 1
    images = nd.array(x, dtype=dtype)
    images.attach_grad()
    with autograd.record():
        cells = nd.ROIPooling(images, nd.array(ROIS, dtype=dtype), (2, 4), 1)
    cells.backward()
    assert_array_equal(cells.asnumpy(), y)
    assert_array_equal(images.grad.asnumpy(), dx)


@pytest.mark.parametrize(("count", "threshold"), [(1, 0.5), (64, 1), (65, 1), (500, 0.3)])
def test_suppression_is_greedy_within_each_class(rng, count, threshold):
    rows = rng.random((3, count, 6))
    rows[..., 0], rows[..., 4:] = rows[..., 0] // 0.5, rows[..., 2:4] + rows[..., 4:] / 4
    found = nd.contrib.box_nms(nd.array(rows, dtype="float64"), threshold, id_index=0).asnumpy()
    for boxes, result in zip(rows, found, strict=True):
        boxes, kept = boxes[np.argsort(-boxes[:, 1])], []
        low, high, areas = boxes[:, 2:4], boxes[:, 4:], (boxes[:, 4:] - boxes[:, 2:4]).prod(1)
        shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
        clashes = (shared / (areas[:, None] + areas - shared) > threshold) & (boxes[:, :1] == boxes[:, 0])
        for i in range(count):
            kept += [] if clashes[i, kept].any() else [i]
        assert_array_equal(result, np.r_[boxes[kept], np.full((count - len(kept), 6), -1)])
