"""The gate, over several runs."""

from datetime import datetime, timedelta

import pytest
from memory import PASSED

from harness.cli.main import main
from harness.results import history

pytestmark = pytest.mark.rules

WRONG = {
    "status": "failed",
    "summary": "wrong: add",
    "cases": [{"op": "add", "dtype": "float32", "outcome": "wrong"}],
}
RIGHT = {**PASSED, "cases": [{"op": "add", "dtype": "float32", "outcome": "native"}]}


@pytest.fixture
def night(lab):
    """Writes a matrix of two cells, of which those in `broken` have a wrong operator."""

    def write(broken="", axis="size", more=""):
        def probe(sandbox, request):
            return WRONG if sandbox.step.log.path.parent.parent.name[-1] in broken else RIGHT

        lab.software.probes["ops"] = probe
        env = f"env: {{S: '${{{{ {axis} }}}}', BROKEN: '{broken}'}}"
        lab.matrix(f"target: ready, {axis}: [a, b]", f"probes: [ops]\n{more}", ready=env)

    write()
    assert lab.nightly().gate.exit_code == 0
    return write


def gate(lab):
    changes = lab.history.changes_of(lab.history.baseline().cells)
    return sorted({change.cell[-1] for change in changes.regressions})


def test_a_failure_is_a_regression_on_its_first_night_only(lab, night):
    night("b")
    assert [lab.nightly().gate.exit_code for _ in range(2)] == [1, 0]


def test_the_clock_does_not_order_the_runs(lab, night, monkeypatch):
    class Earlier(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) - timedelta(hours=8)

    monkeypatch.setattr(history, "datetime", Earlier)
    night("b", more="settings: {keep_runs: 2}")
    assert [lab.nightly().gate.exit_code for _ in range(2)] == [1, 0]
    assert [bool(run.changes.regressions) for run in lab.history.runs()] == [True, False]


@pytest.mark.parametrize("selected", ["a", "b"])
def test_a_later_partial_run_does_not_close_a_regression(lab, night, selected):
    night("b", more="settings: {keep_runs: 1}")
    lab.run()
    for _ in range(2):
        lab.run(f"size={selected}")
        assert gate(lab) == ["b"]
    report = ["report", "--gate", "--out", str(lab.out)]
    assert (main(report), main([*report, "--select", "size=a"])) == (1, 0)
    lab.run()
    assert gate(lab) == []


def test_an_earlier_partial_run_does_not_hide_a_regression_from_the_night(lab, night):
    night("b")
    lab.run("size=b")
    assert [lab.nightly().gate.exit_code for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    "mended", [{}, {"broken": "ab", "more": "known_failures: {when: {size: b}, reason: upstream}"}]
)
def test_a_partial_run_closes_what_it_finds_fixed_or_declared(lab, night, mended):
    night("ab")
    lab.run()
    night(**mended)
    lab.run("size=b")
    assert gate(lab) == ["a"]


def test_a_cell_is_followed_when_its_axis_is_renamed(lab, night):
    night("b", axis="flavour")
    tonight = lab.nightly()
    assert tonight.gate.exit_code == 1
    assert {change.cell for change in tonight.changes.regressions} == {"ready-x86_64-flavour_b"}
    night("b", axis="grade")
    assert lab.nightly().gate.exit_code == 0


def test_a_failure_of_a_new_cell_fails_the_gate_once(lab, night):
    lab.software.probes["ops"] = WRONG
    lab.matrix("target: ready, size: c", "probes: [ops]")
    tonight = lab.nightly()
    assert (tonight.gate.exit_code, tonight.changes.added) == (1, ["ready-x86_64-size_c"])
    assert lab.history.last_run().changes.regressions == []  # The page shows it as a first result.
    assert lab.nightly().gate.exit_code == 0


def test_a_partial_run_does_not_hide_a_first_failure_from_the_night(lab):
    lab.software.probes["ops"] = WRONG
    lab.matrix("target: ready, size: [a, b]", "probes: [ops]")
    lab.run("size=a")
    assert {change.cell[-1] for change in lab.nightly().changes.regressions} == {"a", "b"}


def test_an_error_keeps_the_last_result_and_is_not_green(lab, night):
    lab.software.probes["ops"] = {"status": "error", "summary": "a bug"}
    tonight = lab.nightly(fresh=True)
    assert (tonight.gate.exit_code, len(tonight.changes.no_evidence)) == (4, 2)
    assert [cell.status for cell in lab.history.baseline().cells] == ["verified"] * 2
