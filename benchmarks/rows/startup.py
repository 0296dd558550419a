"""Starting a process."""

from __future__ import annotations

import subprocess
import sys

from benchmarks.harness import Work, row

MOST_MEGABYTES = 45


@row(f"`import`, whole process, in under {MOST_MEGABYTES} MB", peer="mxnet", reach=6, goal=10, others=("numpy",))
def import_time(library: str) -> Work:
    # Our submodules load on first use, so the array module is asked for too.
    use = "" if library == "numpy" else "mx.nd.zeros(1);"
    source = f"import {library} as mx; {use} print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"

    def work() -> int:
        return int(subprocess.check_output([sys.executable, "-c", source]))

    return work, 1, lambda kilobytes: library != "engine" or kilobytes < MOST_MEGABYTES * 1024
