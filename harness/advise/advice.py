"""What works for a chip, best evidence first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.advise.options import Option, Question, make_option, packages_of
from harness.catalog.catalog import Catalog
from harness.catalog.model import Pair
from harness.catalog.versions import parse_cann
from harness.plan.plan import Job, plan_blocks
from harness.results.precedence import strongest
from harness.results.record import CellResult
from harness.results.status import Status
from harness.wheels.agreement import allows

REFUTING = (Status.UNSUPPORTED, Status.FAILED)
_MEASURED = (Status.VERIFIED, Status.DEGRADED, Status.BUILT)
_PAIRINGS = ("recommended", "compatible", "unknown", "not-recommended")
_IDENTITY = ("cann", "plugin", "python")


@dataclass(kw_only=True)
class Advice:
    question: Question
    options: list[Option] = field(default_factory=list)
    unsupported: list[dict[str, str]] = field(default_factory=list)
    """Only targets that have no option."""
    failed: list[dict[str, str]] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    """Why the question's driver, Python or requirements rule other options out."""
    alternatives: list[Option] = field(default_factory=list)
    """When there is no option: other releases of the series asked for, or else other frameworks."""


def advise(question: Question, catalog: Catalog, results: Sequence[CellResult]) -> Advice:
    """Answer the question. If nothing fits it, also say what comes nearest."""
    advice = _answer(question, catalog, results)
    if advice.options:
        return advice
    if (series := list(map(_whole_series, question.require))) != question.require:
        near = _answer(replace(question, require=series), catalog, results)
        if near.options:
            advice.alternatives, advice.excluded = near.options, near.excluded
    if question.cann:
        others = _answer(replace(question, cann=None), catalog, results).options
        if releases := sorted({option.axes["cann"] for option in others}, key=parse_cann):
            advice.excluded.append(
                f"the options that need another CANN ({', '.join(releases)}); "
                "to see them, give one of these with --cann"
            )
    return advice


def _whole_series(requirement: str) -> str:
    """Widen torch==2.9.1 to torch==2.9.*, and leave anything but an exact version as it is."""
    return re.sub(r"^([\w.-]+==\d+\.\d+)[\w.+]*$", r"\1.*", requirement)


def _answer(question: Question, catalog: Catalog, results: Sequence[CellResult]) -> Advice:
    known = evidence_for(question, results)
    advice = Advice(question=question)
    ranked: list[tuple[tuple[object, ...], Option]] = []
    passed_over: list[Job] = []
    blocks = candidates(question, pairs_for(question, catalog), catalog, known)
    for job in plan_blocks(list(blocks), catalog).jobs:
        asked = question.framework in (None, catalog.products[job.target].choice)
        cell = best_result(job, known)
        if rule := job.recipe.unsupported:
            entry = {"target": job.target, "reason": str(rule.reason), "source": str(rule.source)}
            if asked and entry not in advice.unsupported and not _unmet(job, question, catalog):
                advice.unsupported.append(entry)
        elif cell and cell.status in REFUTING:
            entry = {
                "target": job.target,
                "cell": cell.id,
                "reason": cell.reason,
                "date": cell.date,
            }
            advice.failed += [entry] if asked and entry not in advice.failed else []
        elif not is_plausible(job, cell, question, catalog):
            continue
        elif _driver_refusal(job, question, catalog) or _unmet(job, question, catalog):
            passed_over += [job] if asked else []
        else:
            option = make_option(job, cell, question, catalog)
            ranked.append((rank(job, cell, option, question, catalog), option))
    options = [option for _, option in sorted(ranked, key=lambda pair: pair[0], reverse=True)]
    advice.options = [o for o in options if question.framework in (None, o.framework)]
    advice.alternatives = [] if advice.options else options
    offered = {option.target for option in options} | {job.target for job in passed_over}
    advice.unsupported = [entry for entry in advice.unsupported if entry["target"] not in offered]
    advice.excluded = list(_explain_exclusions(advice, passed_over, catalog))
    return advice


def evidence_for(question: Question, results: Sequence[CellResult]) -> list[CellResult]:
    return [cell for cell in results if _is_evidence(cell, question)]


def _is_evidence(cell: CellResult, question: Question) -> bool:
    return (
        (cell.axes.get("chip"), cell.axes.get("arch")) == (question.chip, question.arch)
        and "cann" in cell.axes
        and not cell.is_stand_in
        and not cell.emulated
        and cell.status not in (Status.ERROR, Status.NOT_RUN)
        and (not question.cann or parse_cann(cell.axes["cann"]) == parse_cann(question.cann))
        and question.python in (None, cell.axes.get("python"))
    )


def best_result(job: Job, known: list[CellResult]) -> CellResult | None:
    same = [
        cell
        for cell in known
        if cell.target == job.target and all(cell.axes.get(a) == job.axes.get(a) for a in _IDENTITY)
    ]
    return strongest(same) if same else None


def candidates(
    question: Question, pairs: Iterable[Pair], catalog: Catalog, known: list[CellResult]
) -> Iterator[dict[str, str]]:
    """Give a matrix block for each known result and each pair."""
    base = {"chip": question.chip, "arch": question.arch}
    base |= {"python": question.python} if question.python else {}
    for cell in (cell for cell in known if cell.target in catalog.products):
        # A user's own target may have the name of an add-on, and mean something else by `plugin`.
        if not catalog.products[cell.target].target.above or catalog.pair(cell.target, cell.axes):
            axes = {axis: cell.axes[axis] for axis in _IDENTITY if axis in cell.axes}
            yield {**base, "target": cell.target, **axes}
    for pair in pairs:
        if not question.python or question.python in pair.python:
            plugin = {"plugin": str(pair.plugin)} if pair.plugin else {}
            yield {**base, "target": str(pair.for_), "cann": question.cann or pair.cann, **plugin}


def pairs_for(question: Question, catalog: Catalog) -> Iterator[Pair]:
    """The releases that go with the question's CANN, or with any."""
    for pair in (pair for pair in catalog.data.pairs if pair.for_ in catalog.products):
        if not question.cann:
            oldest = "" if question.require else catalog.products[pair.for_].target.oldest
            if pair.cann and Version(pair.plugin or "0") >= Version(oldest or "0"):
                yield pair
            continue
        plugin = {"plugin": str(pair.plugin)} if pair.plugin else {}
        pairing = catalog.pairing(pair.for_, {"cann": question.cann, **plugin})
        # A CANN that upstream pairs with nothing gets the releases for the CANN before it.
        default = catalog.pair(pair.for_, {"cann": question.cann})
        is_default = (
            default
            and default.cann == pair.cann
            and parse_cann(pair.cann) < parse_cann(question.cann)
            and pair.plugin
        )
        is_ruled_out = pair.cann and catalog.statement(pair.for_, {"chip": question.chip})
        if (pairing and pairing.level in _PAIRINGS[:2]) or is_default or is_ruled_out:
            yield pair


def is_plausible(job: Job, cell: CellResult | None, question: Question, catalog: Catalog) -> bool:
    """A release that upstream never meant for this chip needs a card's result, or a question."""
    if job.recipe.obstacle and not question.python:
        return False
    if cell and cell.device == "ascend":
        return True
    pair, product = job.recipe.pair, catalog.products[job.target]
    releases = (job.axes["cann"], pair and pair.cann)
    if any(cann and catalog.predates(cann, question.chip) for cann in releases):
        return False
    is_documented = not pair or question.chip in (pair.chips or [question.chip])
    return is_documented or (question.framework == product.choice and not product.target.above)


def _driver_refusal(job: Job, question: Question, catalog: Catalog) -> str | None:
    problem = catalog.drivers(job.axes["cann"], question.chip).problem(question.driver)
    return problem.message if problem and problem.is_certain else None


def _unmet(job: Job, question: Question, catalog: Catalog) -> list[Requirement]:
    """The requirements that an option contradicts, or that belong to another framework."""
    if not question.require:
        return []
    packages = packages_of(job, catalog)
    pairs = (pair for pair in catalog.data.pairs if pair.for_ in catalog.products)
    decided = {name for pair in pairs for name in catalog.packages(pair)}
    needs = map(Requirement, catalog.requirements(job.target, job.axes, precautions=False))
    limits = {need.name: need for need in needs}

    def is_met(wanted: Requirement) -> bool:
        name = canonicalize_name(wanted.name)
        if name in packages:
            return allows(wanted, Version(packages[name]))
        lowest = [s.version for s in wanted.specifier if s.operator in ("==", ">=", ">", "~=")]
        if name in limits and lowest:
            return allows(limits[name], Version(lowest[0].removesuffix(".*")))
        return name not in decided

    return [wanted for wanted in map(Requirement, question.require) if not is_met(wanted)]


def rank(
    job: Job, cell: CellResult | None, option: Option, question: Question, catalog: Catalog
) -> tuple[object, ...]:
    """Higher is better."""
    is_measured = cell is not None and cell.status in _MEASURED
    plugin = Version(job.axes.get("plugin", "0"))
    product = catalog.products[job.target]
    return (
        -(_MEASURED.index(cell.status) if cell and is_measured else len(_MEASURED)),
        not product.target.above,  # Few who ask about a chip want an add-on, unless they name it.
        option.preinstalled or (job.recipe.published and not job.build.source),
        not catalog.drivers(job.axes["cann"], question.chip).problem(question.driver),
        -_PAIRINGS.index(option.pairing),
        option.is_complete or not (option.installers or job.recipe.obstacle),
        bool(product.framework.adapter),
        bool(cell) and not product.target.above,
        not plugin.is_prerelease,
        parse_cann(job.axes["cann"]),
        plugin,
    )


def _explain_exclusions(advice: Advice, jobs: list[Job], catalog: Catalog) -> Iterator[str]:
    question = advice.question
    fitting = (job for job in jobs if not _unmet(job, question, catalog))
    yield from dict.fromkeys(filter(None, (_driver_refusal(j, question, catalog) for j in fitting)))
    if advice.options:
        return
    stacks = [packages_of(job, catalog) for job in jobs]
    for text in dict.fromkeys(str(r) for job in jobs for r in _unmet(job, question, catalog)):
        name = canonicalize_name(Requirement(text).name)
        versions = sorted({stack[name] for stack in stacks if name in stack}, key=Version)
        have = f"have {name} {', '.join(versions)}" if versions else "do not go with it"
        yield f"the options that do not meet {text}, which {have}"
    asked = [
        pair
        for pair in pairs_for(question, catalog)
        if question.framework in (None, catalog.products[pair.for_].choice)
    ]
    pythons = sorted({str(python) for pair in asked for python in pair.python}, key=Version)
    if question.python and pythons and question.python not in pythons:
        yield f"there is no wheel for Python {question.python}, only for {', '.join(pythons)}"
