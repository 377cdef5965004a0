"""Runs the Python of the README and the manual, one page as one script."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```python\b.*\n((?:.*\n)*?)\1```", re.MULTILINE)


def script_of(page):
    """The page's Python blocks on their own line numbers, so that a traceback points into it."""
    script = ""
    for block in BLOCK.finditer(page):
        script += "\n" * (page.count("\n", 0, block.start(2)) - script.count("\n"))
        script += textwrap.dedent(block[2])
    return script


SCRIPTS = {
    page.name: script
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if (script := script_of(page.read_text("utf-8")))
}


def test_only_python_blocks_are_taken():
    page = "```python\na\n```\n```sh\nb\n```\n- c\n  ```python\n  d\n  ```\n"
    assert script_of(page) == "\na\n" + "\n" * 6 + "d\n"
    assert SCRIPTS


@pytest.mark.parametrize("page", SCRIPTS)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    script = tmp_path / f"{page}.py"
    script.write_text(SCRIPTS[page], "utf-8")
    subprocess.run(
        [sys.executable, script], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True, timeout=900
    )
