"""`python -m engine run` and `python -m engine dropin`."""

import argparse
import os
import site
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

_MXNET_FOLDER = Path(__file__).absolute().with_name("path")
# The last line of the .pth file. It must stay quiet if engine has been removed since.
_START_UP = "import importlib.machinery as m; m.PathFinder.find_spec(n := '_engine_dropin') and __import__(n)\n"
_RUN_USAGE = """\
usage: python -m engine run script.py [arguments]
       python -m engine run -m module [arguments]

Runs the program as `python` would, with `import mxnet` resolving to engine there and in its child processes."""


def _search_path() -> list[str]:
    """The folders that let any interpreter of this environment import both mxnet and engine."""
    root = _MXNET_FOLDER.parents[2]
    installed = root.resolve() in {
        Path(each).resolve() for each in [*site.getsitepackages(), site.getusersitepackages()]
    }
    return [str(_MXNET_FOLDER)] if installed else [str(_MXNET_FOLDER), str(root)]


def _interpreter_options() -> list[str]:
    """What stood between `python` and `-m engine`."""
    options = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    if options[-1:] == ["engine"]:
        options.pop()
    flags = options.pop().removesuffix("engine").removesuffix("m")  # -m may end a group, as in -um
    return [*options, flags] if flags.startswith("-") and flags != "-" else options


def run(arguments: list[str]) -> int | str:
    """Become a plain interpreter running the program, so that argv, __main__, tracebacks and signals are Python's."""
    if arguments[:1] in (["-h"], ["--help"]):
        print(_RUN_USAGE)
        return 0
    if not arguments:
        print(_RUN_USAGE, file=sys.stderr)
        return 2
    if sys.flags.ignore_environment:
        return "run works through PYTHONPATH, which -E and -I turn off: use `python -m engine dropin on` instead"
    first, *last = _search_path()
    if os.pathsep in first:
        return (
            f"PYTHONPATH cannot name {first}, which contains {os.pathsep!r}: use `python -m engine dropin on` instead"
        )
    search_path = os.pathsep.join(filter(None, [first, os.environ.get("PYTHONPATH"), *last]))
    command = [sys.executable, *_interpreter_options(), *arguments]
    os.execve(sys.executable, command, {**os.environ, "PYTHONPATH": search_path})


def _installed_mxnet() -> str | None:
    """Where another mxnet is installed in this environment, if one is."""
    folders = [*site.getsitepackages(), *sys.path[0 if sys.flags.safe_path else 1 :]]
    spec = PathFinder.find_spec("mxnet", [each for each in folders if Path(each).parts[-2:] != ("_dropin", "path")])
    return spec.origin if spec else None


def dropin(arguments: list[str]) -> int | str:
    parser = argparse.ArgumentParser(
        prog="python -m engine dropin", description="Make `import mxnet` mean engine in this whole environment."
    )
    parser.add_argument("state", choices=["on", "off"])
    state = parser.parse_args(arguments).state
    switch = Path(sysconfig.get_path("purelib"), "engine-dropin.pth")
    instead = "`python -m engine run script.py` works without changing anything."
    try:
        if state == "off":
            was_on = switch.exists()
            switch.unlink(missing_ok=True)
            print(f"Drop-in is off: removed {switch}" if was_on else "Drop-in was already off.")
            return 0
        if sys.prefix == sys.base_prefix and not Path(sys.prefix, "conda-meta").is_dir():
            return f"Refused: {sys.prefix} is not a virtual environment. {instead}"
        if other := _installed_mxnet():
            return f"Refused: MXNet is installed at {other}. Uninstall it first; {instead}"
        switch.write_text("".join(f"{folder}\n" for folder in _search_path()) + _START_UP)
    except OSError as error:
        return f"Cannot change {switch}: {error.strerror}. {instead}"
    print(f"Drop-in is on: `import mxnet` now gives engine in {sys.prefix}")
    print(f"Wrote {switch}, which `python -m engine dropin off` removes.")
    return 0
