"""Diffs, merges, the history and shards."""

import itertools
import json

import pytest
from records import load, result, save

from harness.plan.shards import make_shards
from harness.results.diff import compare_results
from harness.results.history import History
from harness.results.record import Results
from harness.results.storage import read_results


def test_diff_names_operators_and_inputs(project):
    ops = {
        "add float32": "native",
        "relu float32": "fallback",
        "exp float32": "native",
        "old float32": "native",
    }
    save(
        project.path / "old.json",
        result(ops=ops, packages={"numpy": "1.26", "six": "1"}, cmake={"A": "1"}),
    )
    ops = {
        "add float32": "wrong",
        "relu float32": "native",
        "exp float32": "fallback",
        "new float32": "wrong",
    }
    save(project.path / "new.json", result("degraded", ops, packages={"numpy": "2.0", "six": "1"}))
    found = json.loads(project.cli("diff", "old.json", "new.json", "--json", code=1).stdout)
    assert [(c["kind"], c["op"], c["new"]) for c in found["regressions"]] == [
        ("status", None, "degraded"),
        ("probe", None, "failed"),
        ("op", "add", "wrong"),
        ("op", "exp", "fallback"),
    ]
    assert [change["op"] for change in found["fixes"]] == ["relu"]
    assert found["inputs"] == {
        "t-x86_64": {
            "cmake A": {"old": "1", "new": None},
            "package numpy": {"old": "1.26", "new": "2.0"},
        }
    }
    assert (
        "t-x86_64: add float32: native -> wrong"
        in project.cli("diff", "old.json", "new.json", code=1).stdout
    )
    assert "No regressions" in project.cli("diff", "old.json", "old.json").stdout


@pytest.mark.parametrize("status", ["error", "not-run", "inspected", "built"])
def test_a_night_that_tried_less_erases_nothing(tmp_path, status):
    history = History(tmp_path)
    history.add(Results(cells=[result(device="ascend")]), tmp_path, keep=2)
    for _ in range(3):
        changes = history.add(Results(cells=[result(status)]), tmp_path, keep=2).changes
        assert (changes.regressions, changes.no_evidence) == ([], ["t-x86_64"])
    assert [cell.status for cell in history.baseline().cells] == ["verified"]
    assert [run.cells["t-x86_64"].status for run in history.runs()] == [status] * 2
    assert [read_results(path).cells[0].status for path in tmp_path.glob("runs/*.gz")] == [
        status
    ] * 2
    (regression,) = history.add(
        Results(cells=[result("failed")]), tmp_path, keep=2
    ).changes.regressions
    assert (regression.old, regression.new) == ("verified", "failed")


def test_a_known_failure_is_no_regression():
    changes = compare_results([result()], [result("failed", known_failure="upstream 12")])
    assert (changes.regressions, changes.known[0].known) == ([], "upstream 12")


def test_merge_is_the_same_in_any_order(project):
    arm = {"arch": "aarch64"}
    hosts = [
        [result("inspected", date="2026-01-03T00:00:00Z"), result("not-run", axes=arm)],
        [
            result(device="ascend", logs={"probes": "cells/t-x86_64/logs/probes.log"}),
            result(axes=arm, emulated=True),
        ],
        [result("error"), result("degraded", axes=arm, reason="a")],
        [result("degraded", axes=arm, reason="b")],
    ]
    paths = [save(project.path / f"{n}/results.json", *cells) for n, cells in enumerate(hosts)]
    project.write("1/cells/t-x86_64/logs/probes.log", "from the card")
    merged = set()
    for number, order in enumerate(itertools.islice(itertools.permutations(paths), 0, 24, 11)):
        project.cli("merge", *order, "--out", f"out{number}")
        merged.add((project.path / f"out{number}/results.json").read_text())
    assert len(merged) == 1
    cells = load(project.path / "out0/results.json")
    assert (cells["t-x86_64"]["device"], cells["t-aarch64"]["status"]) == ("ascend", "degraded")
    assert (project.path / "out0/cells/t-x86_64/logs/probes.log").read_text() == "from the card"


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:50],
        lambda text: text.replace('"id":"t', '"id":"../t'),
        lambda text: text.replace('"outcome"', '"x"'),
    ],
)
def test_merge_refuses_a_damaged_file_by_name(project, damage):
    good = save(project.path / "good.json", result(ops={"add float32": "native"}))
    project.write("bad.json", damage(good.read_text()))
    assert "bad.json" in project.cli("merge", "good.json", "bad.json", code=2).stderr
    assert not (project.path / "reports").exists()


def test_a_record_cannot_name_files_outside_its_cell(project):
    project.write("secret", "secret")
    project.write("in/cells/t-x86_64/logs/ok.log", "ok")
    (project.path / "in/cells/t-x86_64/logs/link.log").symlink_to(project.path / "secret")
    logs = {
        "a": "../secret",
        "b": "cells/t-x86_64/../../../secret",
        "c": "cells/t-x86_64/logs/link.log",
        "d": "cells/t-x86_64/logs/ok.log",
    }
    save(project.path / "in/results.json", result(logs=logs))
    project.cli("merge", "in")
    assert {
        path.read_text()
        for path in (project.path / "reports").rglob("*")
        if path.suffix == ".log" or path.name == "secret"
    } == {"ok"}


def test_shards_cover_each_cell_once_within_the_limit_and_keep_builds_together(plan):
    made = plan(f"""
        matrix:
          - {{target: reference, arch: [x86, arm], paddle: {[f"3.{n}" for n in range(300)]}, again: [1, 2]}}
          - {{target: torch-npu, cann: 8.5.0, arch: arm, chip: [910b, 310]}}
        settings: {{github: {{shards: 999, runners: {{when: {{chip: [910b, 310]}}, labels: [self-hosted, npu]}}}}}}
        """)
    shards = make_shards(made, made.jobs)
    assert 100 < len(shards) <= 256
    assert sorted(job.id for shard in shards for job in shard.jobs) == sorted(
        job.id for job in made.jobs
    )
    homes = {(job.build, shard.name) for shard in shards for job in shard.jobs}
    assert len(homes) == len({job.build for job in made.jobs})
    assert {
        (shard.labels[-1], job.axes["arch"], job.axes.get("chip"))
        for shard in shards
        for job in shard.jobs
    } == {
        ("ubuntu-24.04", "x86_64", None),
        ("ubuntu-24.04-arm", "aarch64", None),
        ("ubuntu-24.04-arm", "aarch64", "310"),
        ("npu", "aarch64", "910b"),
    }
