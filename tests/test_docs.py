"""The docs' snippets and commands run as printed, from the top of a clone."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

import fcdash
from fcdash.datasets.demos import create_demo
from fcdash.web.view import View
from tests.export.small_study import run_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^fcdash (?:run|rerun) .*", re.MULTILINE)
# Its commands start servers or need a SLURM cluster; tests/browser/test_lab_server.py has the rest.
DEPLOYMENT = ROOT / "docs/deployment.md"
ARCHITECTURE = ROOT / "docs/architecture.md"  # has a test of its own
SNIPPET_PAGES = [
    page
    for page in PAGES
    if BLOCK.search(page.read_text()) and page not in (DEPLOYMENT, ARCHITECTURE)
]


def get_page_name(page):
    return str(page.relative_to(ROOT))


def run_blocks(page):
    """Returns the names that the page's Python has defined."""
    names = {"fcdash": fcdash}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        for command in COMMAND.findall(code.replace("\\\n", "")):
            assert run_command(*shlex.split(command, comments=True)[1:]) == 0, command
    return names


@pytest.fixture
def clone(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", SNIPPET_PAGES, ids=get_page_name)
def test_snippets_and_commands_run(page, clone, quick_power):
    run_blocks(page)


def test_the_example_of_a_new_analysis_gives_a_result_and_a_page(clone):
    names = run_blocks(ARCHITECTURE)
    result = names["spread"](fcdash.load("data/simulated"), bins=5)
    assert len(result.tables["spread"]) == 24
    assert result.figures["histogram"].data[0].nbinsx == 5
    assert names["build_layout"](View.from_query(f"study={create_demo('phantoms')}")).children
    assert "bins" in names["PAGE"].sections["main"].keys


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_that_of_the_declarations():
    generator = runpy.run_path(str(ROOT / "docs/reference.py"))
    expected = generator["generate_reference"]()
    assert generator["PAGE"].read_text() == expected, "run python docs/reference.py"
