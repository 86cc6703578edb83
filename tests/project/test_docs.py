"""The manual's links resolve, and the pre-commit hooks are the lint session."""

import re
import runpy
import shlex
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from support import ROOT

READMES = sorted(ROOT.glob("README*.md"))
MANUAL = sorted(ROOT.glob("docs/*.md"))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text("utf-8"))


def anchors(page):
    """Return the anchors that GitHub makes from the headings."""
    found, seen = set(), []
    for heading in re.findall(r"(?m)^#{1,6} +(.+)$", prose(page)):
        words = re.sub(r"\]\([^)]*\)", "", heading).strip().lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        found.add(f"{anchor}-{seen.count(anchor)}" if anchor in seen else anchor)
        seen.append(anchor)
    return found


def relative_links(page):
    """Yield each relative link or image as it is written, with its file and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose(page))):
        parts = urlsplit(link)
        if not parts.scheme:
            file = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            yield link, file, unquote(parts.fragment)


def broken_links(page):
    return [
        link
        for link, file, anchor in relative_links(page)
        if not file.exists() or (anchor and file.suffix == ".md" and anchor not in anchors(file))
    ]


@pytest.mark.parametrize(
    "page",
    [*READMES, *ROOT.glob("C*.md"), ROOT / "reports/README.md", *MANUAL],
    ids=lambda page: page.name,
)
def test_every_relative_link_resolves(page):
    assert broken_links(page) == []


def test_broken_links_are_found(project):
    page = project.write(
        "page.md",
        """
        # The `run` command: 用法
        ## Again
        ## Again
        ```sh
        # comment [a](in-a-block.md)
        ```
        [a](#the-run-command-用法) [b](page.md#again-1) [c](https://example.test/x) `[d](code.md)`
        [e](#comment) [f](page.md#again-2) ![g](absent.png)
        """,
    )
    assert broken_links(page) == ["#comment", "page.md#again-2", "absent.png"]


@pytest.mark.parametrize("readme", READMES, ids=lambda page: page.name)
def test_each_readme_links_to_every_other_page(readme):
    linked = {file for _, file, _ in relative_links(readme)}
    suffix = "".join(readme.suffixes)
    english = (page for page in MANUAL if page.suffixes == [".md"])
    pages = {own if (own := page.with_suffix(suffix)).exists() else page for page in english}
    assert {page.resolve() for page in (*pages, *READMES) if page != readme} - linked == set()


def test_the_readme_starts_with_how_to_install_it_and_three_examples():
    start = "\n".join((ROOT / "README.md").read_text("utf-8").splitlines()[:45])
    parts = (
        "./noxw -s matrix",
        "./noxw -s tests",
        "pip install",
        "dispatched",
        "$ cann-matrix fit",
    )
    assert [part for part in (*parts, "$ cann-matrix check") if part not in start] == []
    assert start.count("```") == 8


def test_the_english_manual_is_no_longer_than_that_of_release_0_2():
    pages = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL]
    text = "".join(page.read_text("utf-8") for page in pages if page.suffixes == [".md"])
    assert len(text.split()) <= 26_884


def test_the_committed_table_says_nothing_of_one_host():
    assert "this host" not in (ROOT / "reports/README.md").read_text("utf-8")


def test_the_readmes_show_the_same_output():
    english, chinese = (re.findall(r"(?s)```text\n.*?```", r.read_text("utf-8")) for r in READMES)
    assert english == chinese != []


def test_the_pre_commit_hooks_run_what_the_lint_session_runs():
    commands = []

    def record(program, *arguments, **_):
        command = [Path(program).relative_to(ROOT).as_posix(), *arguments]
        if command not in commands:
            commands.append(command)

    nox = mock.Mock(session=lambda function: function)
    with mock.patch.dict("sys.modules", nox=nox), mock.patch("signal.signal"):
        runpy.run_path(str(ROOT / "noxfile.py"))["lint"](SimpleNamespace(run=record))

    (local,) = yaml.safe_load((ROOT / ".pre-commit-config.yaml").read_text())["repos"]
    assert [shlex.split(hook["entry"]) for hook in local["hooks"]] == commands
    assert all(hook["always_run"] and not hook["pass_filenames"] for hook in local["hooks"])
