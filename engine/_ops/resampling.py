"""Images of shape (batch, channels, height, width), padded, cropped, or read between their pixels."""

from __future__ import annotations

from math import prod
from typing import Any

from engine._ops.declare import op
from engine._ops.elementwise import filled
from engine._ops.gathering import positions
from engine._ops.layers.arguments import require_images, working
from engine._ops.layers.interpolation import interpolate
from engine._ops.layout import along, concat, stack
from engine._ops.products import product
from engine._ops.shapes import as_shape
from engine._ops.tracing import Value, constant


@op(name="Pad", nd="pad Pad", method=True)
def pad(x: Value, *, mode: str, pad_width: Any, constant_value: float = 0) -> Value:
    """The input with a "constant", its "edge" or its mirror image ("reflect") around it.

    `pad_width` holds the widths before and after the first axis, then those of the second, and so on.
    """
    widths = as_shape(pad_width)
    if len(widths) != 2 * x.ndim or min(widths, default=0) < 0:
        raise ValueError(f"pad_width must hold two widths for each axis, none negative, not {pad_width}")
    if mode not in ("constant", "edge", "reflect"):
        raise ValueError(f"mode must be constant, edge or reflect, not {mode!r}")
    for axis, (before, after) in enumerate(zip(widths[::2], widths[1::2], strict=True)):
        if not before and not after:
            continue
        shapes = [(*x.shape[:axis], width, *x.shape[axis + 1 :]) for width in (before, after)]
        if mode == "constant":
            sides = [filled(shape, constant_value, x.dtype) for shape in shapes]
        elif mode == "edge":
            sides = [
                x[along(axis, slice(1))].broadcast_to(shapes[0]),
                x[along(axis, slice(-1, None))].broadcast_to(shapes[1]),
            ]
        elif max(before, after) < x.shape[axis]:
            sides = [x[along(axis, slice(before, 0, -1))], x[along(axis, slice(-2, -2 - after, -1))]]
        else:
            raise ValueError(f"a reflection must be narrower than its axis, which has length {x.shape[axis]}")
        x = concat(sides[0], x, sides[1], dim=axis)
    return x


@op(name="Crop", nd="Crop")
def crop(*data: Value, offset: Any = (0, 0), h_w: Any = (0, 0), center_crop: bool = False) -> Value:
    """A window of the first input, as large as the second input or else as `h_w`, at `offset` or in the middle."""
    require_images(x := data[0])
    size = data[1].shape[2:] if len(data) > 1 else as_shape(h_w)
    spare = [length - wanted for length, wanted in zip(x.shape[2:], size, strict=True)]
    starts = [each // 2 for each in spare] if center_crop else as_shape(offset)
    if min(size) < 1 or any(not 0 <= start <= most for start, most in zip(starts, spare, strict=True)):
        raise ValueError(f"a window of size {size} at {tuple(starts)} does not fit")
    return x[:, :, starts[0] : starts[0] + size[0], starts[1] : starts[1] + size[1]]


@op(name="BilinearSampler", nd="BilinearSampler")
def bilinear_sampler(x: Value, grid: Value, *, cudnn_off: bool | None = None) -> Value:
    """The images at the points whose x and y, from -1 to 1, are the two channels of `grid`. Outside they are 0."""
    require_images(x)
    if grid.ndim != 4 or grid.shape[:2] != (x.shape[0], 2):
        raise ValueError(f"grid must have shape ({x.shape[0]}, 2, height, width)")
    planes, (height, width) = working(x), x.shape[2:]
    points = grid.astype(planes.dtype).reshape((*grid.shape[:2], prod(grid.shape[2:])))
    places = (points + 1) * constant([[(width - 1) / 2], [(height - 1) / 2]], planes.dtype)
    values = interpolate(planes, places, slopes=(False, False))
    return values.reshape((*x.shape[:2], *grid.shape[2:])).astype(x.dtype)


@op(name="GridGenerator", nd="GridGenerator")
def grid_generator(x: Value, *, transform_type: str, target_shape: Any = (0, 0)) -> Value:
    """A grid for `BilinearSampler`, from rows of six "affine" coefficients or from a "warp" of each pixel."""
    if transform_type not in ("affine", "warp"):
        raise ValueError(f"transform_type must be affine or warp, not {transform_type!r}")
    height, width = size = as_shape(target_shape) if transform_type == "affine" else x.shape[2:]
    if min(size) < 2 or x.shape[1:] != ((6,) if transform_type == "affine" else (2, *size)):
        raise ValueError(
            "expected shape (batch, 6) and a target_shape, or (batch, 2, height, width), both sides over 1"
        )
    columns, rows = positions(width).astype(x.dtype), positions(height).astype(x.dtype)[:, None]
    if transform_type == "warp":
        return stack((columns + x[:, 0]) / ((width - 1) / 2), (rows + x[:, 1]) / ((height - 1) / 2), axis=1) - 1
    lines = columns / ((width - 1) / 2) - 1, rows / ((height - 1) / 2) - 1, filled((), 1, x.dtype)
    points = stack(*[line.broadcast_to(size) for line in lines]).reshape((3, height * width))
    return product(x.reshape((x.shape[0], 2, 3)), points).reshape((x.shape[0], 2, *size))


@op(name="SpatialTransformer", nd="SpatialTransformer")
def spatial_transformer(
    x: Value,
    loc: Value,
    *,
    target_shape: Any = (0, 0),
    transform_type: str = "affine",
    sampler_type: str = "bilinear",
    cudnn_off: bool | None = None,
) -> Value:
    """Each image resampled to `target_shape`, through the affine map whose six coefficients are its row of `loc`."""
    if (transform_type, sampler_type) != ("affine", "bilinear"):
        raise ValueError("transform_type must be affine, and sampler_type bilinear")
    return bilinear_sampler(x, grid_generator(loc, transform_type=transform_type, target_shape=target_shape))
