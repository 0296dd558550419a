"""MXNet's profiler, on the core's own trace. docs/profiling.md describes what it records."""

from __future__ import annotations

import warnings
from typing import Any

from engine._ops.layers.arguments import require_choice
from engine._runtime.errors import MXNetError, refuser
from engine.profiler import _session, _tables
from engine.profiler._marks import Counter, Domain, Event, Frame, Marker, Task

__all__ = [
    "Counter",
    "Domain",
    "Event",
    "Frame",
    "Marker",
    "Task",
    "dump",
    "dump_profile",
    "dumps",
    "pause",
    "profiler_set_config",
    "profiler_set_state",
    "resume",
    "set_config",
    "set_state",
]


def _check_process(profile_process: str) -> None:
    require_choice("profile_process", profile_process, ("worker", "server"))
    if profile_process == "server":
        raise MXNetError("there is no server process to profile: distributed training runs on MPI, with workers only")


def set_config(*, profile_process: str = "worker", **options: Any) -> None:
    """Choose what is recorded and where it goes. An option that is left out returns to its default.

    Parameters
    ----------
    filename : the Chrome trace that `dump` writes; "profile.json"
    profile_imperative : single operators and Python tasks; True
    profile_symbolic : compiled graphs, and the kernels inside anything that runs several; True
    profile_memory : the counters of memory and pending tasks; True
    profile_api : waits; True
    profile_all : all four, whatever they say
    continuous_dump, dump_period : also dump every so many seconds; False, 1.0
    aggregate_stats : a speed hint, not needed here: `dumps` always has statistics
    """
    _check_process(profile_process)
    _session.current.configure(_session.Config.of(options))


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Start ("run") or stop recording. Work is recorded when it runs, so call `waitall` before stopping."""
    _check_process(profile_process)
    require_choice("state", state, ("run", "stop"))
    if state == "run":
        _session.current.start()
    else:
        _session.current.stop()


def pause(profile_process: str = "worker") -> None:
    """Stop recording until `resume`."""
    set_state("stop", profile_process)


def resume(profile_process: str = "worker") -> None:
    """Record again after `pause`."""
    set_state("run", profile_process)


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Add what has been recorded since the last dump to the file, which is valid JSON after every dump.

    With `finished`, recording stops, and a later recording starts the file afresh.
    """
    _check_process(profile_process)
    _session.current.dump(finished)


def dumps(reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False) -> str:
    """Statistics of all that has been recorded, as a "table" or "json". With `reset`, they then start from nothing."""
    require_choice("format", format, ("table", "json"))
    require_choice("sort_by", sort_by, ("total", "avg", "min", "max", "count"))
    sections = _tables.sections(_session.current.statistics(reset), sort_by, ascending)
    return _tables.as_table(sections) if format == "table" else _tables.as_json(sections)


def _deprecated(old: str, new: str) -> None:
    warnings.warn(f"profiler.{old} is deprecated: use profiler.{new}", DeprecationWarning, stacklevel=3)


def profiler_set_config(mode: str = "symbolic", filename: str = "profile.json") -> None:
    """The old spelling of `set_config`. `mode` is "symbolic" or "all"."""
    _deprecated("profiler_set_config", "set_config")
    require_choice("mode", mode, ("symbolic", "all"))
    set_config(profile_imperative=mode == "all", filename=filename)


def profiler_set_state(state: str = "stop") -> None:
    """The old spelling of `set_state`."""
    _deprecated("profiler_set_state", "set_state")
    set_state(state)


def dump_profile() -> None:
    """The old spelling of `dump`."""
    _deprecated("dump_profile", "dump")
    dump()


__getattr__ = refuser(__name__)
