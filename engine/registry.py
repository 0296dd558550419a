"""Factories for a program's own classes, which can then be asked for by name as optimizers are."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from engine._runtime.registry import Registry, registry_of

__all__ = ["get_alias_func", "get_create_func", "get_register_func", "get_registry"]


def get_registry(base_class: type) -> dict[str, type]:
    """The subclasses that are registered so far, by their lower-case names."""
    return dict(Registry.by_base.get(base_class, {}))


def get_register_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """A function or decorator, `register(klass, name=None)`. Messages call the classes `nickname`."""
    return registry_of(base_class, nickname).register


def get_alias_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """A function of names, whose result is a decorator that registers a class under each."""
    register = get_register_func(base_class, nickname)

    def alias(*aliases: str) -> Callable[[type], type]:
        def decorate(klass: type) -> type:
            for name in aliases:
                register(klass, name)
            return klass

        return decorate

    return alias


def get_create_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """A function that makes an instance from a name and arguments.

    The name comes first or as the keyword `nickname`. A dict, or its JSON, may stand for all the keywords.
    """
    registry = registry_of(base_class, nickname)

    def create(*args: Any, **kwargs: Any) -> Any:
        name, *rest = args or [kwargs.pop(nickname, None)]
        if isinstance(name, str) and name.startswith("{"):
            name = json.loads(name)
        return create(*rest, **name, **kwargs) if isinstance(name, dict) else registry.create(name, *rest, **kwargs)

    return create
