"""cann-matrix nightly: the steps of the nightly workflow, on one host."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness.cli.fleet import add_scheduler, choose_backend
from harness.cli.options import (
    add_shared,
    close_gate,
    load_selection,
    open_history,
    print_json,
    run_options,
    wrote,
)
from harness.pipeline.nightly import run_nightly
from harness.report.terminal import changes_text, support_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--site", type=Path, metavar="DIR", help="default: site, in the output folder"
    )
    add_shared(parser)
    add_scheduler(parser)
    parser.set_defaults(retries=1)


def execute(args: argparse.Namespace) -> int:
    plan, jobs = load_selection(args)
    options = run_options(args)
    site = args.site or options.out / "site"
    night = run_nightly(plan, jobs, options, open_history(args), site, choose_backend(args))
    print(f"{wrote(options.out)}\nWrote {site / 'index.html'}", file=sys.stderr)
    if args.json:
        print_json(night.changes.model_dump())
    else:
        print(f"{support_table(night.results.cells)}\n\n{changes_text(night.changes)}")
    return close_gate(night.gate)
