import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These show parts of our own source, or need a device.
FRAGMENTS = ("operators.md", "gpu.md")


def examples(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p) and p.name not in FRAGMENTS], ids=lambda p: p.name)
def test_examples_run(page, run_program, tmp_path):
    done = run_program(f"import os\nos.chdir({str(tmp_path)!r})\n{examples(page)}")
    assert "Traceback" not in done.stderr


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {page: re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()) for page in PAGES}
    assert [(page.name, link) for page in PAGES for link in links[page] if not (page.parent / link).exists()] == []
    assert {ROOT / link for link in links[PAGES[0]]} >= set(PAGES[1:])
