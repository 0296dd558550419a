import re
from importlib.util import resolve_name
from pathlib import Path

import engine

PACKAGE = Path(engine.__file__).parent


def layers_imported_by(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    names = re.findall(r"^\s*(?:from|c?import) (engine\b[\w.]*|\.[\w.]*)", path.read_text(), re.MULTILINE)
    return {".".join(resolve_name(name, package).split(".")[:2]) for name in names}


def test_cython_modules_import_only_the_core_and_their_own_layer():
    sources = [path for suffix in ("pyx", "pxd", "pxi") for path in PACKAGE.rglob(f"*.{suffix}")]
    imported = {
        layer
        for path in sources
        for layer in layers_imported_by(path) - {f"engine.{path.relative_to(PACKAGE).parts[0]}"}
    }
    assert imported == {"engine._core"}
