"""Check a user's script: choose the cells, run the script for each, and gather the answers."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from harness.catalog.catalog import Catalog
from harness.catalog.versions import parse_cann
from harness.check.answer import Answer, Evidence, make_answer, no_answer
from harness.check.kernels import Registrations, from_catalog
from harness.check.releases import Table
from harness.check.sandbox import ScriptTask, run_script
from harness.errors import InputError, Interrupted
from harness.executor.runner import Listener
from harness.matrix.model import Settings
from harness.messages import message
from harness.pipeline.cell import Handover, open_cell, run_stages, stages_before
from harness.pipeline.run import on_this_host, session_aside
from harness.pipeline.session import Options, Session
from harness.pipeline.stages.context import CellContext, Findings
from harness.pipeline.stages.inspect import InspectedWheel
from harness.pipeline.stages.preconditions import check_host, check_support
from harness.pipeline.stages.trace_environment import make_trace_environment, traceable_wheel
from harness.plan.plan import Job, Plan, plan_blocks
from harness.redaction.patterns import doubtful_parts, is_secret
from harness.stops import StopCause, StoppedError, UnavailableError, stop_of
from harness.tracing.frameworks import TRACERS
from harness.tracing.tracer import Packages

_PYTHON = "3.11"  # Debian's own, and the one for which conda-forge has the most builds of torch.
_ENDINGS = {StopCause.UNSUPPORTED: "unsupported", StopCause.UNAVAILABLE: "not-run"}
_OFFLINE = re.compile(r"(?i)connect|URLError|offline|name resolution|download|cached files")


def plan_check(
    framework: str,
    chips: Sequence[str],
    given: Mapping[str, str],
    catalog: Catalog,
    settings: Settings,
) -> Plan:
    """One cell for each chip or SoC. `given` has the `arch`, and whichever other axes the user chose."""
    target, family = TRACERS[framework].target, catalog.names.chip
    blocks = [
        {**_choose(target, {**given, "chip": family(chip)}, catalog), "chip": chip}
        for chip in chips
    ]
    return replace(plan_blocks(blocks, catalog), settings=settings)


def _choose(target: str, axes: Mapping[str, str], catalog: Catalog) -> dict[str, str]:
    """Add the newest CANN that is recommended for the chip, and for the plugin if one is given."""
    pairs = [pair for pair in catalog.data.pairs if pair.for_ == target and pair.cann]
    if "plugin" in axes:
        pairs = [p for p in pairs if Version(p.plugin) == Version(axes["plugin"])] or pairs
    pairs = [pair for pair in pairs if axes["chip"] in (pair.chips or [axes["chip"]])] or pairs
    cann = axes.get("cann") or str(max((pair.cann for pair in pairs), key=parse_cann))
    pair = catalog.pair(target, {**axes, "cann": cann})
    python = {"python": _PYTHON} if pair and _PYTHON in pair.python else {}
    return {"target": target, "cann": cann, **python, **axes}


def check_script(
    plan: Plan,
    task: ScriptTask,
    packages: Packages,
    known: Table | Registrations | None,
    options: Options,
    listener: Listener,
) -> list[Answer]:
    """`known` are the traces for torch. For Paddle they are the kernels, or None for the catalog's."""
    secrets = [value for name, value in task.env.items() if is_secret(name, value)]
    secrets += doubtful_parts(" ".join(packages.requirements))
    here = functools.partial(on_this_host, secrets=secrets)
    with session_aside(plan, None, options, listener, here) as session:
        for note in (*packages.notes, *_check_mounts(session, task)):
            listener.say(session.services.executor.redactor.text(note))
        return [_check_cell(session, job, task, packages, known) for job in plan.jobs]


def _check_mounts(session: Session, task: ScriptTask) -> Iterator[str]:
    visible, is_here = task.visible, session.services.engine.machine.is_here
    if not is_here and (visible.mounts or visible.caches):
        raise InputError(
            "--mount and --model-cache need a Docker daemon on this host; or pass --engine local"
        )
    if names := [path.name for path in visible.too_large]:
        fate = "read-only" if is_here else "absent, since Docker runs on another host"
        yield f"Too large to copy, and so {fate}: {', '.join(names[:10])}"


def _check_cell(
    session: Session,
    job: Job,
    task: ScriptTask,
    packages: Packages,
    known: Table | Registrations | None,
) -> Answer:
    tracer = TRACERS[task.framework]
    evidence: Evidence = "traced" if tracer.plugin else "declared"
    known = from_catalog(job.axes["plugin"]) if known is None else known
    own = known if isinstance(known, Registrations) and known.id else None
    name, axes = (own or job).id, (own or job).axes
    cell = open_cell(session, replace(job, id=name))
    try:
        if tracer.plugin:
            made = make_trace_environment(cell, _plugin_wheel(cell), None, packages)
        else:
            if not own:
                check_support(cell, Findings())
            version = known.paddle if isinstance(known, Registrations) else ""
            version = version or session.services.catalog.framework_version(job.target, job.axes)
            made = make_trace_environment(cell, None, None, packages, version)
        session.services.executor.listener.say(f"{name}: running {task.script.path}")
        answer = make_answer(name, axes, run_script(cell, task, made), known)
    except Interrupted:
        raise
    except Exception as error:
        stop = stop_of(error)
        if stop.cause == StopCause.SOFTWARE:  # Nothing is built here but the user's packages.
            raise InputError(stop.reason) from None
        reason = session.services.executor.redactor.text(stop.reason)
        return no_answer(name, axes, evidence, _ENDINGS.get(stop.cause, "error"), reason)
    return _with_advice(answer, task, None if own else job)


def _plugin_wheel(cell: CellContext) -> InspectedWheel:
    found = run_stages(cell, stages_before(check_host), Handover())
    if found.stop:
        raise StoppedError(found.stop)
    if not (wheel := traceable_wheel(cell, found)):
        raise UnavailableError(message("run.no_wheel_at_all", wheel=cell.build.wheel))
    return wheel


def _with_advice(answer: Answer, task: ScriptTask, job: Job | None) -> Answer:
    pairing = job.recipe.pairing if job else None
    doubts = (
        [pairing.note] if pairing and pairing.level not in ("recommended", "compatible") else []
    )
    remedy = _remedy(answer.reason, task) if answer.ending in ("failed", "caught") else ""
    reason = f"{answer.reason.removesuffix('.')}. {remedy}" if remedy else answer.reason
    return replace(
        answer, reason=reason, warnings=[*task.script.warnings, *doubts, *answer.warnings]
    )


def _remedy(error: str, task: ScriptTask) -> str:
    """For the failures that the check's own surroundings cause."""
    if missing := re.search(r"No module named '(\w+)", error):
        return f"Install the package that has {missing[1]}, with --pip or -r"
    if "Read-only file system" in error:
        return "What is mounted is read-only; let the script write in its own folder"
    if re.search(r"\b(LOCAL_)?RANK\b|WORLD_SIZE", error):
        names = "RANK=0 LOCAL_RANK=0 WORLD_SIZE=1"
        return f"To run it as one process, give each of these with --env: {names}"
    if not task.online and _OFFLINE.search(error):
        return "The script has no network; pass --model-cache to use your models, or --online"
    paths = [Path(argument.rpartition("=")[2]).absolute() for argument in task.script.arguments]
    paths += [Path(text) for text in re.findall(r"'(/[^']+)'", error)]
    for path in paths:
        with contextlib.suppress(OSError):
            if path.exists() and not task.visible.holds(path.resolve()):
                return f"The script sees only its own folder; pass --mount {path}"
    if "No such file or directory: '/" in error:
        return "If it needs a file from outside its own folder, pass that with --mount"
    return ""
