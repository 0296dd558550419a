"""Decoding and encoding images."""

import contextlib
from typing import Any

import numpy as np

from engine._formats.files import FormatError, PathLike, blaming, read_bytes
from engine._pixels.opencv import Image, opencv
from engine._runtime.errors import MXNetError


def decode_as_opencv(data: Any, flags: int) -> Image:
    """What `cv2.imdecode` gives, or an error in place of its None."""
    cv2, encoded = opencv(), np.frombuffer(data, np.uint8)
    try:
        image = cv2.imdecode(encoded, flags) if encoded.size else None
    except cv2.error as error:
        raise FormatError(f"cannot decode an image of {encoded.size} bytes: {error.err}") from None
    if image is None:
        problem = "it is truncated, damaged or in an unknown format"
        raise FormatError(f"cannot decode an image of {encoded.size} bytes, starting {bytes(encoded[:8])!r}: {problem}")
    return image


def decode(data: Any, flag: int = 1, to_rgb: bool = True) -> Image:
    """A uint8 image with three channels (`flag=1`) or one (`flag=0`). EXIF rotation is not applied."""
    cv2 = opencv()
    if flag not in (0, 1):
        raise MXNetError(f"flag must be 1 for colour or 0 for grey, got {flag!r}")
    if flag == 0:
        return decode_as_opencv(data, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION)[:, :, None]
    return decode_as_opencv(
        data, (cv2.IMREAD_COLOR_RGB if to_rgb else cv2.IMREAD_COLOR) | cv2.IMREAD_IGNORE_ORIENTATION
    )


def encode(image: Image, extension: str, quality: int) -> bytes:
    """A BGR or grey image as a JPEG of that quality, or a PNG of that compression level."""
    cv2 = opencv()
    if extension.lower() in (".jpg", ".jpeg"):
        options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    elif extension.lower() == ".png":
        options = [cv2.IMWRITE_PNG_COMPRESSION, min(quality, 9)]
    else:
        raise ValueError(f"the image format must be .jpg, .jpeg or .png, got {extension!r}")
    with contextlib.suppress(cv2.error):
        succeeded, encoded = cv2.imencode(extension, image, options)
        if succeeded:
            return encoded.tobytes()
    raise MXNetError(f"cannot encode an image of shape {image.shape} and dtype {image.dtype} as {extension}")


def read(uri: PathLike, flag: int = 1, to_rgb: bool = True) -> Image:
    """`decode` for a file."""
    data = read_bytes(uri)
    with blaming(uri):
        return decode(data, flag, to_rgb)
