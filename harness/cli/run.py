"""cann-matrix run"""

from __future__ import annotations

import argparse
import contextlib
import functools
import sys
from dataclasses import replace

from harness.cli.fleet import add_scheduler, read_access
from harness.cli.options import add_shared, load_selection, open_history, run_options
from harness.errors import InputError, Interrupted, suggest
from harness.executor.background import in_background
from harness.network.pip import pip_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--shard", metavar="NAME", help="only this shard of `plan --github`")
    add_shared(parser)
    add_scheduler(parser)


def execute(args: argparse.Namespace, quiet: bool = False) -> int:
    pip = in_background(pip_settings)  # pip takes as long to start as these imports do.
    from harness.plan.shards import make_shards
    from harness.report.progress import Progress
    from harness.report.terminal import support_table
    from harness.results.folder import OutputFolder
    from harness.results.record import Results, exit_code
    from harness.run.pipeline import run_cell
    from harness.text import plural
    from harness.workflows.pool import cancel_on_signals, run_cells
    from harness.workflows.session import open_run

    plan, jobs = load_selection(args)
    if args.shard:
        shards = {shard.name: shard.jobs for shard in make_shards(plan, jobs)}
        if args.shard not in shards:
            raise InputError(
                f"--shard {args.shard}: there is no such shard; {suggest(args.shard, shards)}"
            )
        jobs = shards[args.shard]
    options = run_options(args)
    access = read_access(args)
    history = open_history(args)
    history.baseline()  # A damaged history is refused before any work is done.
    folder = OutputFolder(options.out, plan.path.name, [job.id for job in plan.jobs])
    with contextlib.ExitStack() as stack:
        progress = stack.enter_context(Progress(len(jobs), options.out, args.verbose))
        own = replace(options, engine="local") if access else options  # It then needs no daemon.
        run = stack.enter_context(open_run(plan, jobs, own, progress, pip=pip.result()))
        stack.enter_context(cancel_on_signals(run.shared.cancel))
        if access:
            from harness.fleet.dispatch import open_fleet

            fleet = stack.enter_context(open_fleet(access, plan, options, run, args.verbose))
            perform, slots, where = fleet.run_cell, fleet.slots, fleet.description
        else:
            machine, slots = run.engine.machine, run.shared.capacity.slots
            perform = functools.partial(run_cell, run)
            where = f"{machine.description} ({machine.arch})"
        progress.say(f"{plural(len(jobs), 'cell')} on {where}, {plural(slots, 'stage')} at a time")
        cells = run_cells(
            run, jobs, perform, slots, progress, lambda ended: folder.save(ended, run.inspections)
        )
        stages = {
            stage.key: stage.reused
            for cell in cells
            for stage in cell.stages
            if not stage.name.endswith("index")
        }
        progress.say(
            f"Stages: {len(stages) - sum(stages.values())} run, {sum(stages.values())} reused"
        )
    results = Results(cells=cells, wheels=run.inspections)
    if args.json and not quiet:
        print(results.model_dump_json(indent=1))
    elif cells and not quiet:
        print(f"\n{support_table(cells)}", flush=True)
    if len(cells) < len(jobs):
        raise Interrupted(f"interrupted; {len(cells)} of {len(jobs)} cells ended and are saved")
    if not quiet:
        print(
            f"Wrote {folder.results} and {folder.table}. For more: cann-matrix show CELL",
            file=sys.stderr,
        )
    code = exit_code(cells)
    if not args.shard:  # A shard is part of a run, which `merge` records.
        changes = history.add(results, options.out, plan.settings.keep_runs)
        if changes.regressions or changes.fixes:
            counts = f"{plural(len(changes.regressions), 'regression')}, {len(changes.fixes)} fixed"
            print(
                f"Since the last run: {counts}. For the list: cann-matrix report", file=sys.stderr
            )
    if code == 3:
        print("cann-matrix: no cell could run here; each has its reason", file=sys.stderr)
    return code
