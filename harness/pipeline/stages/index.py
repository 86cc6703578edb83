"""Ask the package indexes whether a cell's packages exist."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from packaging.requirements import Requirement

from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.network.index import IndexFile, Listing, find_releases, is_reachable, list_project
from harness.pipeline.stages.context import CellContext, Findings
from harness.redaction.patterns import hide_secrets


def check_index(cell: CellContext, found: Findings) -> None:
    """Find a missing wheel before anything large is fetched, on a host of any architecture."""
    ask_index(cell, "index", cell.build.pip)


def ask_index(cell: CellContext, name: str, texts: Sequence[str]) -> None:
    build = cell.build

    def work(step: StageContext) -> Outcome:
        for requirement in map(Requirement, texts):
            step.check()
            if not requirement.url and not requirement.marker:
                files = index_files(cell, requirement, build.python)
                step.log.say(f"{requirement}: {len(files)} files for {build.arch}")
        return Outcome()

    inputs = [texts, build.arch, build.python, origins(cell)]
    cell.runner.run(name, "download", inputs, work, lookup=True)


def index_files(
    cell: CellContext, requirement: Requirement, python: str, indexes: tuple[str, ...] | None = None
) -> list[IndexFile]:
    """`indexes` take the place of the target's."""
    network, executor, build = cell.services.network, cell.services.executor, cell.build

    def ask(index: str, project: str) -> Listing:
        key = ("listing", index, project)
        return executor.once(key, lambda: list_project(network, index, project))

    more = build.indexes if indexes is None else indexes
    return find_releases(requirement, build.arch, python, network, more, ask)


def reachable_indexes(cell: CellContext) -> tuple[str, ...]:
    """Those of the target's that answer. pip would wait for each of the others at every package."""
    network, executor = cell.services.network, cell.services.executor
    return tuple(
        index
        for index in cell.build.indexes
        if executor.once(("reachable", index), functools.partial(is_reachable, network, index))
    )


def origins(cell: CellContext, indexes: tuple[str, ...] | None = None) -> list[object]:
    """Where packages come from, for a key: without credentials, which change and must not be kept.

    `indexes` take the place of the target's.
    """
    network = cell.services.network
    urls = (*network.indexes, *(cell.build.indexes if indexes is None else indexes), *network.links)
    local = [
        (path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in network.local_packages
    ]
    return [*map(hide_secrets, urls), *local]
