"""What works for a chip, best evidence first, and how to get it running."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from harness.ascend.host import DRIVER_RECORD
from harness.catalog.catalog import Catalog
from harness.catalog.versions import parse_cann
from harness.plan.commands import install_commands
from harness.plan.plan import Job, plan_blocks
from harness.results.record import TRACE_NOTE, CellResult
from harness.results.status import Status

_MOUNTS = (
    "/usr/local/dcmi",
    "/usr/local/bin/npu-smi",
    "/usr/local/Ascend/driver/lib64",
    f"/{DRIVER_RECORD}",
    "/etc/ascend_install.info",
)
_MEASURED = (Status.VERIFIED, Status.DEGRADED, Status.BUILT)
_PAIRINGS = ("recommended", "compatible", "unknown", "not-recommended")


@dataclass(frozen=True, kw_only=True)
class Question:
    chip: str
    arch: str
    cann: str | None
    python: str | None
    framework: str | None
    devices: list[int]
    """The N of each /dev/davinciN to pass."""


@dataclass(frozen=True, kw_only=True)
class Option:
    target: str
    framework: str
    axes: dict[str, str]
    status: str | None
    """From results, if they have this combination."""
    pairing: str
    evidence: list[str]
    image: str
    installers: list[str]
    """Empty when the image holds CANN."""
    docker_run: str
    commands: list[str]
    check: str


@dataclass(kw_only=True)
class Advice:
    question: Question
    options: list[Option] = field(default_factory=list)
    unsupported: list[dict[str, str]] = field(default_factory=list)
    failed: list[dict[str, str]] = field(default_factory=list)
    alternatives: list[Option] = field(default_factory=list)
    """With another framework, when the one asked for has nothing."""


def advise(question: Question, catalog: Catalog, results: Sequence[CellResult]) -> Advice:
    known = [
        cell
        for cell in results
        if (cell.axes.get("chip"), cell.axes.get("arch")) == (question.chip, question.arch)
        and "cann" in cell.axes
        and not cell.is_stand_in
        and not cell.emulated
        and cell.status not in (Status.ERROR, Status.NOT_RUN)
        and (not question.cann or parse_cann(cell.axes["cann"]) == parse_cann(question.cann))
        and question.python in (None, cell.axes.get("python"))
    ]
    advice = Advice(question=question)
    ranked: list[tuple[tuple[object, ...], Option]] = []
    for job in plan_blocks(list(_candidates(question, catalog, known)), catalog).jobs:
        asked = question.framework in (None, job.build.framework)
        same = (
            c
            for c in known
            if c.target == job.target
            and all(c.axes.get(a) == job.axes.get(a) for a in ("cann", "plugin", "python"))
        )
        cell = max(same, key=lambda cell: cell.date, default=None)
        rule = job.recipe.unsupported
        if rule or (cell and cell.status in (Status.UNSUPPORTED, Status.FAILED)):
            entry = (
                {"target": job.target, "reason": str(rule.reason), "source": str(rule.source)}
                if rule
                else _failure(cell)
            )
            listed = advice.unsupported if rule else advice.failed
            listed += [entry] if asked and entry not in listed else []
        elif not job.recipe.obstacle and (_worked(cell) or not _predates_chip(job, catalog)):
            option = _option(job, cell, question, catalog)
            measured = (
                _MEASURED.index(cell.status)
                if cell and cell.status in _MEASURED
                else len(_MEASURED)
            )
            plugin = Version(job.axes.get("plugin", "0"))
            newest = (not plugin.is_prerelease, parse_cann(job.axes["cann"]), plugin)
            ranked.append(
                (
                    (
                        -measured,
                        job.recipe.published and not job.build.source,
                        -_PAIRINGS.index(option.pairing),
                        not option.installers,
                        bool(cell),
                        *newest,
                    ),
                    option,
                )
            )
    options = [option for _, option in sorted(ranked, key=lambda pair: pair[0], reverse=True)]
    advice.options = [
        option for option in options if question.framework in (None, option.framework)
    ]
    advice.alternatives = [] if advice.options else options
    return advice


def _worked(cell: CellResult | None) -> bool:
    return cell is not None and cell.device == "ascend"


def _predates_chip(job: Job, catalog: Catalog) -> bool:
    pair = job.recipe.pair
    releases = (job.axes["cann"], pair and pair.cann)
    return any(cann and catalog.predates(cann, job.axes["chip"]) for cann in releases)


def _failure(cell: CellResult | None) -> dict[str, str]:
    assert cell is not None
    return {"target": cell.target, "cell": cell.id, "reason": cell.reason, "date": cell.date}


def _candidates(
    question: Question, catalog: Catalog, known: list[CellResult]
) -> Iterator[dict[str, str]]:
    targets = {name: t for f in catalog.data.frameworks.values() for name, t in f.targets.items()}
    base = {
        "chip": question.chip,
        "arch": question.arch,
        **({"python": question.python} if question.python else {}),
    }
    for cell in known:
        if cell.target in targets:
            yield {
                **base,
                "target": cell.target,
                **{a: cell.axes[a] for a in ("cann", "plugin", "python") if a in cell.axes},
            }
    for pair in catalog.data.pairs:
        if (
            pair.for_ not in targets
            or not pair.cann
            or (question.python and question.python not in pair.python)
        ):
            continue
        axes = {
            **base,
            "target": str(pair.for_),
            "cann": question.cann or pair.cann,
            **({"plugin": str(pair.plugin)} if pair.plugin else {}),
        }
        pairing = catalog.pairing(pair.for_, {a: v for a, v in axes.items() if a != "chip"})
        if question.cann:
            usual = (
                catalog.pair(pair.for_, {"cann": question.cann}) is pair
                and parse_cann(pair.cann) < parse_cann(question.cann)
                and pair.plugin
            )
            if (
                (pairing and pairing.level in _PAIRINGS[:2])
                or usual
                or catalog.statement(pair.for_, {"chip": question.chip})
            ):
                yield axes
        elif Version(pair.plugin or "0") >= Version(targets[pair.for_].oldest or "0"):
            yield axes


def _option(job: Job, cell: CellResult | None, question: Question, catalog: Catalog) -> Option:
    build, pairing = job.build, job.recipe.pairing
    assert build.cann is not None
    assert pairing is not None
    evidence = [f"{pairing.note}{f' ({pairing.source})' if pairing.source else ''}"]
    if cell:
        coverage = "; {}/{} operator cases native".format(*cell.coverage) if cell.coverage else ""
        reason = f"; {cell.reason}" if cell.status == Status.DEGRADED else ""
        if cell.trace:
            coverage += ", {}/{} dispatched ({})".format(*cell.trace.coverage, TRACE_NOTE)
        evidence.insert(0, f"{cell.status} on {cell.date[:10]}{coverage}{reason}")
    if not cell or cell.device != "ascend":
        evidence.append("no result from a card is known")
    if driver := catalog.drivers(job.axes["cann"]).needed:
        evidence.append(f"the vendor names driver {driver} or later for this CANN")
    chip = catalog.data.chips[question.chip]
    devices = question.devices or list(range(int(chip.together)))
    nodes = [*(f"davinci{number}" for number in devices), *chip.nodes]
    mounts = [m.replace("/bin/", "/sbin/") if chip.shares_host_memory else m for m in _MOUNTS]
    docker_run = [
        "docker run -it --rm --shm-size 16g",
        *(f"--device /dev/{node}" for node in nodes),
        *(f"-v {m}:{m}:ro" for m in mounts),
        shlex.join([build.image, "bash"]),
    ]
    commands = install_commands(job.recipe, "./THE_BUILT_WHEEL.whl")
    if not job.recipe.published:
        evidence.append("there is no published wheel: build one from upstream's source")
    if build.source:
        evidence.append(
            "there is no published wheel: "
            f"build one with `cann-matrix run --select target={job.target}`"
        )
    return Option(
        target=job.target,
        framework=build.framework,
        axes=job.axes,
        status=cell.status.value if cell else None,
        pairing=pairing.level,
        evidence=evidence,
        image=build.image,
        installers=[installer.url or installer.file for installer in build.cann.installers],
        docker_run=" ".join(docker_run),
        commands=commands,
        check=f'python3 -c "{job.recipe.framework.check}"',
    )
