from typing import Any

from engine._runtime.timeline import Label

LIVE_BYTES: Label

def label(data: Any, names: dict[int, str], merged: dict[int, list[str]]) -> None: ...
def tally(data: Any) -> tuple[dict[int, tuple[int, float, float, float]], dict[int, float]]: ...
