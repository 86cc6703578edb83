"""The card path, on a host that the harness takes for a real one."""

import threading

import pytest
import standin
from memory import PASSED, VERIFIED
from support import wheel_bytes

from harness.advise.advice import Question, advise
from harness.catalog.load import load_catalog

pytestmark = pytest.mark.rules

FREE, BUSY = 3400, 30000
CRASHED = {"status": "failed", "summary": "eager: EZ9999", "device": "npu", "device_count": 1}


def test_a_failure_on_a_real_card_is_a_regression(lab):
    lab.on_cards([FREE])
    (good,) = lab.nightly().results.cells
    assert (good.status, good.device, good.chips) == ("verified", "ascend", ["910B3"])
    lab.software.probes["verify"] = CRASHED
    night = lab.nightly(fresh=True)
    (bad,) = night.results.cells
    assert (bad.status, bad.device, night.gate.exit_code) == ("failed", "ascend", 1)
    assert [cell.status for cell in lab.history.baseline().cells] == ["failed"]
    assert "stand-in" not in (lab.out / "support.md").read_text()

    bad.target = "torch-npu"
    bad.axes["plugin"] = "2.9.0"
    axes = {"chip": "910b", "arch": "x86_64", "cann": "8.5.0", "python": None, "framework": None}
    assert advise(Question(**axes, devices=[]), load_catalog(), [bad]).failed


def test_a_stand_in_host_is_never_a_card(lab):
    lab.on_cards([FREE], real=False)
    assert (lab.one().status, lab.one().device) == ("verified", "reference")


def test_eight_cards_probe_eight_cells_at_once(lab):
    together, cards = threading.Barrier(8, timeout=60), []

    def meet(sandbox, request):
        cards.append([chip.device for chip in sandbox.lease.chips])
        together.wait()
        return VERIFIED

    lab.software.probes["verify"] = meet
    block, env = f"n: {list(range(8))}", "env: {N: '${{ n }}'}"
    lab.on_cards([FREE] * 8, block, more="probes: [verify]", ready=env)
    assert [cell.status for cell in lab.run()] == ["verified"] * 8
    assert sorted(cards) == [[number] for number in range(8)]


def test_each_probe_leases_the_cards_that_it_needs(lab):
    leased = {}

    def count(sandbox, request):
        leased[request["name"]] = len(sandbox.lease.chips)
        return VERIFIED if request["name"] == "verify" else PASSED

    lab.software.probes = dict.fromkeys(("verify", "ops", "multi-card", "lifecycle"), count)
    lab.on_cards([FREE] * 4, more="probes: {multi-card: {cards: 3}}")
    lab.one()
    assert leased == {"verify": 1, "ops": 1, "multi-card": 3, "lifecycle": 4}
    assert lab.software.requests["multi-card"]["device_count"] is None


def test_a_probe_that_got_too_few_cards_says_so_and_runs_again(lab):
    lab.on_cards([FREE, BUSY, BUSY], more="probes: [multi-card]")
    assert "multi-card: only 1 of 3 cards were free" in lab.one().warnings[0]
    lab.on_cards([FREE] * 3, more="probes: [multi-card]")
    assert lab.ran() == ["probe multi-card"]
    assert (lab.ran(), lab.one().warnings) == ([], [])


def test_a_night_with_no_usable_card_is_not_green(lab):
    lab.on_cards([BUSY])
    night = lab.nightly()
    (cell,) = night.results.cells
    assert (cell.status, cell.host_fault, night.gate.exit_code) == ("built", True, 4)
    lab.matrix("target: ready, cann: 8.5.0, chip: 310p")
    assert lab.nightly().gate.exit_code == 0


def test_cards_that_are_taken_after_verify_leave_no_verdict(lab):
    def lose_the_card(sandbox, request):
        lab.on_cards([BUSY])
        return VERIFIED

    lab.on_cards([FREE])
    lab.software.probes["verify"] = lose_the_card
    cell = lab.one()
    assert (cell.status, cell.probes["verify"]["status"]) == ("error", "passed")
    assert "no 910b is free" in cell.probes["ops"]["summary"]


def test_the_wrong_cann_or_a_missing_symbol_ends_the_cell_before_the_probes(lab):
    lab.on_cards([FREE])
    lab.software.cann = "8.3.RC1"
    assert (lab.one().status, lab.one().cann) == ("error", None)
    lab.software.cann, lab.software.missing_symbols = "8.5.0", ["aclNew"]
    cell = lab.one()
    assert (cell.status, cell.probes, cell.link["missing_symbols"]) == ("failed", {}, ["aclNew"])
    assert cell.log.endswith("link.log")


def test_a_card_that_a_container_cannot_see_is_passed_over(lab):
    leased = {}

    def note(sandbox, request):
        leased[request["name"]] = [chip.device for chip in sandbox.lease.chips]
        return VERIFIED

    lab.software.probes = {"verify": note, "multi-card": note}
    lab.software.hidden_cards = (0, 2)
    lab.on_cards([FREE] * 4, more="probes: [multi-card]")
    assert (lab.one().status, leased) == ("verified", {"verify": [1], "multi-card": [1, 3]})
    lab.software.hidden_cards = range(4)
    cell = lab.one(fresh=True)
    assert (cell.status, cell.host_fault) == ("built", True)
    assert "davinci0 is not visible in a container (dcmi module initialize failed" in cell.reason


def test_an_old_driver_is_named_before_any_stage(lab, capsys):
    lab.on_cards([FREE])
    standin.host(lab.host.root, {0: ("910B3", "OK", FREE)}, driver="24.1.rc2")
    cell = lab.one()
    assert (cell.status, "may be too old for CANN 8.5.0" in cell.warnings[0]) == ("verified", True)
    assert "driver 24.1.rc2 may be too old" in capsys.readouterr().err.partition(" started")[0]
    lab.matrix("target: ready, cann: 9.1.0, chip: 910b")
    cell = lab.one()
    assert (cell.status, [stage.name for stage in cell.stages]) == ("inspected", ["inspect"])
    assert "too old for CANN 9.1.0, which needs 25.2; install driver 26.0.RC1" in cell.reason


def test_what_the_installed_cann_lacks_never_fails_a_cell(lab):
    lab.on_cards([FREE])
    lab.software.installed = {"kernel_folders": ["ascend910"], "absent_functions": ["aclnnNew"]}
    cell = lab.one()
    kernels, functions = cell.warnings
    assert (cell.status, "(aclnnNew)" in functions) == ("verified", True)
    assert "package for the 910b is missing: this CANN has kernels only for ascend910;" in kernels


@pytest.mark.parametrize(
    ("axes", "status", "reason"),
    [
        (
            "cann: 7.0.1, chip: 910",
            "not-run",
            "2.6.1 is not published on a package index; build it",
        ),
        (
            "cann: 8.0.0, chip: 910b",
            "not-run",
            "the newest version there is 0.1; build it as upstream",
        ),
        ("cann: 8.0.0, chip: 910b, python: 3.12", "unsupported", "the package index has no"),
    ],
)
def test_a_documented_release_with_no_wheel_is_not_unsupported(lab, axes, status, reason):
    lab.site.publish("paddle_custom_npu-0.1-py3-none-any.whl", wheel_bytes("paddle_custom_npu"))
    target = "{framework: paddle, catalog: paddle-npu, wheel: 'paddle-custom-npu==${{ plugin }}'}"
    lab.project.matrix(f"matrix: {{target: t, arch: x86, {axes}}}\ntargets: {{t: {target}}}")
    cell = lab.one()
    assert (cell.status, reason in cell.reason) == (status, True), cell.reason
