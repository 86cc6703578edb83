"""cann-matrix run"""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace

from harness.cli.fleet import add_scheduler, choose_backend
from harness.cli.options import (
    add_at,
    add_shared,
    load_selection,
    open_history,
    print_results,
    run_options,
    wrote,
)
from harness.errors import InputError, Interrupted, NothingToRunError, suggest
from harness.executor.background import in_background
from harness.network.pip import pip_settings
from harness.text import plural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--shard", metavar="NAME", help="run only this shard of `plan --github`")
    add_at(parser)
    add_shared(parser)
    add_scheduler(parser)


def execute(args: argparse.Namespace) -> int:
    pip = in_background(pip_settings)  # pip takes as long to start as these imports do.
    from harness.pipeline.run import run_matrix
    from harness.plan.shards import make_shards
    from harness.plan.variants import at
    from harness.report.terminal import support_table
    from harness.results.record import exit_code

    plan, jobs = load_selection(args)
    if args.at and (not args.out or len(jobs) > 1):
        raise InputError(
            "--at runs one cell and keeps its result out of the "
            "support table; give --select id=CELL and --out DIR"
        )
    if args.at:
        jobs = [at(plan, jobs[0], args.at)]
        plan = replace(plan, jobs=[*plan.jobs, *jobs])
    if args.shard:
        shards = {shard.name: shard.jobs for shard in make_shards(plan, jobs)}
        if args.shard not in shards:
            raise InputError(
                f"--shard {args.shard}: there is no such shard; {suggest(args.shard, shards)}"
            )
        jobs = shards[args.shard]
    options, history = run_options(args), None if args.shard else open_history(args)
    run = run_matrix(plan, jobs, options, history, choose_backend(args, pip.result()))
    cells, changes = run.results.cells, run.changes
    if args.json:
        print_results(run.results)
    elif cells:
        print(f"\n{support_table(cells)}", flush=True)
    if run.interrupted:
        raise Interrupted(f"interrupted; {len(cells)} of {len(jobs)} cells ended and are saved")
    print(f"{wrote(options.out)}. For more: cann-matrix show CELL", file=sys.stderr)
    if changes.regressions or changes.fixes:
        counts = f"{plural(len(changes.regressions), 'regression')}, {len(changes.fixes)} fixed"
        print(f"Since the last run: {counts}. For the list: cann-matrix report", file=sys.stderr)
    code = exit_code(cells)
    if code == NothingToRunError.exit_code:
        print(
            "cann-matrix: no cell could run here; the reason is given with each cell",
            file=sys.stderr,
        )
    return code
