"""Spares the trace for a call that differs from earlier ones only in its lengths and numeric attributes.

Once a family of such calls has needed a few traces, one more is made with Unknowns for the numbers that have varied.
Replaying that takes a fraction of a trace's time. The wait before each further attempt doubles, so a family that cannot
be generalised loses little. Replays count towards that wait, so one that outgrows a guard soon has a new Script.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from engine._ops.outlines import filled, outline
from engine._ops.shapes import Shape
from engine._ops.tracing.unknowns import Script

FIRST_ATTEMPT = 8  # calls
_MAX_REPLAYS = 8  # in a family
_MAX_FAMILIES = 256  # in a table

Build = Callable[[dict[str, Any], Sequence[Shape]], Any]


class Family:
    """Threads may race on its fields, which costs at worst a trace."""

    __slots__ = ("calls", "due", "first", "pasts", "replays", "varied")

    def __init__(self, numbers: list[Any]) -> None:
        self.first = numbers
        self.varied: frozenset[int] = frozenset()
        self.pasts = [hash(type(number)) for number in numbers]  # a digest of each number's values in all traces
        self.replays: tuple[Callable[[Sequence[Any]], Any], ...] = ()
        self.calls, self.due = 0, FIRST_ATTEMPT


def recalled(
    table: dict[object, Family], key: object, attributes: dict[str, Any], shapes: Sequence[Shape], build: Build
) -> Any:
    """`build(attributes, shapes)`, which must depend on nothing else but `key`, and consist of tuples and lists."""
    numbers: list[Any] = []
    key = key, outline((attributes, tuple(shapes)), numbers)
    family = table.get(key)
    if family is None:
        if len(table) >= _MAX_FAMILIES:
            table.clear()
        family = table[key] = Family(numbers)
    family.calls += 1
    for replay in family.replays:
        if (result := replay(numbers)) is not None:
            return result

    result = build(attributes, shapes)
    family.varied |= {at for at, number in enumerate(numbers) if number != family.first[at]}
    family.pasts = list(map(hash, zip(family.pasts, numbers, strict=True)))
    if family.varied and family.calls >= family.due:
        family.due *= 2
        if replay := _generalised(family, numbers, attributes, shapes, build, result):  # type: ignore[assignment]
            family.replays = (replay, *family.replays[: _MAX_REPLAYS - 1])
    return result


def _generalised(
    family: Family,
    numbers: list[Any],
    attributes: dict[str, Any],
    shapes: Sequence[Shape],
    build: Build,
    expected: Any,
) -> Callable[[Sequence[Any]], Any] | None:
    try:
        with Script() as script:
            unknowns: dict[object, Any] = {}  # numbers that have always been equal are taken to stay so
            stand_ins = list(numbers)
            for at, (number, past) in enumerate(zip(numbers, family.pasts, strict=True)):
                if at in family.varied and (number, past) not in unknowns:
                    stand_ins[at] = unknowns[number, past] = script.line(f"numbers[{at}]", number)
                else:
                    stand_ins[at] = unknowns.get((number, past), number)
                    script.guard(f"numbers[{at}] == {script.text(stand_ins[at])}")
            result = build(*filled((attributes, tuple(shapes)), iter(stand_ins)))
        replay = script.compile(result)
        return replay if replay(numbers) == expected else None
    except Exception:  # plain numbers have just worked, so the code does something that an Unknown cannot
        return None
