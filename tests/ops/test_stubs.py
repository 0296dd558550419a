"""The signatures that editors read."""

import ast

from engine.tools import stubs


def test_the_stubs_are_current():
    texts = stubs.stubs()
    stale = [name for name, text in texts.items() if (stubs.FOLDER / name).read_text(encoding="utf-8") != text]
    assert not stale, "run `make stubs`"
    softmax = next(node for node in ast.parse(texts["ndarray.pyi"]).body if getattr(node, "name", "") == "softmax")
    assert ast.get_docstring(softmax)
    assert "axis: int=-1" in ast.unparse(softmax.args)
