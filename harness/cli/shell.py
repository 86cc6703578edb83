"""cann-matrix shell"""

from __future__ import annotations

import argparse

from harness.cli.options import add_at, add_shared, load_selection, run_options
from harness.errors import InputError
from harness.matrix.cells import find
from harness.pipeline.shell import Place, open_shell
from harness.plan.variants import at


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cell", metavar="CELL", help="a cell's id, or a part of it that matches only one cell"
    )
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "--build",
        action="store_true",
        help="open the shell in the build environment, which has the source code",
    )
    place.add_argument(
        "--trace",
        action="store_true",
        help="open the shell in the trace environment, where torch-npu runs without a card",
    )
    parser.add_argument("-c", "--command", help="run this command instead of an interactive shell")
    add_at(parser)
    add_shared(parser, "file", "cache", "engine", "pull", "emulate", "without-cards")


def execute(args: argparse.Namespace) -> int:
    plan, jobs = load_selection(args)
    job = find(jobs, args.cell)
    job = at(plan, job, args.at) if args.at else job
    if args.build and not job.build.source:
        raise InputError(f"{job.id} uses a ready wheel, so it has no builder; leave out --build")
    place: Place = "builder" if args.build else "trace" if args.trace else "runtime"
    return open_shell(plan, job, run_options(args), place, args.command)
