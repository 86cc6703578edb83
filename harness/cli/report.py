"""cann-matrix report"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness.cli.options import (
    add_shared,
    close_gate,
    last_results,
    open_history,
    out_folder,
    print_json,
    users_catalog,
)
from harness.errors import InputError
from harness.matrix.load import load_settings
from harness.report.markdown import changes_markdown, support_markdown
from harness.report.site.build import write_site
from harness.report.site.view import make_view
from harness.report.terminal import changes_text, support_table
from harness.results.gate import judge_gate

_SUMMARY_LIMIT = 1_000_000  # GitHub drops a step summary of over 1 MiB.


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--site", type=Path, metavar="DIR", help="write the static site here")
    parser.add_argument(
        "--summary", type=Path, metavar="FILE", help="append the changes and the table, as Markdown"
    )
    parser.add_argument(
        "--gate",
        action="store_true",
        help="exit with 1 if a regression is open, 4 if a cell is an error, and 3 if none was tested",
    )
    add_shared(parser, "file", "select", "out", "history", "json")


def execute(args: argparse.Namespace) -> int:
    history = open_history(args)
    view = make_view(last_results(args), out_folder(args), history)
    if args.gate and not view.runs:
        raise InputError(
            f"the history {history.folder} has no run, so the gate has nothing to compare with; "
            "give the --history folder that `run` or `merge` used"
        )
    changes = view.redactor.model(history.changes_of(view.tonight))
    if args.site:
        write_site(view, args.site, users_catalog(args), load_settings(args.file).title)
        print(f"Wrote {args.site / 'index.html'}", file=sys.stderr)
    if args.summary:
        text = f"{changes_markdown(changes)}\n{support_markdown(view.results.cells)}".encode()
        cut = text[:_SUMMARY_LIMIT].rpartition(b"\n")[0] + b"\n\nThe rest is on the page.\n"
        with args.summary.open("ab") as file:
            file.write(text if len(text) <= _SUMMARY_LIMIT else cut)
    if args.json:
        print_json(changes.model_dump())
    elif args.gate:
        print(changes_text(changes))
    elif not (args.site or args.summary):
        print(f"{support_table(view.results.cells)}\n\n{changes_text(changes)}")
    return close_gate(judge_gate(view.tonight, changes)) if args.gate else 0
