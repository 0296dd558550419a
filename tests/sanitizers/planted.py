"""Shows that the sanitizer is watching the core: plants a fault there in a child process, and expects the report."""

import ctypes
import os
import subprocess
import sys

from engine._core import storage, tiles
from tests.conformance.faults import exported

BLOCK = 1 << 16  # bytes: more than a tile program takes

allocate = exported(storage, "allocate", ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
deallocate = exported(storage, "deallocate", None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
write_tile_program = exported(tiles, "assign_slots", None, ctypes.c_void_p)


def empty_tile_program():
    return ctypes.c_void_p(ctypes.memset(allocate(BLOCK, 0), 0, BLOCK))


def race():
    # Native threads, because handing over the GIL would order the writes.
    libc, program, threads = ctypes.CDLL(None), empty_tile_program(), [ctypes.c_ulong(), ctypes.c_ulong()]
    for thread in threads:
        libc.pthread_create(ctypes.byref(thread), None, write_tile_program, program)
    for thread in threads:
        libc.pthread_join(thread, None)


def use_after_free():
    program = empty_tile_program()
    deallocate(program, BLOCK, 0)
    write_tile_program(program)


def main():
    fault, report = {"thread": (race, "data race"), "address": (use_after_free, "heap-use-after-free")}[
        os.environ["SANITIZE"]
    ]
    if sys.argv[1:] == ["child"]:
        return fault()
    to_stderr = {name: f"{os.environ[name]} log_path=stderr" for name in ("TSAN_OPTIONS", "ASAN_OPTIONS")}
    child = subprocess.run(
        [sys.executable, __file__, "child"], env=os.environ | to_stderr, capture_output=True, text=True, timeout=120
    )
    if not (child.returncode and report in child.stderr and "engine/_core/tiles" in child.stderr):
        sys.exit(f"the planted {report} was not reported\n{child.stderr}")
    print(f"the planted {report} was reported")


if __name__ == "__main__":
    main()
