from typing import TypeVar

_Scope = TypeVar("_Scope")

class Opener:
    def __getitem__(self, scope: _Scope) -> _Scope: ...

opened: Opener

def exit_scope(self: object, *_exception: object) -> None: ...
