"""cann-matrix merge"""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict
from pathlib import Path

from harness.cli.options import add_shared, load_selection, open_history, out_folder
from harness.errors import InputError
from harness.matrix.model import Settings
from harness.report.terminal import support_table
from harness.results.attachments import copy_attachments, copy_wheel
from harness.results.folder import OutputFolder
from harness.results.precedence import strongest
from harness.results.record import CellResult, Results, read_results
from harness.results.status import Status
from harness.text import now


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="a results.json, or its folder"
    )
    parser.add_argument(
        "--expect",
        action="store_true",
        help="read the matrix file, and mark each cell that has no result as an error",
    )
    add_shared(parser, "file", "select", "out", "history", "json")


def execute(args: argparse.Namespace, quiet: bool = False) -> int:
    if not args.files and not args.expect:
        raise InputError("there is nothing to merge; name the results.json of each host")
    paths = [path / "results.json" if path.is_dir() else path for path in args.files]
    merged = Results(cells=[])
    found: dict[str, list[CellResult]] = defaultdict(list)
    origins: dict[int, Path] = {}
    for path, results in [(path, read_results(path)) for path in sorted(paths)]:
        merged.wheels |= results.wheels
        for cell in results.cells:
            found[cell.id].append(cell)
            origins[id(cell)] = path.parent
    chosen = {identity: strongest(found[identity]) for identity in sorted(found)}
    plan, jobs = load_selection(args) if args.expect else (None, [])
    for job in (job for job in jobs if job.id not in chosen):
        reason = "no host returned a result, so its shard was lost; run it again"
        chosen[job.id] = CellResult(
            id=job.id,
            target=job.target,
            axes=job.axes,
            status=Status.ERROR,
            reason=reason,
            date=now(),
            matrix=args.file.name,
        )
    order = list(dict.fromkeys([*(job.id for job in jobs), *chosen]))
    merged.keep([chosen[identity] for identity in order])
    out, history = out_folder(args), open_history(args)
    history.baseline()  # A damaged history is refused before anything is written.
    folder = OutputFolder(
        out, args.file.name if plan else None, [job.id for job in plan.jobs] if plan else order
    )
    for cell in merged.cells:
        if id(cell) in origins:
            copy_attachments(cell, origins[id(cell)], out)
            copy_wheel(cell, origins[id(cell)], out)
    folder.save(merged.cells, merged.wheels)
    history.add(merged, out, (plan.settings if plan else Settings.model_construct()).keep_runs)
    if not quiet:
        print(merged.model_dump_json(indent=1) if args.json else support_table(merged.cells))
    print(f"Wrote {folder.results} and {folder.table}", file=sys.stderr)
    return 0
