"""Classes that can be asked for by name, such as optimizers and initializers."""

from __future__ import annotations

import json
import warnings
from typing import Any, ClassVar, TypeVar

Registered = TypeVar("Registered", bound=type)


class Registry(dict[str, Any]):
    """Subclasses of `base` by their lower-case names."""

    by_base: ClassVar[dict[type, Registry]] = {}

    def __init__(self, base: type, noun: str) -> None:
        super().__init__()
        self._base, self._noun = base, noun
        self.by_base.setdefault(base, self)

    def register(self, klass: Registered, name: str | None = None) -> Registered:
        """Make a class available to `create` under its name, in any letter case. Usable as a decorator."""
        if not (isinstance(klass, type) and issubclass(klass, self._base)):
            raise TypeError(f"only a subclass of {self._base.__name__} can be registered, not {klass!r}")
        name = (name or klass.__name__).lower()
        if self.get(name, klass) is not klass:
            warnings.warn(f"{klass} replaces {self[name]} as the {self._noun} {name!r}", stacklevel=2)
        self[name] = klass
        return klass

    def create(self, name: Any, /, *args: Any, **kwargs: Any) -> Any:
        """An instance, from a name and arguments or from the JSON text `[name, arguments]`. An instance is returned."""
        if isinstance(name, self._base) and not args and not kwargs:
            return name
        if not isinstance(name, str):
            raise TypeError(f"expected the {self._noun}'s name, or an instance without arguments, not {name!r}")
        if name.startswith("["):
            name, stored = json.loads(name)
            kwargs = {**stored, **kwargs}
        if name.lower() not in self:
            raise ValueError(f"there is no {self._noun} called {name!r}; choose from {', '.join(sorted(self))}")
        return self[name.lower()](*args, **kwargs)


def registry_of(base: type, noun: str) -> Registry:
    """The one Registry for this class."""
    return Registry.by_base.setdefault(base, Registry(base, noun))
