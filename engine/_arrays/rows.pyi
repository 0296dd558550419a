from collections.abc import Callable
from typing import Any

def with_quick_rows(general: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]: ...
