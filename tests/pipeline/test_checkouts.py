"""What git says in the copy of a checkout, and when a new commit repeats a build."""

import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
from memory import MemorySandbox
from repositories import commit, git

from harness.pipeline.stages.checkout import asks_git

pytestmark = pytest.mark.rules
SCM = '[build-system]\nrequires = ["setuptools-scm"]\n'
DESCRIBE = "describe --tags --long --dirty"


@pytest.fixture
def repo(lab):
    lab.project.write("repo/pkg/pyproject.toml", SCM)
    lab.project.write("repo/pkg/a.c", "old secret")
    lab.project.write("repo/README", "outside")
    folder = lab.project.path / "repo"
    commit(folder)
    git(folder, "tag -am v v1.3.0")
    lab.project.write("repo/pkg/a.c", "new")
    commit(folder)
    return folder


@pytest.fixture
def copy_of(lab, tmp_path, monkeypatch):
    """Builds a folder, and returns the place that the last build ran in."""
    places, unpack = [], MemorySandbox.unpack

    def extract(sandbox, archive):
        places.append(Path(tempfile.mkdtemp(dir=tmp_path)))
        with tarfile.open(archive) as opened:
            opened.extractall(places[-1], filter="tar")
        unpack(sandbox, archive)

    monkeypatch.setattr(MemorySandbox, "unpack", extract)

    def build(source, more=""):
        lab.matrix("target: ready", "probes: [verify]", ready=f"source: {source}, {more}")
        lab.cell = lab.one()
        return places[-1] / "source"

    return build


@pytest.mark.parametrize("source", ["repo", "repo/pkg", "linked", "{folder: repo, path: pkg}"])
def test_git_describes_the_copy_as_it_does_the_checkout(lab, repo, copy_of, source):
    git(repo, "worktree add -q ../linked")
    top = repo.with_name("linked") if source == "linked" else repo
    for edit in ("", "pkg/a.c", "README", "pkg/staged.c"):
        if edit:
            (top / edit).write_text("edited")
            git(top, "add pkg/staged.c" if "staged" in edit else "status")
        copy = copy_of(source) / "pkg"
        assert git(copy, DESCRIBE) == git(top, DESCRIBE)
        assert git(copy, DESCRIBE).startswith("v1.3.0-1-")
        assert git(copy, DESCRIBE).endswith("-dirty") == bool(edit)
        for question in (
            "status --porcelain .",
            "diff HEAD .",
            "log --format=%H .",
            "branch --show-current",
        ):
            assert git(copy, question) == git(top / "pkg", question)
        git(top, "reset -q --hard")


def test_nothing_private_is_copied_and_the_users_repository_is_not_written(repo, copy_of):
    git(repo, "config http.extraheader TOKEN-1234")
    (repo / ".git/hooks/pre-commit").write_text("TOKEN-1234")
    old = git(repo, "rev-parse v1.3.0:pkg/a.c")

    def state():
        return {path: path.stat().st_mtime_ns for path in (repo / ".git").rglob("*")}

    before, copy = state(), copy_of("repo")
    assert state() == before
    texts = [path.read_bytes() for path in copy.rglob("*") if path.is_file()]
    assert [t for t in texts if b"TOKEN-1234" in t or os.fsencode(repo) in t] == []
    assert old not in git(copy, "cat-file --batch-all-objects --batch-check")


def test_converted_files_and_submodules_read_as_they_do_in_the_checkout(lab, repo, copy_of):
    commit(lab.project.write("library/l.h", "").parent)
    git(repo, f"submodule --quiet add {(repo.parent / 'library').as_uri()} pkg/library")
    git(repo, "config core.autocrlf true")
    git(repo, "config core.safecrlf false")
    (repo / "pkg/windows.c").write_bytes(b"a\r\nb\r\n")
    commit(repo)
    for source in ("{folder: repo, submodules: false}", "repo"):
        copy = copy_of(source)
        assert git(copy, DESCRIBE) == git(repo, "describe --tags --long")
    git(copy, "submodule --quiet update --init")  # Builds do this, and it must need no network.
    (repo / "pkg/library/l.h").write_text("edited")
    assert git(copy_of("repo"), DESCRIBE).endswith("-dirty")


def test_only_a_project_that_asks_git_is_rebuilt_for_a_commit_or_a_tag(lab, repo, copy_of):
    def builds(more=""):
        before, copy = lab.software.calls["build"], copy_of("repo", more)
        return lab.software.calls["build"] - before, (copy / ".git").exists()

    assert (builds(), builds()) == ((1, True), (0, True))
    git(repo, "tag v1.4.0")
    assert builds() == (1, True)
    (repo / "pkg/pyproject.toml").write_text("")
    assert builds() == (1, False)
    commit(repo)
    git(repo, "tag v1.5.0")
    assert builds() == (0, False)
    assert builds("apt: {install: git, for: build}") == (1, True)
    assert builds("build: {before: git describe > VERSION}") == (1, True)


@pytest.mark.parametrize(
    ("name", "text", "asks"),
    [
        ("pyproject.toml", 'requires = ["hatchling", "hatch-vcs"]', True),
        ("setup.py", "from setuptools_scm import get_version", True),
        ("tools/version.py", 'run([\n    "git",\n    "describe",\n])', True),
        ("cmake/v.cmake", "execute_process(COMMAND ${GIT_EXECUTABLE} describe --tags)", True),
        ("build.sh", 'git -C "$here" rev-parse HEAD', True),
        ("build.sh", "git submodule update --init", False),
        ("pyproject.toml", 'Source = "https://github.com/a/b.git"', False),
        ("README.md", "git describe", False),
        (".github/release.sh", "git describe", False),
    ],
)
def test_which_projects_ask_git(project, name, text, asks):
    project.write(name, text)
    assert asks_git(project.path, [name], []) == asks


def test_a_shallow_clone_and_a_missing_version_name_the_remedy(lab, repo, copy_of):
    git(repo.parent, f"clone -q --depth=1 {repo.as_uri()} shallow")
    copy = copy_of("shallow")
    assert ["fetch-depth: 0" in warning for warning in lab.cell.warnings] == [True]
    assert git(copy, "rev-list --count HEAD") == "1"
    with pytest.raises(subprocess.CalledProcessError):
        git(copy, DESCRIBE)
    git(repo.with_name("shallow"), "tag v2")
    assert (git(copy_of("shallow"), "describe --tags"), lab.cell.warnings) == ("v2", [])
    lab.software.build_failure = "LookupError: setuptools-scm was unable to detect version for /s."
    copy_of("src")
    assert (lab.cell.status, "fetch-depth: 0" in lab.cell.reason) == ("failed", True)
