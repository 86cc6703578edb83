"""Run each probe as a stage of its own: in a clean sandbox, with its own key, deadline and cards."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

from harness import files
from harness.ascend.cards import Lease
from harness.errors import InfrastructureError
from harness.executor.runner import Work
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.messages import message, pack, unpack
from harness.payload.records import EARLIER
from harness.payload.schema import Arithmetic, ProbeRecord, Request, VerifyRecord
from harness.pipeline.stages.context import CellContext, Findings
from harness.pipeline.stages.leases import chips_inside, lease_cards
from harness.pipeline.stages.packages import wheels_to_install
from harness.pipeline.stages.payload import call_payload, code_digest, new_request, request_key
from harness.pipeline.stages.probe_inputs import ProbeInputs
from harness.pipeline.stages.runtime import Runtime
from harness.pipeline.stages.sandboxes import cann_script, install, with_cann
from harness.pipeline.stages.variables import cell_variables, passed_key
from harness.results.record import PROBE_STAGE
from harness.stops import HostFaultError, StoppedError
from harness.text import readable

PLOG = "plog.log"
# Keeps the errors of CANN's own logs, which often hold the only real reason.
_COLLECT_PLOG = (
    "mkdir -p artifacts; grep -rahF '[ERROR]' plog 2> /dev/null | head -c 4000000 > "
    f"artifacts/{PLOG}; test -s artifacts/{PLOG} || rm artifacts/{PLOG}"
)
# A probe stops itself at its deadline. Its stage has this many seconds more, for the install
# before it and for handing over what it found.
_GRACE = 120


@dataclass(frozen=True, kw_only=True)
class ProbeRun:
    name: str
    record: ProbeRecord
    key: str
    """Changes with the probe's code and options."""
    artifacts: dict[str, str] = field(default_factory=dict)
    chips: list[str] = field(default_factory=list)
    """The leased chips, as npu-smi named them inside the sandbox."""


def run_probes(cell: CellContext, found: Findings) -> Iterator[ProbeRun]:
    """`verify` comes first. Whatever happens to any later probe, the others keep their records."""
    first, *others = found.all(ProbeInputs)
    run = _run_probe(cell, found, first, None)
    yield run
    verify = cast(VerifyRecord, run.record)
    for inputs in others:
        probe = inputs.probe
        lacking = [name for name in probe.needs if name not in verify.get("abilities", ())]
        if not verify.get("usable", verify["status"] == "passed"):
            yield _not_run(
                cell, inputs, {"status": "skipped", "summary": message("stages.verify_not_passed")}
            )
        elif lacking:
            framework = f"{cell.build.framework} {verify.get('version')}"
            summary = message(
                "stages.adapter_lacks", framework=framework, abilities=" or ".join(lacking)
            )
            yield _not_run(cell, inputs, {"status": "skipped", "summary": summary})
        else:
            yield run_later_probe(cell, found, inputs, verify)


def run_later_probe(
    cell: CellContext, found: Findings, inputs: ProbeInputs, verify: VerifyRecord
) -> ProbeRun:
    try:
        return _run_probe(cell, found, inputs, verify)
    except (StoppedError, HostFaultError, InfrastructureError) as error:
        return _not_run(cell, inputs, {"status": "error", "summary": str(error)})


def _not_run(cell: CellContext, inputs: ProbeInputs, record: ProbeRecord) -> ProbeRun:
    return ProbeRun(name=inputs.probe.name, record=record, key=_code_key(cell, inputs))


def _code_key(cell: CellContext, inputs: ProbeInputs) -> str:
    probe, adapter = inputs.probe, cell.job.recipe.framework.adapter
    return files.digest([code_digest(probe.module, adapter), probe.options, inputs.files])


def _request(cell: CellContext, inputs: ProbeInputs, verify: VerifyRecord | None) -> Request:
    probe, slowdown = inputs.probe, cell.services.slowdown(cell.job)
    options = {**probe.options, "timeout": probe.options["timeout"] * slowdown}
    usual = new_request(cell, probe.module, options)
    return {
        **usual,
        "name": probe.name,
        "device": (verify and verify.get("device")) or usual["device"],
        "device_count": verify.get("device_count") if verify and not cell.chip else None,
        "deadline": (probe.deadline or 0) * slowdown or usual["deadline"],
        "budget": probe.budget * slowdown,
        "arithmetic": _arithmetic(cell),
        "unverified": verify is not None and verify["status"] != "passed",
    }


def _arithmetic(cell: CellContext) -> Arithmetic:
    if not cell.chip:
        return {}
    chip = cell.services.catalog.data.chips[cell.chip]
    return {"float32_as_float16": chip.float32_as_float16, "saturates": chip.saturates}


def _run_probe(
    cell: CellContext, found: Findings, inputs: ProbeInputs, verify: VerifyRecord | None
) -> ProbeRun:
    probe, cards, store = inputs.probe, cell.services.cards, cell.runner.store
    request = _request(cell, inputs, verify)
    wanted = cards.lease_size(cell.chip, probe.cards) if cell.chip else 0

    @contextlib.contextmanager
    def acquire() -> Iterator[Work]:
        with lease_cards(cell, found, wanted) as lease:
            yield functools.partial(_work, cell, found, inputs, request, lease, wanted)

    key = _code_key(cell, inputs)
    stage_inputs = [
        key,
        found[Runtime].environment.key,
        wheels_to_install(found),
        request_key(request),
        cell.build.env,
        passed_key(cell),
        cann_script(found),
        cell.chip and [cell.chip, cards.driver(), str(cards.host.root), wanted],
    ]
    name, timeout = PROBE_STAGE + probe.name, request["deadline"] + _GRACE
    outcome = cell.runner.run_holding(name, "probes", stage_inputs, acquire, timeout=timeout)
    artifacts = dict(outcome.files)
    record = unpack(json.loads(store.blob(artifacts.pop("/record")).read_bytes()))
    return ProbeRun(
        name=probe.name, record=record, key=key, artifacts=artifacts, chips=outcome.data["chips"]
    )


def _work(
    cell: CellContext,
    found: Findings,
    inputs: ProbeInputs,
    request: Request,
    lease: Lease | None,
    wanted: int,
    step: StageContext,
) -> Outcome:
    executor, env = cell.services.executor, cell_variables(cell)
    runtime, redactor = found[Runtime].environment, executor.redactor
    with cell.services.engine.sandbox(step, runtime, online=False, lease=lease) as sandbox:
        chips = chips_inside(cell, found, sandbox, lease, env) if lease else []
        sandbox.put({name: executor.file(sha256) for name, sha256 in inputs.files.items()})
        install(cell, step, runtime, sandbox, wheels_to_install(found))
        if step.earlier and request["budget"]:
            sandbox.put({EARLIER: executor.store.blob(step.earlier.files["/record"])})
        if lease:
            env["ASCEND_PROCESS_LOG_PATH"] = f"{sandbox.root}/plog"
        record = call_payload(cell, step, sandbox, request, with_cann(found, sandbox, []), env)
        if lease:
            sandbox.run(["bash", "-c", _COLLECT_PLOG])
        sandbox.check_memory()  # A worker that was killed for memory would read as a crash.
        kept = {
            redactor.text(readable(path.name)): executor.store.add(
                redactor.copy(path, step.scratch / "artifact")
            )
            for path in sandbox.fetch("artifacts")
        }
    if record["status"] == "failed":
        step.check_disk()
    short = lease is not None and len(lease.chips) < wanted
    if lease and short:
        free = message("stages.few_cards", free=len(lease.chips), wanted=wanted)
        record["warnings"] = [*record.get("warnings", ()), free]
    (step.scratch / "record").write_text(json.dumps(pack(record)), encoding="utf-8")
    repeatable = not short and _is_repeatable(record, executor.reuses_failures)
    partial = "remaining" in record and (bool(record["remaining"]) or not repeatable)
    return Outcome(
        files={**kept, "/record": executor.store.add(step.scratch / "record")},
        data={"chips": chips},
        reusable=repeatable or partial,
        partial=partial,
    )


def _is_repeatable(record: ProbeRecord, reuses_failures: bool) -> bool:
    """Whatever a slow or busy host could have caused is measured again."""
    if record.get("timed_out") or record.get("too_slow") or record.get("unfinished"):
        return False
    if record["status"] == "failed":
        return reuses_failures
    return record["status"] != "error"
