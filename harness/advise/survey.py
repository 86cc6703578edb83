"""Everything that `advise` can answer for a chip, so that a static page can answer as it does."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from harness.advise import advice
from harness.advise.options import Option, Question, make_option
from harness.catalog.catalog import Catalog, Pairing
from harness.catalog.model import Pair
from harness.plan.built_in import BuiltInPlanner
from harness.results.record import CellResult

_TIER = 3  # In a rank, a doubtful driver comes after this many items.


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The questions to which an entry belongs."""

    framework: str
    cann: str
    for_any_cann: bool
    for_its_cann: bool


@dataclass(frozen=True, kw_only=True)
class Offer:
    scope: Scope
    option: Option
    pairing: Pairing | None
    cell: CellResult | None
    rank: tuple[object, ...]
    must_be_named: bool
    """It is offered only to someone who asks for its framework."""

    @property
    def tier(self) -> tuple[object, ...]:
        """Within a tier, an option whose driver may be too old goes last."""
        return self.rank[:_TIER]


@dataclass(frozen=True, kw_only=True)
class Refusal:
    scope: Scope
    target: str
    reason: str
    source: str = ""
    cell: CellResult | None = None
    """The result that rules it out. Without one, upstream does."""


@dataclass(frozen=True, kw_only=True)
class Survey:
    question: Question
    """Its chip, architecture and Python. The entries cover every CANN and framework."""
    offers: list[Offer]
    """Best first."""
    refusals: list[Refusal]


def survey_chip(
    chip: str,
    choices: Mapping[str, Sequence[str]],
    catalog: Catalog,
    results: Sequence[CellResult],
) -> Iterator[Survey]:
    """Survey each architecture and Python. `choices` has the values of `arch`, `cann` and `python`."""
    planner = BuiltInPlanner(catalog)
    pairs = {
        cann: list(advice.pairs_for(Question(chip=chip, arch="", cann=cann), catalog))
        for cann in (None, *choices["cann"])
    }
    for arch, python in itertools.product(choices["arch"], (None, *choices["python"])):
        question = Question(chip=chip, arch=arch, python=python)
        found = list(_entries(question, pairs, planner, results))
        offers = [entry for entry in found if isinstance(entry, Offer)]
        offers.sort(key=lambda offer: offer.rank, reverse=True)
        refusals = [entry for entry in found if isinstance(entry, Refusal)]
        yield Survey(question=question, offers=offers, refusals=refusals)


def _entries(
    question: Question,
    pairs: Mapping[str | None, list[Pair]],
    planner: BuiltInPlanner,
    results: Sequence[CellResult],
) -> Iterator[Offer | Refusal]:
    catalog, known = planner.catalog, advice.evidence_for(question, results)
    blocks: dict[bool, list[dict[str, str]]] = {True: [], False: []}
    for cann, fitting in pairs.items():
        one = replace(question, cann=cann)
        blocks[cann is None] += advice.candidates(
            one, fitting, catalog, advice.evidence_for(one, known)
        )
    releases = {is_any: {_release(b["target"], b) for b in bs} for is_any, bs in blocks.items()}

    def scope_of(target: str, axes: Mapping[str, str]) -> Scope:
        return Scope(
            framework=catalog.products[target].choice,
            cann=axes["cann"],
            for_any_cann=_release(target, axes) in releases[True],
            for_its_cann=_release(target, axes) in releases[False],
        )

    possible = []  # Upstream rules out most blocks, and those need no plan.
    for block in (*blocks[True], *blocks[False]):
        target = block["target"]
        if statement := catalog.statement(target, block):
            scope = scope_of(target, block)
            yield Refusal(
                scope=scope, target=target, reason=statement.reason, source=statement.source
            )
        else:
            possible.append(block)
    for job in planner.jobs(possible):
        scope, cell = scope_of(job.target, job.axes), advice.best_result(job, known)
        if rule := job.recipe.unsupported:
            yield Refusal(scope=scope, target=job.target, reason=rule.reason, source=rule.source)
        elif cell and cell.status in advice.REFUTING:
            yield Refusal(scope=scope, target=job.target, reason=cell.reason, cell=cell)
        elif advice.is_plausible(job, cell, replace(question, framework=scope.framework), catalog):
            option = make_option(job, cell, question, catalog)
            yield Offer(
                scope=scope,
                option=option,
                pairing=job.recipe.pairing,
                cell=cell,
                rank=advice.rank(job, cell, option, question, catalog),
                must_be_named=not advice.is_plausible(job, cell, question, catalog),
            )


def _release(target: str, axes: Mapping[str, str]) -> tuple[str, str, str | None]:
    return target, axes["cann"], axes.get("plugin")
