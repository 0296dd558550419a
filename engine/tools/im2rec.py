"""Lists a folder of images (--list), or packs the images of each list PREFIX*.lst into a record file and an index."""

import argparse
import collections
import os
import random
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from engine import recordio
from engine._formats.files import blaming, read_bytes, replacing
from engine._formats.records import frame
from engine._formats.tables import ListedImage, read_image_list
from engine._pixels import codec, geometry
from engine._runtime.errors import MXNetError

_SHUFFLE_SEED = 100  # MXNet's, so that a folder splits into the same training and validation sets
_IMAGES_AHEAD_PER_THREAD = 8


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m engine.tools.im2rec", description=__doc__)
    parser.add_argument("prefix", help="how the paths of the .lst, .rec and .idx files start")
    parser.add_argument("root", help="the folder of images")
    add = parser.add_argument_group("listing").add_argument
    add("--list", action="store_true", help="write lists instead of record files")
    add("--recursive", action="store_true", help="look in subfolders too, and give each its own label")
    add("--exts", nargs="+", default=[".jpeg", ".jpg", ".png"], help="file endings to list (default: .jpeg .jpg .png)")
    add("--chunks", type=int, default=1, help="split the images among this many lists")
    add("--train-ratio", type=float, default=1.0, help="the share for PREFIX_train.lst; the rest is PREFIX_val.lst")
    add("--test-ratio", type=float, default=0.0, help="the share for PREFIX_test.lst")
    add("--no-shuffle", dest="shuffle", action="store_false", help="keep the images in order of name")
    add = parser.add_argument_group("packing").add_argument
    add("--pass-through", action="store_true", help="store the files as they are")
    add("--resize", type=int, default=0, help="give the shorter side this length")
    add("--center-crop", action="store_true", help="keep the central square")
    add("--encoding", choices=[".jpg", ".png"], default=".jpg")
    add("--quality", type=int, default=95, help="JPEG quality, 1-100, or PNG compression, 0-9 (default: 95)")
    add("--color", type=int, choices=[-1, 0, 1], default=1, help="1: colour (default), 0: grey, -1: as stored")
    add("--pack-label", action="store_true", help="store all of a line's labels, not just the first")
    add("--num-thread", type=int, default=1, help="encode on this many threads; the order stays the list's")
    options = parser.parse_args(arguments)
    if not os.path.isdir(options.root):
        parser.error(f"{options.root} is not a folder")
    if min(options.chunks, options.num_thread) < 1:
        parser.error("--chunks and --num-thread must be at least 1")
    if min(options.train_ratio, options.test_ratio) < 0 or options.train_ratio + options.test_ratio > 1 + 1e-9:
        parser.error(f"--train-ratio {options.train_ratio} and --test-ratio {options.test_ratio} must be shares of 1")
    if options.pass_through and (options.resize or options.center_crop):
        parser.error("--pass-through cannot --resize or --center-crop")
    return options


def _folders(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """`folder` and all below it, in order of name. Links are followed unless they lead back up."""
    real = folder.resolve()
    if real not in ancestors:
        yield folder
        for child in sorted(filter(Path.is_dir, folder.iterdir())):
            yield from _folders(child, ancestors | {real})


def _find_images(options: argparse.Namespace) -> list[str]:
    """The lines of a list."""
    root, label = Path(options.root), 0
    lines: list[str] = []
    endings = tuple(ending.lower() for ending in options.exts)
    for folder in _folders(root) if options.recursive else [root]:
        files = [file for file in sorted(folder.iterdir()) if file.name.lower().endswith(endings) and file.is_file()]
        for file in files:
            name = str(file.relative_to(root))
            if name != name.strip() or any(
                character in "\t\r\n" or "\ud800" <= character <= "\udfff" for character in name
            ):
                raise MXNetError(f"a list cannot name {name!r}: rename it in UTF-8, without tabs or line breaks")
            lines.append(f"{len(lines)}\t{label:f}\t{name}\n")
        if files and options.recursive:
            print(folder.relative_to(root), label)
            label += 1
    if not lines:
        raise MXNetError(
            f"no {' or '.join(endings)} files in {root}" + ("" if options.recursive else "; try --recursive")
        )
    return lines


def write_lists(options: argparse.Namespace) -> None:
    lines = _find_images(options)
    if options.shuffle:
        random.Random(_SHUFFLE_SEED).shuffle(lines)
    size = -(-len(lines) // options.chunks)
    tests, trains = int(size * options.test_ratio), int(size * options.train_ratio)
    for number in range(options.chunks):
        chunk = lines[number * size : (number + 1) * size]
        splits = {"_test": chunk[:tests], "_train": chunk[tests : tests + trains], "_val": chunk[tests + trains :]}
        for suffix, split in ({"": chunk} if options.train_ratio == 1 else splits).items():
            if split:
                path = options.prefix + (f"_{number}" if options.chunks > 1 else "") + f"{suffix}.lst"
                with replacing(path) as file:
                    file.write("".join(split).encode())
                print(f"Listed {len(split)} images in {path}")


def _record(row: ListedImage, options: argparse.Namespace) -> bytes:
    header = recordio.IRHeader(
        0, row.labels if options.pack_label and len(row.labels) > 1 else row.labels[0], row.key, 0
    )
    path = os.path.join(options.root, row.path)
    encoded = read_bytes(path)
    if options.pass_through:
        return recordio.pack(header, encoded)
    with blaming(path):
        image = codec.decode_as_opencv(encoded, options.color)
    image = image.reshape(*image.shape[:2], -1)
    if options.center_crop:
        image = geometry.crop(image, geometry.center_box(image, (min(image.shape[:2]),) * 2))
    if options.resize:
        image = geometry.resize_short(image, options.resize, geometry.LINEAR)
    return recordio.pack_img(header, image, options.quality, options.encoding)


def _records(listing: Path, options: argparse.Namespace) -> Iterator[tuple[int, Future[bytes]]]:
    pending: collections.deque[tuple[int, Future[bytes]]] = collections.deque()
    with ThreadPoolExecutor(options.num_thread) as pool:
        for row in read_image_list(listing):
            pending.append((row.key, pool.submit(_record, row, options)))
            if len(pending) > options.num_thread * _IMAGES_AHEAD_PER_THREAD:
                yield pending.popleft()
        yield from pending


def pack_list(listing: Path, options: argparse.Namespace) -> int:
    """Write the .rec and .idx beside `listing`, and return how many images could not be read."""
    packed = skipped = 0
    with replacing(listing.with_suffix(".idx")) as index, replacing(listing.with_suffix(".rec")) as records:
        for key, record in _records(listing, options):
            try:
                framed = frame(record.result())
            except MXNetError as error:
                print(f"Skipped: {error}", file=sys.stderr)
                skipped += 1
                continue
            index.write(f"{key}\t{records.tell()}\n".encode())
            records.write(framed)
            packed += 1
            if packed % 1000 == 0:
                print(f"{packed} images", flush=True)
        if not packed:
            raise MXNetError(f"{listing} names no image that can be read under {options.root}")
    print(f"Packed {packed} images in {listing.with_suffix('.rec')}")
    return skipped


def main(arguments: list[str] | None = None) -> int | str:
    options = _parse(arguments)
    try:
        if options.list:
            write_lists(options)
            return 0
        prefix = Path(options.prefix)
        folder, start = (
            (prefix, "") if prefix.is_dir() and not os.path.exists(f"{prefix}.lst") else (prefix.parent, prefix.name)
        )
        listings = [file for file in sorted(folder.glob("*.lst")) if file.name.startswith(start)]
        if not listings:
            return f"im2rec: there is no list {options.prefix}*.lst; write one with --list"
        skipped = sum(pack_list(listing, options) for listing in listings)
    except (MXNetError, OSError, ImportError) as error:
        return f"im2rec: {error}"
    return f"im2rec: {skipped} images could not be read and were left out" if skipped else 0


if __name__ == "__main__":
    sys.exit(main())
