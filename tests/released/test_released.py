"""What commit aa5b88a offered, and what it and 372f729 stored, still works with today's code."""

import json
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from packaging.version import Version
from released.capture import CALLS, COMMIT, HERE, call, capture, make_project
from support import ROOT, Project, missing_keys

from harness import __version__
from harness.results.storage import read_results
from harness.text import now

STORED = HERE / "stored"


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


def uncorrected(value):
    """Take out what has been corrected since: NumPy's limit, ATB, the bundles' sums and reinstalling."""
    text = re.sub(r"'numpy<2'(?= decorator)|numpy<2", "numpy", json.dumps(value))
    text = re.sub(r'"(\[ ! -d |for f in )/usr/local/Ascend/.*?(?<!\\)"', '"ATB"', text)
    text = re.sub(r', "pip install --force-reinstall --no-deps [^"]+"', "", text)
    return json.loads(re.sub(r', "bundle_sha256": [^,}]+|, bundle_sha256=[^,)]+', "", text))


def test_every_command_takes_the_arguments_that_it_took(released, today):
    assert len(released.arguments) == 18
    for command, arguments in released.arguments.items():
        now = today.arguments[command]
        for name, was in arguments.items():
            assert (now[name]["nargs"], now[name]["required"]) == (was["nargs"], was["required"])
            assert now[name]["choices"] is None or set(was["choices"]) <= set(now[name]["choices"])
        assert not [name for name in now.keys() - arguments if now[name]["required"]]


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

    planned = released.calls["plan --json"]["json"]["cells"][0]
    for line, keys in (
        ("plan --json", planned),
        ("run --json", ("id", "status", "device", "source", "known_failure", "install", "command")),
    ):
        assert uncorrected(cells(today, line, keys)) == uncorrected(cells(released, line, keys))
    assert today.calls["plan --github"] == released.calls["plan --github"]


def test_templates_see_the_same_variables_and_every_block_takes_effect(released, today):
    assert uncorrected(today.variables) == uncorrected(released.variables) != {}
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
