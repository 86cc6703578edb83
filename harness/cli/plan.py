"""cann-matrix plan"""

from __future__ import annotations

import argparse
import json
from collections import defaultdict

from harness.cli.options import add_shared, load_selection, print_json
from harness.plan.shards import make_shards
from harness.redaction.redactor import Redactor
from harness.report.terminal import wrap
from harness.text import plural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--github", action="store_true", help="print the job matrix for GitHub Actions"
    )
    add_shared(parser, "file", "select", "json")


def execute(args: argparse.Namespace) -> int:
    plan, jobs = load_selection(args)
    if args.github:
        entries = [
            {
                "shard": s.name,
                "runner": s.labels,
                "cells": len(s.jobs),
                "minutes": 1200 if "self-hosted" in s.labels else 350,
            }
            for s in make_shards(plan, jobs)
        ]
        print(json.dumps({"include": entries}))
        return 0
    builds: dict[str, list[str]] = defaultdict(list)
    runtimes: dict[object, list[str]] = defaultdict(list)
    for job in jobs:
        if not job.recipe.unsupported:
            builds[job.build_name].append(job.id)
            runtimes[job.build.runtime].append(job.id)
    if args.json:
        stages = [{"stage": "runtime", "cells": cells} for cells in runtimes.values()]
        stages += [
            {"stage": "build", "name": name, "cells": cells} for name, cells in builds.items()
        ]
        cells = [job.as_json() for job in jobs]
        cells = Redactor(values=plan.tokens).record(cells) if plan.tokens else cells
        record = {"format": 1, "cells": cells, "stages": stages, "warnings": plan.warnings}
        print_json(record, compact=len(cells) > 1000)
        return 0
    numbers = {name: number for number, name in enumerate(builds, 1)}
    images = {runtime: number for number, runtime in enumerate(runtimes, 1)}
    reasons: dict[str, int] = {}
    width = max(len(job.id) for job in jobs)
    lines = [
        f"{'cell':{width}}  image  build{'  pairing' * any(job.recipe.pairing for job in jobs)}"
    ]
    for job in jobs:
        if rule := job.recipe.unsupported:
            note = reasons.setdefault(f"{rule.reason} (source: {rule.source})", len(reasons) + 1)
            lines.append(f"{job.id:{width}}  unsupported [{note}]")
        else:
            shares = f"{images[job.build.runtime]:<5}  {numbers[job.build_name]:<5}"
            pairing = job.recipe.pairing.level if job.recipe.pairing else ""
            lines.append(f"{job.id:{width}}  {shares}  {pairing}".rstrip())
    lines += ["", *(wrap(f"[{note}] {text}") for text, note in reasons.items())]
    unsupported = len(jobs) - sum(map(len, builds.values()))
    lines.append(
        f"{plural(len(jobs), 'cell')}{f' ({unsupported} unsupported)' if unsupported else ''}, with "
        f"{plural(len(runtimes), 'image')} and {plural(len(builds), 'build')}.\n"
        "Cells with the same number share that stage."
    )
    print("\n".join(lines))
    return 0
