"""cann-matrix nightly: the steps of the nightly workflow, on one host."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness import files
from harness.cli import merge, report, run
from harness.cli.fleet import add_scheduler
from harness.cli.options import add_shared, load_selection, out_folder
from harness.errors import InfrastructureError
from harness.plan.shards import make_shards
from harness.results.record import exit_code, read_results


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--site", type=Path, metavar="DIR", help="default: site, in the output folder"
    )
    add_shared(parser)
    add_scheduler(parser)
    parser.set_defaults(retries=1)


def execute(args: argparse.Namespace) -> int:
    def changed(**options: object) -> argparse.Namespace:
        return argparse.Namespace(**{**vars(args), **options})

    out = out_folder(args)
    work = out / "cells" / ".shards"
    files.remove_tree(work)
    for shard in make_shards(*load_selection(args)):
        try:
            run.execute(changed(shard=shard.name, out=work / shard.name, history=None), quiet=True)
        except InfrastructureError as error:
            print(f"cann-matrix: shard {shard.name} was lost: {error}", file=sys.stderr)
    merge.execute(
        changed(files=sorted(work.glob("*/results.json")), expect=True, json=False), quiet=args.json
    )
    files.remove_tree(work)
    gate = report.execute(changed(site=args.site or out / "site", summary=None, gate=True))
    # A night that learnt nothing must not look green.
    tonight = read_results(out / "results.json").cells
    return gate or {1: 0}.get(code := exit_code(tonight), code)
