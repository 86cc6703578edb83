"""The verdict, as a table."""

import itertools

import pytest

from harness.results.verdict import Evidence, ExpectedFailure, judge
from harness.stops import Stop, StopCause

pytestmark = pytest.mark.rules


def probes(verify="passed", device_count=1, uses_driver=None, **others):
    first = {"status": verify, "summary": verify, "device_count": device_count}
    if uses_driver is not None:
        first["uses_driver"] = uses_driver
    return {"verify": first, **{n: {"status": s, "summary": s} for n, s in others.items()}}


@pytest.mark.parametrize(
    ("cause", "nothing", "inspected", "linked"),
    [
        ("unsupported", "unsupported", "unsupported", "unsupported"),
        ("other-wheel", "not-run", "not-run", "not-run"),
        ("unavailable", "not-run", "inspected", "built"),
        ("host-fault", "not-run", "inspected", "built"),
        ("software", "failed", "failed", "failed"),
        ("infrastructure", "error", "error", "error"),
    ],
)
def test_a_cell_that_stopped(cause, nothing, inspected, linked):
    stop = Stop(StopCause(cause), "why", "where")
    steps = ({}, {"inspected": True}, {"inspected": True, "linked": True})
    verdicts = [judge(Evidence(stop=stop, **step)) for step in steps]
    assert [verdict.status for verdict in verdicts] == [nothing, inspected, linked]
    assert {(v.reason, v.source, v.device, v.host_fault) for v in verdicts} == {
        ("why", "where", "none", cause == "host-fault")
    }


@pytest.mark.parametrize(
    ("found", "status", "reason"),
    [
        (probes(), "verified", ""),
        (probes(ops="passed", api="skipped"), "verified", ""),
        (probes(ops="failed", api="failed"), "degraded", "ops: failed; api: failed"),
        (probes(ops="error", api="passed"), "error", "ops: error"),
        (probes(ops="error", api="failed"), "degraded", "api: failed; ops: error"),
        (probes("failed", ops="skipped"), "failed", "verify: failed"),
        (probes("error", ops="skipped"), "error", "verify: error"),
        (probes("skipped", ops="passed"), "verified", ""),
        ({}, "error", "the cell ended before `verify` had run"),
    ],
)
def test_a_cell_that_was_probed(found, status, reason):
    verdict = judge(Evidence(inspected=True, probes=found))
    assert (verdict.status, verdict.reason) == (status, reason)


@pytest.mark.parametrize(
    ("real_card", "found", "status", "device"),
    [
        (True, probes(uses_driver=True), "verified", "ascend"),
        (True, probes(uses_driver=True, ops="failed"), "degraded", "ascend"),
        # Training raised, crashed or hung, so the probe never asked about the driver.
        (True, probes("failed"), "failed", "ascend"),
        (True, probes("failed", device_count=0), "failed", "ascend"),
        # A plugin that only calls itself npu.
        (True, probes(uses_driver=False), "verified", "reference"),
        (True, probes("failed", uses_driver=False), "failed", "reference"),
        # A stand-in host, an emulator, or a cell with no chip.
        (False, probes(uses_driver=True), "verified", "reference"),
        (False, probes("failed"), "failed", "reference"),
        (False, probes("failed", device_count=0), "failed", "none"),
    ],
)
def test_the_device(real_card, found, status, device):
    verdict = judge(Evidence(probes=found, real_card=real_card))
    assert (verdict.status, verdict.device) == (status, device)
    assert bool(verdict.warnings) == (real_card and device == "reference")


@pytest.mark.parametrize(
    ("only", "evidence", "status", "known"),
    [
        ([], {"stop": Stop(StopCause.SOFTWARE, "")}, "failed", True),
        (["ops"], {"stop": Stop(StopCause.SOFTWARE, "")}, "failed", False),
        ([], {"stop": Stop(StopCause.INFRASTRUCTURE, "")}, "error", False),
        (["ops"], {"probes": probes(ops="failed")}, "degraded", True),
        (["ops"], {"probes": probes(ops="failed", api="failed")}, "degraded", False),
        (["ops"], {"probes": probes(ops="failed", api="error")}, "error", False),
        (["ops"], {"probes": probes()}, "verified", True),
    ],
)
def test_known_failures(only, evidence, status, known):
    rule = ExpectedFailure(reason="upstream", probes=frozenset(only))
    verdict = judge(Evidence(expected_failures=[rule], **evidence))
    assert (verdict.status, verdict.known_failure) == (status, "upstream" if known else None)
    assert verdict.unexpected_pass == bool(verdict.warnings) == (status == "verified")


def test_only_a_pass_is_flaky():
    passed, failed = (judge(Evidence(probes=probes(s), retried=True)) for s in ("passed", "failed"))
    assert (passed.flaky, failed.flaky) == (True, False)


def test_nothing_is_verified_or_on_a_card_without_the_evidence():
    statuses = ("passed", "failed", "skipped", "error")
    stops = (None, *(Stop(cause, "") for cause in StopCause))
    for stop, verify, ops, real, driver in itertools.product(
        stops, statuses, statuses, (True, False), (True, False, None)
    ):
        found = probes(verify, uses_driver=driver, ops=ops)
        verdict = judge(Evidence(stop=stop, linked=True, probes=found, real_card=real))
        clean = not stop and {verify, ops} in ({"passed"}, {"passed", "skipped"})
        assert (verdict.status == "verified") == clean
        assert verdict.device != "ascend" or (real and driver is not False)
