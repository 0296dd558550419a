from enum import IntEnum
from typing import Any

__pyx_capi__: dict[str, Any]

class PushFlag(IntEnum):
    ASYNCHRONOUS = ...
    OVERWRITES = ...
