"""What a batch of programs hands back to the test that started it."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest

from engine._core.trace import Event


@dataclass
class Verdict:
    violations: list = field(default_factory=list)  # each starts with the name of its rule
    counts: Counter = field(default_factory=Counter)  # of what the programs made the engine do
    traces: dict = field(default_factory=dict)  # of paused programs, by seed

    def rules_broken(self):
        return {violation.partition(":")[0] for violation in self.violations}


def first_difference(cython, ctypes):
    """Where two verdicts' traces part, in words, or None."""
    for seed in sorted(cython.traces.keys() | ctypes.traces.keys()):
        for position, rows in enumerate(zip_longest(cython.traces.get(seed, ()), ctypes.traces.get(seed, ()))):
            if rows[0] != rows[1]:
                first, second = [row and (Event(row[0]).name, *row[1:]) for row in rows]
                return f"program {seed}, record {position}: {first} from cython, {second} from ctypes"
    return None
