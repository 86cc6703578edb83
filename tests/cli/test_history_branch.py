"""`history fetch` and `history push`, with a remote on this host."""

import pytest
from repositories import git

from harness.cli.main import main


@pytest.fixture
def history(project, tmp_path, monkeypatch, capsys):
    git(tmp_path, "init -q --bare remote")
    git(project.path, "init -q")
    git(project.path, "remote add origin ../remote")
    monkeypatch.chdir(project.path)

    def call(line, code=0):
        assert main(["history", *line.split()]) == code
        return capsys.readouterr().err

    return call


def night(history, project, name):
    history(f"fetch {name}")
    project.write(f"{name}/results.json", name)
    project.write(f"{name}/run-{name}", "")


def saved(project):
    return git(project.path / "../remote", "ls-tree --name-only cann-matrix-history").split()


def test_the_branch_grows_with_one_commit_and_survives_a_failed_fetch(history, project):
    for name in "12":
        night(history, project, name)
        history(f"push {name}")
    history("fetch 3 --remote ../unreachable", 4)
    project.write("3/results.json", "3")
    assert "left as it is" in history("push 3", 2)
    assert saved(project) == ["results.json", "run-1", "run-2"]
    assert git(project.path / "../remote", "rev-list --count cann-matrix-history") == "1"
    assert git(project.path, "ls-files") == ""


def test_a_branch_that_has_moved_is_not_overwritten(history, project, tmp_path, monkeypatch):
    night(history, project, "slow")
    git(tmp_path, "clone -q remote other")
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path / "other")
        history("fetch quick")
        (tmp_path / "other/quick/results.json").write_text("quick")
        history("push quick")
    assert "git push failed" in history("push slow", 4)
    assert saved(project) == ["results.json"]


def test_no_other_folder_is_filled_or_published(history, project, tmp_path, monkeypatch):
    mine = project.write("mine/results.json", "mine")
    assert "not an empty folder" in history("fetch mine", 2)
    history("fetch new")
    assert "was not fetched" in history("push mine", 2)
    assert "holds no history" in history("push new", 2)
    assert mine.read_text() == "mine"
    monkeypatch.chdir(tmp_path)
    assert "in a clone of your repository" in history("fetch outside", 2)
