"""Fetching files, with checksums."""

import hashlib
import os
import tempfile
import warnings
from urllib.parse import urlsplit

from engine._formats.files import PathLike
from engine._runtime import lazy

_REPOSITORY = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"


def repository_url(path: str) -> str:
    """Where MXNet publishes a file, or its place on the mirror that MXNET_GLUON_REPO names."""
    return f"{os.environ.get('MXNET_GLUON_REPO', _REPOSITORY).rstrip('/')}/gluon/{path}"


def check_sha1(filename: PathLike, sha1_hash: str) -> bool:
    """Whether a file has this SHA-1, given in hexadecimal."""
    with open(filename, "rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest() == sha1_hash.lower()


def download(
    url: str,
    path: PathLike | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetch `url` into a file or a folder, by default the current one, and return the file's path.

    A file that is there already is kept, unless `overwrite` is set or it does not match `sha1_hash`. It is replaced
    only by a complete download that does match. A failed attempt is repeated up to `retries` times.
    """
    target = os.path.expanduser(path or "")
    if not os.path.basename(target) or os.path.isdir(target):
        name = os.path.basename(urlsplit(url).path)
        if name in ("", ".", ".."):
            raise ValueError(f"{url} does not end in a file name: give one in `path`")
        target = os.path.join(target, name)
    if retries < 0:
        raise ValueError(f"retries cannot be negative, got {retries}")
    if not overwrite and os.path.exists(target) and (not sha1_hash or check_sha1(target, sha1_hash)):
        return target
    if not verify_ssl:
        warnings.warn(f"the certificate of {url} is not being verified", stacklevel=2)

    pooch = lazy.load_extra("pooch", "download", f"downloading {url}")
    folder, name = os.path.split(os.path.abspath(target))
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".downloading-", dir=folder) as scratch:
        registry = {name: f"sha1:{sha1_hash}" if sha1_hash else None}
        source = pooch.Pooch(scratch, "", registry, {name: url}, retry_if_failed=retries)
        os.replace(source.fetch(name, downloader=pooch.HTTPDownloader(progressbar=True, verify=verify_ssl)), target)
    return target
