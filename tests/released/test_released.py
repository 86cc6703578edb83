"""What the manuals of aa5b88a and 372f729 show, and what those releases stored, still works."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from packaging.version import Version
from released.capture import CALLS, COMMIT, HERE, call, capture, make_project
from support import ROOT, Project, missing_keys, parse_command

from harness import __version__
from harness.results.history import History
from harness.results.storage import read_results
from harness.text import now

STORED = HERE / "stored"
DOCUMENTED = re.findall(r"(?m)^\w.*", (HERE / "documented.txt").read_text())


def install_release(folder):
    """None where this clone lacks the commit."""
    archive = folder / "release.tar.gz"
    command = ["git", "archive", "--prefix=release/", "-o", archive, COMMIT]
    if subprocess.run(command, cwd=ROOT, capture_output=True).returncode:
        return None
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    install = [sys.executable, "-m", "pip", "install", *options, "--target", folder / "code"]
    subprocess.run([*install, archive], check=True)
    return folder / "code"


@pytest.fixture(scope="module", params=["stored", "installed"])
def released(request, tmp_path_factory):
    if request.param == "stored":
        answers = json.loads((STORED / "answers.json").read_text())
        return SimpleNamespace(**answers, reports=STORED / "read")
    folder = tmp_path_factory.mktemp("released")
    code = install_release(folder)
    if not code:
        pytest.skip("this clone lacks the released commit; its stored answers are tested")
    return SimpleNamespace(**capture(code, folder / "project"), reports=folder / "project/reports")


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    folder = tmp_path_factory.mktemp("today") / "project"
    return SimpleNamespace(**capture(ROOT, folder), folder=folder)


@pytest.mark.parametrize("line", DOCUMENTED)
def test_a_documented_command_line_is_accepted(line):
    """Most of these need a card, a fleet or Docker, so they are parsed. Those of CALLS are run."""
    assert parse_command(line) == line.split()[0]


@pytest.mark.parametrize("line", CALLS)
def test_a_call_keeps_its_exit_code_and_json_keys(released, today, line):
    was, now = released.calls[line], today.calls[line]
    assert now["exit"] == was["exit"]
    assert missing_keys(was["json"], now["json"]) == []


def test_the_calls_meet_each_exit_code_that_needs_no_fault(released):
    assert {answer["exit"] for answer in released.calls.values()} == {0, 1, 2, 3}


def test_a_matrix_file_and_a_catalog_give_the_same_plan_and_verdicts(released, today):
    def cells(answers, line, keys):
        return [{key: cell[key] for key in keys} for cell in answers.calls[line]["json"]["cells"]]

    for line, keys in (
        ("plan --json", ("id", "target", "axes", "cmake", "status", "reason", "pairing")),
        ("run --json", ("id", "status", "device", "source", "known_failure", "command")),
    ):
        assert cells(today, line, keys) == cells(released, line, keys)
    assert today.calls["plan --github"] == released.calls["plan --github"]


def test_a_template_has_the_documented_variables_and_filters(today):
    (path,) = today.folder.glob("images/source-*/variables.txt")
    cell, packages, to_build, flags, added, quoted = path.read_text().strip().splitlines()
    assert cell == "source aarch64 3.11 example/cann:9.2.0 9.2.0 910b"
    assert {"libnuma1", "numpy<2"} <= set(packages.split())
    assert {"libnuma-dev", "ninja"} <= set(to_build.split())
    assert {"V=1", "ARM=ON", "NOTE=any"} <= set(flags.split())
    assert added == "0 True"
    assert shlex.split(quoted) == ['a "$b"', r'a "\$b"', r'a "\$b"']


def test_every_block_of_the_templates_takes_effect(today):
    (folder,) = today.folder.glob("images/source-*")
    for name, blocks in {
        "Dockerfile": ["system block", "runtime block", "builder block"],
        "build.sh": ["build block"],
        "flags.cmake": ["flags block"],
        "with-cann.sh": ["environment block"],
        "install.sh": ["last line"],
    }.items():
        assert [b for b in blocks if f"# our own {b}" in (folder / name).read_text()] == blocks


def test_the_same_files_are_written(released, today):
    assert set(released.files) <= set(today.files)


def test_a_history_is_continued(released, tmp_path):
    folder = make_project(tmp_path / "project")
    shutil.copytree(released.reports, folder / "reports")
    before = {path: path.read_bytes() for path in folder.glob("reports/history/runs/*")}
    quiet = call(ROOT, folder, "nightly --json")
    assert (quiet["exit"], quiet["json"]["added"], quiet["json"]["regressions"]) == (0, [], [])
    (folder / "ready-1.0-py3-none-any.whl").write_text("no zip file")
    broken = call(ROOT, folder, "nightly --json")
    assert broken["exit"] == 1
    assert [(c["old"], c["new"]) for c in broken["json"]["regressions"]] == [
        ("inspected", "failed")
    ] * 2
    assert {path: path.read_bytes() for path in before} == before != {}


def assert_opens_whole(project, record):
    """Only `generator` changes, which names the release that wrote the file."""
    project.cli("merge", "reports", "--out", "merged")
    shown = json.loads(project.cli("show", "--json").stdout)
    merged = json.loads((project.path / "merged/results.json").read_text())
    assert missing_keys(record, shown, values=True) == []
    merged["cells"].sort(key=lambda cell: [c["id"] for c in record["cells"]].index(cell["id"]))
    assert missing_keys(record, merged, values=True) == [".generator"]


def test_traced_results_open_whole_and_their_history_is_continued(tmp_path):
    project = Project(tmp_path, tmp_path / "cache")
    subprocess.run(["tar", "-xf", STORED / "traced.tar.xz"], cwd=tmp_path, check=True)
    path = tmp_path / "reports/results.json"
    record = json.loads(path.read_text())
    assert_opens_whole(project, record)
    assert [cell.traced_release for cell in read_results(path).cells] == ["2.9.0", "2.9.0"]
    project.cli("report", "--gate", "--site", "site")
    assert (
        missing_keys(
            record["cells"],
            json.loads((tmp_path / "site/results.json").read_text())["cells"],
            values=True,
        )
        == []
    )
    cell = record["cells"][0]
    next(case for case in cell["trace"]["cases"] if case["op"] == "add")["outcome"] = "fallback"
    cell["date"] = now()
    project.cli("merge", project.write("later.json", json.dumps(record)))
    assert "add float32: dispatched -> fallback" in project.cli("report", "--gate", code=1).stdout
    assert json.loads(path.read_text())["generator"] == f"cann-matrix {__version__}"


def test_a_stored_add_on_does_not_show_the_plugins_trace_and_loses_nothing_without_it(tmp_path):
    project = Project(tmp_path, tmp_path / "cache")
    subprocess.run(["tar", "-xf", STORED / "traced.tar.xz"], cwd=tmp_path, check=True)
    record = json.loads((tmp_path / "reports/results.json").read_text())
    cell = record["cells"][1]
    assert (cell["target"], cell["status"]) == ("vllm-ascend", "traced")
    shown = project.cli("show", cell["id"]).stdout
    assert "status    inspected" in shown
    assert "trace:" not in shown
    project.cli("report", "--site", "site")
    assert 'id="trace"' not in (tmp_path / f"site/cells/{cell['id']}.html").read_text()
    assert (tmp_path / "site/support.md").read_text().count("| traced ") == 1
    cell |= {"status": "inspected", "trace": None, "reason": "", "date": now()}
    project.cli("merge", project.write("later.json", json.dumps(record)))
    changes = History(tmp_path / "reports/history").last_run().changes
    assert (changes.regressions, changes.no_evidence) == ([], [])


def test_this_release_has_a_version_and_a_changelog_entry_of_its_own():
    versions = re.findall(r"(?m)^## (\d\S+)", (ROOT / "CHANGELOG.md").read_text())
    assert versions[0] == __version__
    assert sorted(set(versions), key=Version, reverse=True) == versions


def test_probed_results_open_whole_and_keep_their_regression(tmp_path):
    project = Project(tmp_path, tmp_path / "cache")
    shutil.copytree(STORED / "probed", tmp_path / "reports")
    record = json.loads((tmp_path / "reports/results.json").read_text())
    (cell,) = record["cells"]
    assert_opens_whole(project, record)
    assert "add float32 wrong" in project.cli("show", cell["id"]).stdout
    gate = project.cli("report", "--gate", "--site", "site", code=1)
    assert "add float32: native -> wrong" in gate.stdout
    assert "== probe ops failed" in (tmp_path / f"site/{cell['logs']['probes']}.txt").read_text()
    first, second = sorted(tmp_path.glob("reports/history/runs/*.gz"))
    assert "verified -> degraded" in project.cli("diff", first, second, code=1).stdout
