"""The manual's examples run, and its reference pages leave nothing out."""

import argparse
import re
import shlex
from pathlib import Path

import pytest

import leastwise as lw
from leastwise.cli import main
from leastwise.cli.arguments import make_parser
from leastwise.explain.findings import RANKING

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The examples of that page need a cluster, or the reader's own files.
RUNNABLE = [page for page in PAGES if page.name != "large-data.md"]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, RUNNABLE)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
            continue
        for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
            if program == "leastwise" and arguments[0] != "serve":
                assert main(arguments) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        target = page.parent / path
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_flag_key_and_finding_is_documented():
    [commands] = [
        each for each in make_parser()._actions if isinstance(each, argparse._SubParsersAction)
    ]
    flags = {
        flag
        for command in commands.choices.values()
        for flag in re.findall(r"--[\w-]+", command.format_help())
    }
    keys = lw.fit("example:abalone", "rings").to_dict()
    for name, words in (("command-line", flags), ("python", keys), ("findings", RANKING)):
        page = (ROOT / "docs" / f"{name}.md").read_text()
        assert [word for word in words if not re.search(f"`{word}[` ]", page)] == []
