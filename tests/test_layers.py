import re
from pathlib import Path

import engine

PACKAGE = Path(engine.__file__).parent


def test_cython_modules_import_nothing_above_the_core():
    sources = [path for suffix in ("pyx", "pxd", "pxi") for path in PACKAGE.rglob(f"*.{suffix}")]
    imported = {
        module
        for path in sources
        for module in re.findall(r"^\s*(?:from|c?import) (engine(?:\.\w+)?|\.{3,})", path.read_text(), re.MULTILINE)
    }
    assert imported == {"engine._core"}
