"""cann-matrix show"""

from __future__ import annotations

import argparse

from harness.cli.options import add_shared, out_folder
from harness.errors import InputError
from harness.matrix.cells import find, select
from harness.report.detail import describe_cell
from harness.report.record import read_results
from harness.report.terminal import support_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cell", nargs="?", metavar="CELL", help="an id, or a part of only one id")
    parser.add_argument(
        "--all", action="store_true", help="list the operators that always fall back too"
    )
    add_shared(parser, "select", "out", "json")


def execute(args: argparse.Namespace) -> int:
    out = out_folder(args)
    if not (out / "results.json").exists():
        raise InputError(
            f"there is no {out / 'results.json'}; `cann-matrix run` first, or name its --out"
        )
    results = read_results(out / "results.json")
    results.keep(select(results.cells, args.select))
    if args.cell is None:
        print(results.model_dump_json(indent=1) if args.json else support_table(results.cells))
    else:
        cell = find(results.cells, args.cell)
        print(
            cell.model_dump_json(indent=1)
            if args.json
            else describe_cell(cell, results, out, args.all)
        )
    return 0
