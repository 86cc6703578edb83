"""Split a plan among CI runners."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from harness.catalog.axes import compile_when
from harness.config.conditions import matches
from harness.errors import InputError
from harness.plan.plan import Job, Plan

MAX_JOBS = 256  # GitHub's limit for one matrix.
_HOSTED = {"x86_64": "ubuntu-24.04", "aarch64": "ubuntu-24.04-arm"}


@dataclass(frozen=True, kw_only=True)
class Shard:
    name: str
    labels: list[str]
    jobs: list[Job]


def make_shards(plan: Plan, jobs: list[Job]) -> list[Shard]:
    """The same file always gives the same shards. Cells that share an image or a build stay together."""
    settings = plan.settings.github
    runners = [(compile_when(r.when, plan.catalog.names), r) for r in settings.runners]
    pools: dict[tuple[str, int, tuple[str, ...]], dict[object, list[Job]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for job in jobs:
        axes = {"target": job.target, **job.axes}
        own = (
            n
            for n, (tests, _) in enumerate(runners)
            if matches(tests, axes) and not job.recipe.unsupported
        )
        pool: tuple[str, int, tuple[str, ...]]
        if (number := next(own, None)) is None:
            pool = (job.build.arch, settings.shards, (_HOSTED[job.build.arch],))
        else:
            runner = runners[number][1]
            pool = (f"runner{number + 1}", runner.shards, tuple(map(str, runner.labels)))
        pools[pool][job.build.runtime].append(job)
    if len(pools) > MAX_JOBS:
        raise InputError(f"{plan.path}: over {MAX_JOBS} kinds of runner are in use; join some")
    shards = []
    for (name, wanted, labels), groups in pools.items():
        bins: list[list[Job]] = [
            [] for _ in range(max(1, min(wanted, len(groups), MAX_JOBS // len(pools))))
        ]
        loads = [0] * len(bins)
        for group in sorted(groups.values(), key=_cost, reverse=True):
            lightest = loads.index(min(loads))
            bins[lightest] += group
            loads[lightest] += _cost(group)
        shards += [
            Shard(name=f"{name}-{n}", labels=list(labels), jobs=held)
            for n, held in enumerate(bins, 1)
        ]
    return shards


def _cost(group: list[Job]) -> int:
    return sum(1 if job.recipe.unsupported else 20 if job.build.source else 5 for job in group)
