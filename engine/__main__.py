"""`python -m engine COMMAND ...`"""

import argparse
import pkgutil
import sys

# Each function takes the arguments after the command's name, and returns the exit status or an error message.
COMMANDS = {
    "demo": ("engine.demo:main", "train a small image classifier: demo, or demo --data FOLDER"),
    "run": ("engine._dropin.commands:run", "run an unmodified MXNet program: run script.py, or run -m module"),
    "dropin": ("engine._dropin.commands:dropin", "make `import mxnet` mean engine in this whole environment"),
    "profile": ("engine.profiler._command:profile", "run a program as `run` does, and say where its time went"),
    "diagnose": ("engine._diagnose:diagnose", "print what a bug report needs"),
}


def main(arguments: list[str]) -> int | str:
    parser = argparse.ArgumentParser(prog="python -m engine")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    function, _ = COMMANDS[parser.parse_args(arguments[:1]).command]
    return pkgutil.resolve_name(function)(arguments[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
