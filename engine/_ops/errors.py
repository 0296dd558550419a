"""Errors of a wrong call. Each is an MXNetError and also the built-in that NumPy would raise."""

from __future__ import annotations

from engine._runtime.errors import MXNetError


class OperatorValueError(MXNetError, ValueError):
    """A shape or an attribute does not fit."""


class OperatorTypeError(MXNetError, TypeError):
    """A dtype, or the type of an argument, does not fit."""


class OperatorIndexError(MXNetError, IndexError, ValueError):
    """An index or an axis is out of range."""


# What the body of an operator may raise to refuse a call.
REFUSALS = (ValueError, TypeError, IndexError, OverflowError, MXNetError)


def refusal(error: Exception, message: str) -> MXNetError:
    """An MXNetError with this message that is caught wherever `error` would be."""
    if isinstance(error, IndexError):
        return OperatorIndexError(message)
    if isinstance(error, TypeError):
        return OperatorTypeError(message)
    return MXNetError(message) if type(error) is MXNetError else OperatorValueError(message)


def require_dense(stype: str | None, argument: str = "stype") -> None:
    if stype not in (None, "default"):
        raise OperatorValueError(f"sparse storage is not supported: {argument} must be 'default', not {stype!r}")
