"""The error class and the type tuples that programs import from here."""

import numpy as np

from engine._runtime.errors import MXNetError

__all__ = ["MXNetError", "integer_types", "numeric_types", "string_types"]

integer_types = (int, np.integer)
numeric_types = (float, int, np.generic)
string_types = (str,)
