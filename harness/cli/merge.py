"""cann-matrix merge"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness.cli.options import (
    add_shared,
    load_selection,
    open_history,
    out_folder,
    print_results,
    wrote,
)
from harness.errors import InputError
from harness.matrix.load import load_settings
from harness.pipeline.merge import merge_results
from harness.report.terminal import support_table
from harness.text import listed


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


def execute(args: argparse.Namespace) -> int:
    if not args.files and not args.expect:
        raise InputError("there is nothing to merge; name the results.json of each host")
    plan, jobs = load_selection(args) if args.expect else (None, [])
    keep_runs = plan.keep_runs if plan else _retention(args.file)
    out, history = out_folder(args), open_history(args)
    merged = merge_results(args.files, out, history, plan, jobs, keep_runs=keep_runs)
    if args.json:
        print_results(merged.results)
    else:
        print(support_table(merged.results.cells))
    if names := [cell.id for cell in merged.kept]:
        print(f"Kept the newer or deeper result of {listed(names, 5)}", file=sys.stderr)
    if names := [cell.id for cell in merged.misdated]:
        print(
            f"warning: the date of {listed(names, 5)} is absent or in the future, so it was not "
            "used; check the clock of that host",
            file=sys.stderr,
        )
    print(wrote(out_folder(args)), file=sys.stderr)
    return 0


def _retention(file: Path) -> int | None:
    """A plain merge needs no matrix file, so one that cannot be read only leaves every run in place."""
    try:
        settings = load_settings(file)
    except InputError:
        return None
    return settings.keep_runs if "keep_runs" in settings.model_fields_set else None
