"""Install the wheel in a clean environment with no network, and run the probes there."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Iterator, Mapping

from harness import files
from harness.ascend.cards import Lease
from harness.engines.protocol import Environment
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.run.cann import chips_inside
from harness.run.context import CellRun
from harness.run.explanation import COLLECT_PLOG
from harness.run.payload import PROBES, install, probe_digest
from harness.run.probe_inputs import cards_wanted, fingerprint, prepare_request


def probe(cell: CellRun, runtime: Environment, wheels: Mapping[str, str]) -> None:
    """Add each probe's record to the result. Raises Stop if the cell's chip cannot be had."""
    request, copies = prepare_request(cell)
    result, store = cell.result, cell.stages.store
    cards, chip = cell.run.cards, cell.job.axes.get("chip")
    leases: list[Lease] = []

    @contextlib.contextmanager
    def holding_cards() -> Iterator[None]:
        with lease_cards(cell, cards_wanted(request)) as lease:
            leases.extend([lease] if lease else [])
            yield

    def work(step: StageContext) -> Outcome:
        lease = leases[0] if leases else None
        with cell.run.engine.sandbox(step, runtime, online=False, lease=lease) as sandbox:
            env = dict(cell.job.build.env)
            seen = chips_inside(cell, sandbox, lease, env) if lease else []
            sandbox.put({"request.json": json.dumps(request).encode(), **copies})
            install(cell, step, sandbox, wheels)
            command = ["python", "-m", PROBES, "request.json", "records"]
            if lease:
                env["ASCEND_PROCESS_LOG_PATH"] = f"{sandbox.root}/plog"
            code = sandbox.run(cell.with_cann(sandbox, command), env)
            if lease:
                sandbox.run(["bash", "-c", COLLECT_PLOG])
            sandbox.check_memory()  # A worker killed for memory would read as a crash.
            found = {path.stem: path for path in sandbox.fetch("records") if path.suffix == ".json"}
            if code or set(found) != set(request["probes"]):
                raise InfrastructureError(f"the probes broke (exit {code}): {step.error_line()}")
            timed_out = any(
                json.loads(path.read_bytes()).get("timed_out") for path in found.values()
            )
            if timed_out and result.emulated:
                raise InfrastructureError(
                    "a probe timed out under emulation, which says nothing of the software"
                )
            kept = {f"artifacts/{path.name}": path for path in sandbox.fetch("artifacts")}
            return Outcome(
                files={name: store.add(path) for name, path in (found | kept).items()},
                data={"chips": seen},
                reusable=not timed_out,  # The deadline may have been missed on a busy host.
            )

    hardware = chip and [chip, cards.driver(), str(cards.host.root), cards.count(chip)]
    inputs = [
        runtime.id,
        wheels,
        probe_digest(),
        request,
        fingerprint(copies),
        cell.job.build.env,
        cell.cann_script(),
        hardware,
    ]
    result.probe_key = files.digest([probe_digest(), request])
    outcome = cell.stages.run("probes", "probes", inputs, work, holding=holding_cards)
    redact = cell.run.shared.redactor.data
    result.probes = {
        name: json.loads(redact(store.blob(outcome.files[name]).read_bytes()))
        for name in request["probes"]
    }
    for name in (name for name in outcome.files if name.startswith("artifacts/")):
        path = files.copy(store.blob(outcome.files[name]), cell.folder / name)
        result.artifacts.append(path.relative_to(cell.run.out).as_posix())
    if chip:
        result.chips, result.driver = outcome.data["chips"], cards.driver()


@contextlib.contextmanager
def lease_cards(cell: CellRun, most: int) -> Iterator[Lease | None]:
    chip, run = cell.job.axes.get("chip"), cell.run
    if not chip:
        yield None
        return
    notice = functools.cache(
        lambda: run.shared.listener.say(
            f"{cell.job.id}: waiting for a {chip} that another run or cell holds"
        )
    )
    with run.cards.lease(chip, most, run.shared.cancel, notice) as lease:
        run.engine.sweep()  # A killed run's lock ends at once, but its container still has the card.
        yield lease
