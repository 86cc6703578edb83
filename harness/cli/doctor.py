"""cann-matrix doctor"""

from __future__ import annotations

import argparse

from harness.cli.options import add_shared, open_input, print_json, users_catalog
from harness.doctor.checkup import check_bug_report, check_table, check_this_host
from harness.doctor.text import as_json, as_markdown, as_text


def configure(parser: argparse.ArgumentParser) -> None:
    pasted = parser.add_mutually_exclusive_group()
    pasted.add_argument(
        "--report",
        metavar="FILE",
        help="check the versions in this bug report instead of this host; use - for standard input",
    )
    pasted.add_argument(
        "--npu-smi",
        metavar="FILE",
        help="check this output of `npu-smi info` instead of this host; use - for standard input",
    )
    parser.add_argument(
        "--python",
        default="python3",
        help="the Python interpreter whose packages are checked (default: python3)",
    )
    parser.add_argument(
        "--markdown",
        action="store_true",
        help="print a block of text for a bug report, without host or user names",
    )
    add_shared(parser, "json")


def execute(args: argparse.Namespace) -> int:
    catalog = users_catalog(args)
    if name := args.report or args.npu_smi:
        check = check_bug_report if args.report else check_table
        with open_input(name) as stream:
            checkup = check(stream, "the input" if name == "-" else name, catalog)
    else:
        checkup = check_this_host(catalog, args.cache, args.python)
    if args.json:
        print_json(as_json(checkup, catalog))
    elif args.markdown:
        print(as_markdown(checkup.findings, checkup.table))
    else:
        print(as_text(checkup.findings))
    return 1 if checkup.has_problem else 0
