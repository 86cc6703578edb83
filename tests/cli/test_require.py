"""--require and --wheel-dir, from the rule to the exit codes of the commands."""

import in_memory
import pytest
from memory import native_wheel
from records import result

from harness.cli.options import run_options
from harness.results.requirement import LADDER, judge_requirement
from harness.results.status import Status

pytestmark = pytest.mark.rules

A2, P3 = (f"mine-cann8.5.0-x86_64-{chip}" for chip in ("910b", "310p"))
STAND_IN = {"kind": "recording", "cann": "8.5.0", "headers": "a.whl"}


@pytest.mark.parametrize(
    ("status", "keys", "furthest"),
    [
        ("verified", {}, "verified"),
        ("verified", {"axes": {"chip": "910b"}, "device": "ascend"}, "verified"),
        ("verified", {"axes": {"chip": "910b"}, "device": "reference"}, "built"),
        ("degraded", {"known_failure": "upstream"}, "degraded"),
        ("degraded", {}, None),
        ("built", {}, "built"),
        ("built", {"built_against": STAND_IN}, "traced"),
        ("traced", {"built_against": STAND_IN}, "traced"),
        ("inspected", {}, "inspected"),
        ("failed", {}, None),
        ("failed", {"known_failure": "upstream"}, None),
        ("not-run", {}, None),
        ("error", {}, None),
    ],
)
def test_how_far_a_cell_got(status, keys, furthest):
    cell = result(status, **keys)
    codes = [judge_requirement(step, [cell.id], [cell]).exit_code for step in LADDER]
    met = LADDER.index(furthest) + 1 if furthest else 0
    assert codes == [0] * met + [1] * (len(LADDER) - met)


def test_every_cell_that_falls_short_is_named_with_its_reason():
    cells = [result("not-run", id=f"c{n}", reason="no image") for n in range(30)]
    cells += [result("built", id="good"), result("unsupported", id="old")]
    gate = judge_requirement(Status.BUILT, [*(cell.id for cell in cells), "lost"], cells)
    assert gate.reason.splitlines() == [
        "31 of 32 cells fell short of `built`:",
        *(f"  c{n}" for n in range(30)),
        "    not-run: no image",
        "  lost",
        "    missing: there is no result",
    ]


@pytest.mark.parametrize(
    ("given", "builds"),
    [
        ({"require": "built"}, True),
        ({"wheel_dir": "dist"}, True),
        ({"require": "traced"}, False),
        ({"require": "verified"}, False),
        ({"require": None, "wheel_dir": None}, False),
    ],
)
def test_only_a_request_for_builds_gets_cann_with_no_card(given, builds):
    assert run_options({"cache": "c", "without_cards": False, **given}).without_cards == builds


@pytest.fixture
def cli(extension, capsys):
    def call(line, code=0):
        ended, said = in_memory.run(*line.split()), capsys.readouterr().err
        assert ended == code, said
        return said

    return call


def test_a_host_with_no_card_builds_what_is_required(cli):
    cli("run", 3)
    assert "2 of 2 cells fell short of `verified`" in cli("run --require verified", 1)
    assert "got as far as `built`" in cli("run --require built")
    cli("report --require built")
    assert "nothing was tested" in cli("run --require built --select chip=310", 3)


def test_a_cell_that_never_ran_fails_the_report_and_the_merge(cli):
    cli("run --require built --select chip=910b")
    assert f"{P3}\n    missing" in cli("report --require built", 1)
    cli("report --require built --select chip=910b")
    assert f"{P3}\n    error" in cli("merge reports --out merged --require built", 1)
    cli("merge reports --out merged --require built --select chip=910b")


def test_an_earlier_build_does_not_stand_in_for_the_latest_result(cli):
    cli("run --require built")
    cli("run", 3)
    assert "not-run" in cli("report --require built", 1)


def test_a_requirement_fails_every_night_and_the_gate_only_the_first(cli, extension):
    extension.write("broken", "310p")
    cli("nightly --without-cards", 1)
    cli("nightly --without-cards --fresh")
    assert f"{P3}\n    failed" in cli("nightly --require built", 1)


def test_wheels_are_collected_only_if_the_requirement_is_met(cli, extension, tmp_path):
    def collected(name):
        return len(list((tmp_path / name).glob("*.whl")))

    cli("run --require built --wheel-dir ../all")
    cli("merge reports --out ../merged --require built --wheel-dir ../again")
    extension.write("broken", "310p")
    assert "No wheel was collected" in cli("run --require built --wheel-dir ../none", 1)
    cli("run --wheel-dir ../some", 1)
    cli("run --wheel-dir ../empty --select chip=310", 1)
    assert list(map(collected, ("all", "again", "none", "some", "empty"))) == [2, 2, 0, 1, 0]


@pytest.mark.parametrize("command", ["run", "merge --expect"])
def test_a_wheel_folder_that_cannot_be_used_is_refused_before_any_work(cli, extension, command):
    assert "--wheel-dir" in cli(f"{command} --wheel-dir CMakeLists.txt", 2)
    assert not (extension.path / "reports").exists()


def test_a_shard_keeps_only_the_wheels_that_it_built(cli, extension):
    (extension.path / "ready-1.0-py3-none-linux_x86_64.whl").write_bytes(native_wheel("ready"))
    text = (extension.path / "matrix.yaml").read_text().replace("mine,", "[mine, ready],")
    ready = "  ready: {extends: mine, wheel: ready-1.0-py3-none-linux_x86_64.whl}\n"
    extension.matrix(text + ready)
    assert "2 cells on" in cli("run --shard x86_64-cann-1 --require built")
    assert [p.name[:4] for p in extension.path.glob("reports/cells/*/wheels/*")] == ["mine"]
