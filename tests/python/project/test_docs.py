"""Runs the Python blocks of the manual: a page's blocks in order, in one process, in an empty folder.

A block that opens with ```python notest is only compiled.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import openmmdensity as od

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(?P<indent> *)```python(?P<notest> notest)?\n(?P<code>.*?)^ *```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)")


def extract_script(text, notest=False):
    """The blocks of one kind, with every other line blank so that a traceback has the page's line numbers."""
    lines = [""] * text.count("\n")
    for block in BLOCK.finditer(text):
        if bool(block["notest"]) == notest:
            code = [line.removeprefix(block["indent"]) for line in block["code"].splitlines()]
            start = text.count("\n", 0, block.start("code"))
            lines[start : start + len(code)] = code
    return "\n".join(lines)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_blocks_keep_their_lines():
    text = "Text\n```python\na = 1\n```\n```python notest\nb\n```\n- Item\n  ```python\n  c = a\n  ```\n```sh\nd\n```\n"
    assert {n: line for n, line in enumerate(extract_script(text).split("\n"), 1) if line} == {3: "a = 1", 10: "c = a"}


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda p: p.name)
def test_code_runs(page, tmp_path):
    text = page.read_text()
    assert len(BLOCK.findall(text)) == text.count("```python"), "a block's opening or closing line is malformed"
    compile(extract_script(text, notest=True), page.name, "exec")

    # A real file, which the workers that a page starts can import.
    script = tmp_path / f"page_{page.stem}.py"
    script.write_text(extract_script(text))
    # Left to itself OpenMM would take OpenCL on a CPU, and spend most of the time compiling its own kernels.
    environment = {"OPENMM_DEFAULT_PLATFORM": od.Analyzer().platform} | dict(os.environ)
    command = [sys.executable, script]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in LINK.findall(prose):
        target = page.parent / path if path else page
        assert target.exists(), f"{path} does not exist"
        assert not anchor or anchor in list_anchors(target), f"{target.name} has no heading #{anchor}"
