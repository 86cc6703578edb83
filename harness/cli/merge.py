"""cann-matrix merge"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness.cli.options import add_shared, load_selection, open_history, out_folder, wrote
from harness.errors import InputError
from harness.report.terminal import support_table
from harness.workflows.merge import merge_results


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
    merged = merge_results(args.files, out_folder(args), open_history(args), plan, jobs)
    print(merged.model_dump_json(indent=1) if args.json else support_table(merged.cells))
    print(wrote(out_folder(args)), file=sys.stderr)
    return 0
