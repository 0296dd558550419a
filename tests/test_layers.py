import re
import tomllib
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "engine"


def layers_imported_by(path):
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    names = re.findall(r"^\s*(?:from|c?import) (engine\b[\w.]*|\.[\w.]*)", path.read_text(), re.MULTILINE)
    return {resolve_name(name, package).split(".")[1] for name in names}


def test_cython_modules_import_only_their_own_layer_and_lower_ones():
    (contract,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    depth = {name: at for at, layer in enumerate(contract["layers"]) for name in re.findall(r"\w+", layer)}
    sources = [path for suffix in ("pyx", "pxd", "pxi") for path in PACKAGE.rglob(f"*.{suffix}")]
    assert sources
    for path in sources:
        own = path.relative_to(PACKAGE).parts[0]
        assert all(depth[layer] > depth[own] for layer in layers_imported_by(path) - {own}), path
