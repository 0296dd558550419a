"""Sliding windows in plain NumPy, tap by tap."""

import numpy as np


def taps(x, kernel, stride, dilate, pad, fill=0.0, count=None):
    """The padded image, and for each tap the view of it that the windows see."""
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilate, strict=True)]
    count = count or [(n + 2 * p - w) // s + 1 for n, p, w, s in zip(x.shape[2:], pad, spans, stride, strict=True)]
    margins = [(p, p + w + s) for p, w, s in zip(pad, spans, stride, strict=True)]
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), *margins], constant_values=fill)
    views = {}
    for tap in np.ndindex(*kernel):
        key = [slice(t * d, t * d + n * s, s) for t, d, n, s in zip(tap, dilate, count, stride, strict=True)]
        views[tap] = padded[(..., *key)]
    return padded[(..., *[slice(p, p + n) for p, n in zip(pad, x.shape[2:], strict=True)])], views


def convolution(x, weight, dy, groups, **geometry):
    """The result and, for its gradient `dy(shape)`, those of the image and the weight."""

    def grouped(images):
        return images.reshape(len(images), groups, images.shape[1] // groups, np.prod(images.shape[2:]))

    _, views = taps(x, **geometry)
    dx, d_views = taps(np.zeros(x.shape), **geometry)
    y = np.zeros((len(x), len(weight), *next(iter(views.values())).shape[2:]))
    dy, dw = grouped(dy(y.shape)), np.zeros(weight.shape)
    for tap, view in views.items():
        filters = weight[(..., *tap)].reshape(groups, -1, weight.shape[1])
        y += (filters @ grouped(view)).reshape(y.shape)
        d_views[tap] += (filters.swapaxes(1, 2) @ dy).reshape(view.shape)
        dw[(..., *tap)] = (dy @ grouped(view).swapaxes(2, 3)).sum(0).reshape(weight.shape[:2])
    return y, dx, dw


def pooling(x, dy, pool_type, count, **geometry):
    """The result of "max" or "sum", and the image's gradient."""
    geometry |= {"dilate": (1,) * len(count), "count": count}
    seen = np.stack(list(taps(x, fill=-np.inf if pool_type == "max" else 0, **geometry)[1].values()))
    dx, d_views = taps(np.zeros(x.shape), **geometry)
    for position, view in enumerate(d_views.values()):
        view += dy * (pool_type == "sum" or seen.argmax(0) == position)
    return getattr(seen, pool_type)(0), dx
