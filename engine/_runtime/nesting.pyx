# cython: binding=True
"""`__enter__` and `__exit__` for a class whose `_settings` are (context variable, value) pairs.

Python runs signal handlers between bytecodes, and these have none, so Ctrl-C cannot leave a scope half open.
"""

from contextvars import ContextVar

# What the open scopes replaced, innermost first, as nested (values, rest) pairs. It lives here and not on the scope,
# so one scope may be open in several threads, or twice in one.
cdef object replaced = ContextVar("replaced", default=None)


def enter_scope(self):
    settings = self._settings
    replaced.set(([(variable, variable.get()) for variable, _ in settings], replaced.get()))
    for variable, value in settings:
        variable.set(value)
    return self


def exit_scope(self, *_exception):
    values, rest = replaced.get()
    for variable, value in values:
        variable.set(value)
    replaced.set(rest)
