"""`python -m engine profile`. It starts a fresh interpreter as `run` does, with this module as its main program."""

from __future__ import annotations

import argparse
import importlib.util
import os
import runpy
import sys

from engine._dropin.commands import run
from engine._runtime import launcher, lazy, process, timeline
from engine.profiler import _session, _tables


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m engine profile", description="Run an unmodified program, and say where its time went."
    )
    parser.add_argument("-o", "--output", default="profile.json", help="the Chrome trace (default: %(default)s)")
    parser.add_argument("--picture", help="the timeline (default: the trace's name with .png, if matplotlib is there)")
    parser.add_argument(
        "--window", nargs=2, type=float, metavar=("FROM", "TO"), help="seconds to draw (default: some from the middle)"
    )
    parser.add_argument("--top", type=int, default=10, help="rows in each table (default: %(default)s)")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)
    if not (options.is_module or os.path.exists(options.program)):
        parser.error(f"there is no file {options.program!r}")
    if options.top < 1:
        parser.error(f"--top must be at least 1, got {options.top}")
    if options.window and not 0 <= options.window[0] < options.window[1] < 1e9:
        parser.error(f"--window needs a start and a later end, got {options.window}")
    if importlib.util.find_spec("matplotlib"):
        options.picture = options.picture or os.path.splitext(options.output)[0] + ".png"
    elif options.picture or options.window:
        parser.error("the picture needs matplotlib: pip install 'engine[plot]'")
    for name in ("output", "picture"):
        if path := getattr(options, name):
            setattr(options, name, path := os.path.abspath(launcher.own_file(path)))
            if os.path.isdir(path) or not os.access(os.path.dirname(path), os.W_OK):
                parser.error(f"cannot write {path}")
            if os.path.exists(path) and not options.is_module and os.path.samefile(path, options.program):
                parser.error(f"the {name} would overwrite the program, {path}")
    return options


def profile(arguments: list[str]) -> int | str:
    _parse(arguments)
    return run(["-m", __name__, *arguments])


def _report(options: argparse.Namespace, origin: int) -> None:
    session = _session.current
    session.stop()
    records = session.records()
    lines = [f"\nengine profile: {_tables.summary(session.statistics(), session.lanes.names, options.top)}\n"]
    try:
        session.dump(finished=True)
        lines.append(f"Wrote {session.config.filename}, which ui.perfetto.dev opens.")
        if options.picture:
            picture = lazy.load("engine.profiler._picture")
            picture.draw(records, session.lanes.names, options.picture, origin, options.window)
            lines.append(f"Drew {options.picture}.")
        else:
            lines.append("With matplotlib installed, this also draws the timeline.")
    except (OSError, ValueError) as error:
        lines.append(f"Nothing more was saved: {error}")
    sys.stdout.flush()
    print("\n".join(lines), file=sys.stderr)


def _main() -> None:
    options = _parse(sys.argv[1:])
    sys.argv = [options.program, *options.arguments]
    parent, origin = os.getpid(), timeline.now()
    process.last_words.append(lambda: _report(options, origin) if os.getpid() == parent else None)
    _session.current.configure(_session.Config.of({"filename": options.output}))
    _session.current.start()
    if options.is_module:
        runpy.run_module(options.program, run_name="__main__", alter_sys=True)
    else:
        if not sys.flags.safe_path:
            sys.path[0] = os.path.dirname(os.path.realpath(options.program))
        runpy.run_path(options.program, run_name="__main__")


if __name__ == "__main__":
    _main()
