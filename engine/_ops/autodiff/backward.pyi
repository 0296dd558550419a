from collections.abc import Sequence

from engine._core.handles import Array

class BackwardPass:
    def __init__(self, retain_graph: bool, create_graph: bool, train_mode: bool) -> None: ...
    def into_leaves(self, heads: Sequence[Array], head_gradients: Sequence[Array | None]) -> None: ...
    def with_respect_to(
        self, variables: Sequence[Array], heads: Sequence[Array], head_gradients: Sequence[Array | None]
    ) -> list[Array]: ...
