"""cann-matrix diagnose"""

from __future__ import annotations

import argparse

from harness.advice.diagnose import Diagnosis, context_facts
from harness.catalog.load import built_in_frameworks
from harness.catalog.names import built_in_names
from harness.cli.options import add_shared, open_input, print_json
from harness.errors import InputError
from harness.report.terminal import cause_lines


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "log", nargs="?", default="-", metavar="FILE", help="the log; stdin, when absent"
    )
    parser.add_argument("--chip", help="the chip that it ran on, if known")
    parser.add_argument("--framework", type=str.lower, choices=list(built_in_frameworks()))
    add_shared(parser, "json")


def execute(args: argparse.Namespace) -> int:
    try:
        chip = args.chip and built_in_names().chip(args.chip)
    except ValueError as error:
        raise InputError(f"--chip: {error}") from None
    diagnosis = Diagnosis(context_facts(args.framework, chip))
    with open_input(args.log) as stream:
        diagnosis.read(stream)
    causes = diagnosis.causes()
    if args.json:
        print_json({"causes": [cause.model_dump() for cause in causes]})
    elif causes:
        print("\n\n".join("\n".join(cause_lines(cause, "", evidence=True)) for cause in causes))
    else:
        print("Unknown: nothing in this log matches a known fault.")
        print(
            "If CANN was running, its own logs may say more: "
            "cat ~/ascend/log/debug/plog/* | cann-matrix diagnose"
        )
    return 0
