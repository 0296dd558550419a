"""What a running program declares, for the model to hold the trace against."""

import itertools
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from engine._runtime.frontend import abi
from tests.conformance.model import Declaration, Use


@dataclass
class Journal:
    """Brackets each statement in the trace between the labels n and -n, and keeps its declaration under n."""

    declarations: dict = field(default_factory=dict)
    variables: set = field(default_factory=set)  # the numbers of all that the program has named
    labels: itertools.count = field(default_factory=lambda: itertools.count(1))

    @contextmanager
    def statement(self, statement, **facts):
        """Yields `declare(use, *handles)`, which may be called for a result once it exists."""
        label = next(self.labels)
        declaration = self.declarations[label] = Declaration(label, statement, enclosing.get(), {}, **facts)

        def declare(use, *handles):
            for number in [handle._variable for handle in handles]:
                self.variables.add(number)
                if use:
                    declaration.uses[number] = declaration.uses.get(number, Use.NONE) | use

        # A task runs in a copy of its pusher's context, and so finds there the statement that pushed it.
        token = enclosing.set(label)
        abi.annotate(label)
        try:
            yield declare
        finally:
            abi.annotate(-label)
            enclosing.reset(token)


enclosing = ContextVar("enclosing", default=0)
