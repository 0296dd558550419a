# cython: binding=True
"""Opens and closes an object whose `_settings` are (context variable, value) pairs.

Python runs signal handlers between bytecodes, and these have none, so Ctrl-C cannot leave a scope half open.
"""

from contextvars import ContextVar

# What the open scopes replaced, innermost first, as nested (scope, values, rest). It lives here and not on the scope,
# so one scope may be open in several threads, or twice in one.
cdef object replaced = ContextVar("engine.replaced", default=None)


cdef class Opener:
    def __getitem__(self, scope):
        settings = scope._settings
        replaced.set((scope, [(variable, variable.get()) for variable, _ in settings], replaced.get()))
        for variable, value in settings:
            variable.set(value)
        return scope


opened = Opener()


def exit_scope(self, *_exception):
    # A generator's scope can end out of turn, or in another thread, where it was never open.
    entry, inner = replaced.get(), []
    while entry is not None and entry[0] is not self:
        inner.append(entry)
        entry = entry[2]
    if entry is None:
        return
    _, values, rest = entry
    if inner:
        left = dict(values)
        for scope, own, _ in reversed(inner):
            rest = (scope, [(variable, left.pop(variable, value)) for variable, value in own], rest)
        values = left.items()
    for variable, value in values:
        variable.set(value)
    replaced.set(rest)
