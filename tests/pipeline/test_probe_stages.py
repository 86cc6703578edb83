"""A stage per probe: keys, deadlines, retries and what is reused."""

import json

import pytest
from memory import ABILITIES, PASSED, VERIFIED, native_wheel

from harness.engines.protocol import Abilities
from harness.pipeline import recording
from harness.pipeline.stages.payload import probe_code
from harness.report.pivot import entry

pytestmark = pytest.mark.rules

FAILED = {"status": "failed", "summary": "wrong"}
EVERY = ["probe verify", "probe ops", "probe workload"]


def test_a_change_runs_only_the_probes_that_it_touches(lab):
    lab.matrix(more="probes: [verify, ops, workload]")
    assert (lab.ran(), lab.ran()) == (["inspect", *EVERY], [])
    others = "multi-card: off, lifecycle: off, overhead: off, profiler: off, api: off"
    lab.matrix(more=f"probes: {{ops: {{min_native: 5}}, workload: {{deadline: 9m}}, {others}}}")
    assert lab.ran() == ["probe ops"]
    lab.wheel.write_bytes(native_wheel(edited=""))
    assert lab.ran() == ["inspect", *EVERY]


def test_a_probe_gets_no_other_probes_code_and_no_other_adapter():
    names = {name.split("/", 1)[1] for name in probe_code("ops", "paddle")}
    assert {"probes/ops/sweep.py", "worker.py", "paddle/op_table.py", "adapters.py"} < names
    assert not {"probes/verify.py", "torch/adapter.py", "paddle/tracer/script.py"} & names


def test_each_probe_has_its_own_deadline(lab):
    lab.matrix(more="probes: {ops: {deadline: 5m}}\nsettings: {timeout: {probes: 1h}}")
    lab.one()
    deadlines = {name: lab.software.requests[name]["deadline"] for name in ("ops", "api")}
    assert deadlines == {"ops": 300, "api": 3600}


def test_a_stage_that_is_killed_at_its_deadline_discards_no_other_record(lab):
    def hang(sandbox, request):
        sandbox.step.timeout = 0
        sandbox.run(["sleep", "600"])

    lab.software.probes["ops"] = hang
    cell = lab.one()
    assert (cell.status, "probe ops timed out" in cell.reason) == ("error", True)
    assert [record["status"] for record in cell.probes.values()] == ["passed", "error", "passed"]
    assert cell.log.endswith("probe-ops.log")
    lab.software.probes.clear()
    assert lab.ran() == ["probe ops"]


@pytest.mark.parametrize(
    ("record", "status", "reused"),
    [
        (FAILED, "degraded", True),
        ({**FAILED, "timed_out": True}, "degraded", False),
        ({**FAILED, "too_slow": True}, "degraded", False),
        ({**FAILED, "unfinished": True}, "degraded", False),
        ({"status": "error", "summary": "a bug"}, "error", False),
        ({"status": "fine"}, "error", False),
        ({**PASSED, "cases": [{"op": "add"}]}, "error", False),
    ],
)
def test_what_is_reused(lab, record, status, reused):
    lab.software.probes["ops"] = record
    assert lab.one().status == status
    assert lab.ran() == ([] if reused else ["probe ops"])


def test_an_older_pass_does_not_come_back_after_a_fresh_run_timed_out(lab):
    lab.one()
    lab.software.probes["ops"] = {**FAILED, "timed_out": True}
    assert lab.one(fresh=True).status == lab.one().status == "degraded"


def test_an_engine_that_shares_the_hosts_files_reuses_no_failure(lab):
    lab.engine.abilities = Abilities(images=False, isolation=False)
    lab.software.probes["verify"] = FAILED
    assert lab.one().status == "failed"
    lab.software.probes.clear()
    assert (lab.one().status, lab.ran()) == ("verified", [])


def test_a_full_disk_in_a_probe_is_no_verdict(lab):
    def fill(sandbox, request):
        sandbox.step.log.say("OSError: [Errno 28] No space left on device")
        return FAILED

    lab.software.probes["verify"] = fill
    assert (lab.one().status, "the disk is full" in lab.one().reason) == ("error", True)


def test_a_probe_that_needs_a_missing_ability_is_skipped(lab):
    abilities = [name for name in ABILITIES if name != "training"]
    lab.software.probes["verify"] = {**VERIFIED, "abilities": abilities}
    cell = lab.one()
    assert (cell.status, lab.software.calls["workload"]) == ("verified", 0)
    assert cell.probes["workload"] == {
        "status": "skipped",
        "summary": "the adapter for paddle 1.0 has no support for training",
    }


def test_nothing_runs_after_a_failed_verify_or_install(lab):
    lab.software.probes["verify"] = FAILED
    cell = lab.one()
    assert (cell.status, cell.probes["ops"]["status"]) == ("failed", "skipped")
    assert (cell.stages[-1].name, cell.stages[-1].status) == ("probe verify", "failed")
    lab.software.install_failure = "ERROR: damaged"
    assert lab.one(fresh=True).reason == "the wheel does not install: ERROR: damaged"


def test_a_retry_runs_the_failed_probe_alone_and_the_pass_stays_flaky(lab):
    answers = [FAILED, FAILED, PASSED]
    lab.software.probes["ops"] = lambda *_: answers.pop(0)
    cell = lab.one(retries=3)
    assert (cell.status, cell.flaky) == ("verified", True)
    assert [attempt["status"] for attempt in cell.attempts] == ["degraded"] * 2
    assert lab.software.calls == {"verify": 1, "ops": 3, "workload": 1}
    assert (lab.one().flaky, lab.ran()) == (True, [])


def test_retries_are_bounded_and_a_known_failure_gets_none(lab):
    lab.software.probes["ops"] = FAILED
    assert (len(lab.one(retries=2).attempts), lab.software.calls["ops"]) == (2, 3)
    lab.matrix(more="probes: [ops]\nknown_failures: {when: {arch: x86}, reason: upstream}")
    cell = lab.one(retries=2, fresh=True)
    assert (cell.known_failure, cell.attempts, lab.software.calls["ops"]) == ("upstream", [], 4)


def test_logs_and_artifacts_of_all_the_probes_are_kept(lab):
    def keep(sandbox, request):
        sandbox.put({"artifacts/notes.txt": request["name"].encode()})
        return PASSED

    lab.software.probes = {"ops": keep, "workload": keep}
    cell = lab.one()
    kept = {path.rpartition("/")[2]: (lab.out / path).read_text() for path in cell.artifacts}
    assert kept == {"notes.txt": "workload", "ops-notes.txt": "ops"}
    assert (lab.out / cell.logs["probes"]).read_text().splitlines() == [
        f"== {name} passed" for name in EVERY
    ]


def test_no_test_of_a_suite_is_dropped(lab):
    for name in ("suite/test_a.py", "suite/test_local.py", "common/deep/test_b.py", "suite/a.log"):
        lab.project.write(name, "")
    lab.project.write("suite/.gitignore", "*_local.py\n*.log")
    suite = lab.project.path / "suite"
    for name, target in {"common": "../common", "loop": ".", "up": "..", "gone": "absent"}.items():
        (suite / name).symlink_to(target)
    copied = []
    lab.software.probes["own"] = lambda sandbox, _: copied.extend(sandbox.files) or PASSED
    lab.matrix(more="probes: {custom: {own: {pytest: suite}}}")
    cell = lab.one()
    assert {name for name in copied if name.startswith("user/")} == {
        f"user/own/suite/{name}"
        for name in (".gitignore", "test_a.py", "test_local.py", "common/deep/test_b.py")
    }
    assert cell.warnings == ["own: links that lead nowhere were left out: suite/gone"]
    lab.project.write("common/deep/test_b.py", "edited")
    assert lab.ran() == ["probe own"]


def test_a_cell_whose_files_cannot_be_written_does_not_end_the_run(lab, monkeypatch):
    def refuse(result, out):
        if result.axes["n"] == "1":
            raise PermissionError(13, "Permission denied", "cells")

    monkeypatch.setattr(recording, "remove_stale_files", refuse)
    lab.matrix("target: ready, n: [1, 2]")
    broken, whole = lab.run()
    assert (broken.status, broken.reason) == ("error", "Permission denied: cells")
    assert whole.status == "verified"


def test_a_sweep_goes_on_from_its_earlier_record_until_nothing_remains(lab):
    def sweep(sandbox, request):
        earlier = json.loads(sandbox.files.get("earlier.json", "{}"))
        op, *remaining = earlier.get("remaining", ["add", "exp", "erf"])
        cases = [*earlier.get("cases", ()), {"op": op, "dtype": "float32", "outcome": "native"}]
        return {**PASSED, "cases": cases, "remaining": remaining}

    lab.software.probes["ops"] = sweep
    assert [entry(lab.one()) for _ in range(4)] == [
        "verified 1/1 native (partial)",
        "verified 2/2 native (partial)",
        "verified 3/3 native",
        "verified 3/3 native",
    ]
    assert lab.software.calls == {"verify": 1, "ops": 3, "workload": 1}
    assert entry(lab.one(fresh=True)) == "verified 1/1 native (partial)"


def test_a_retried_sweep_is_given_the_record_that_failed(lab):
    given = []

    def sweep(sandbox, request):
        given.append(json.loads(sandbox.files.get("earlier.json", "{}")).get("status"))
        return {**FAILED, "remaining": []}

    lab.software.probes["ops"] = sweep
    lab.one(retries=1, fresh=True)
    assert given == [None, "failed"]


def test_a_regression_is_found_when_a_later_night_reaches_its_operator(lab):
    def night(*outcomes, remaining=()):
        cases = [{"op": op, "dtype": "float32", "outcome": outcome} for op, outcome in outcomes]
        lab.software.probes["ops"] = {**PASSED, "cases": cases, "remaining": list(remaining)}
        return lab.nightly(fresh=True).gate.exit_code

    assert night(("add", "native"), ("erf", "native")) == 0
    assert [night(("add", "native"), remaining=["erf"]) for _ in range(2)] == [0, 0]
    assert night(("add", "native"), ("erf", "fallback")) == 1


@pytest.mark.parametrize(("usable", "ops"), [(True, "passed"), (False, "skipped")])
def test_a_partly_working_plugin_gets_its_table_and_stays_failed(lab, usable, ops):
    lab.software.probes["verify"] = {**VERIFIED, "status": "failed", "usable": usable}
    cell = lab.one()
    assert (cell.status, cell.failed_step, cell.probes["ops"]["status"]) == (
        "failed",
        "verify",
        ops,
    )


@pytest.mark.parametrize(
    ("choice", "computes"),
    [
        ("[ops]", False),
        ("{verify: off}", False),
        ("[verify, ops]", True),
        ("[api]", True),
        ("{}", True),
    ],
)
def test_verify_computes_only_if_it_is_chosen_or_nothing_else_uses_the_device(
    lab, choice, computes
):
    lab.matrix(more=f"probes: {choice}")
    lab.run()
    assert lab.software.requests["verify"]["options"]["computes"] == computes


def test_a_plugin_that_was_only_loaded_is_not_verified(lab):
    lab.matrix(more="probes: [multi-card]")
    lab.software.probes["verify"] = {**VERIFIED, "status": "skipped", "usable": True}
    assert lab.one().status == "verified"
    lab.software.probes["multi-card"] = {"status": "skipped", "summary": "one card"}
    assert lab.one(fresh=True).status == "built"
