"""The manual's examples run as they are written."""

import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pytest

from circdens.framework.registry import registry

ROOT = Path(__file__).parents[1]
RELEASE = "9d3de8f"
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if EXAMPLE.search(p.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.thorough
def test_examples(page, command, monkeypatch):
    run_page(page, ROOT, command, monkeypatch)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.slow
def test_examples_of_the_last_release(command, monkeypatch, tmp_path):
    (old := tmp_path / "release").mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, "README.md", "docs"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=old, check=True)
    pages = [page for page in old.glob("**/*.md") if EXAMPLE.search(page.read_text("utf-8"))]
    assert len(pages) > 10
    for page in pages:
        run_page(page, old, command, monkeypatch)


def run_page(page, root, command, monkeypatch):
    monkeypatch.setattr(registry(), "entries", dict(registry().entries))
    runpy.run_path(str(root / "docs" / "examples.py"), run_name="__main__")
    names = {"__name__": "__main__"}
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        elif code.startswith("circdens "):
            status, output, errors = command(*shlex.split(code)[1:])
            assert status == 0, errors
            assert "interval" in output
            assert "NOT CONVERGED" not in output
