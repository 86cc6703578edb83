"""cann-matrix doctor"""

from __future__ import annotations

import argparse
import contextlib
import getpass
import re
import socket
from dataclasses import asdict
from typing import Any

from harness import __version__
from harness.ascend.host import AscendHost
from harness.ascend.smi import Report, parse_smi
from harness.catalog.catalog import Catalog
from harness.cli.options import add_shared, open_input, print_json, users_catalog
from harness.decoding import decode_output
from harness.diagnose.environment import Environment, read_environment
from harness.diagnose.finding import Finding
from harness.diagnose.report import check_report, describe_report
from harness.doctor.host import check_cards, check_system
from harness.doctor.installation import check_installation
from harness.errors import InputError
from harness.report.markdown import escape
from harness.report.terminal import wrap

_LONGEST_PASTE = 4 << 20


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
    findings: list[Finding] = []
    environment: Environment | None = None
    table: Report | None
    if args.report:
        environment, table = _read_report(args.report, catalog)
        if environment.formats:
            findings = [*describe_report(environment, catalog), *check_report(environment, catalog)]
    elif args.npu_smi:
        table = _read_table(args.npu_smi)
    else:
        host = AscendHost.here()
        table = host.smi()
        findings = [
            *check_system(args.cache),
            *check_installation(host, table, catalog, args.python),
        ]
    findings += check_cards(table, catalog) if table else ()
    table = table or Report()
    if args.json:
        read = {"environment": asdict(environment)} if environment else {}
        print_json({**_table_json(table, catalog), **read, "findings": list(map(asdict, findings))})
    elif args.markdown:
        print(_markdown(findings, table))
    else:
        print(_text(findings))
    return 1 if any(finding.level == "problem" for finding in findings) else 0


def _table_json(table: Report, catalog: Catalog) -> dict[str, Any]:
    chips = [
        {
            **asdict(chip),
            "family": catalog.reported_family(chip.name),
            "holders": list(map(asdict, table.holders(chip))),
        }
        for chip in table.chips
    ]
    return {
        "smi_version": table.version,
        "chips": chips,
        "processes": len(table.processes),
        "error": bool(table.error),
        "driver": table.driver,
    }


def _markdown(findings: list[Finding], table: Report) -> str:
    cells = ((f.check, f.level, f.message, f.remedy) for f in findings)
    rows = [f"| {' | '.join(escape(_anonymous(text)) for text in row)} |" for row in cells]
    title = f"cann-matrix {__version__} doctor"
    title += f", npu-smi {escape(table.version)}" if table.version else ""
    header = ["| Check | Result | Finding | Remedy |", "|---|---|---|---|"]
    return "\n".join([title, "", *header, *rows])


def _text(findings: list[Finding]) -> str:
    lines = []
    for finding, following in zip(findings, [*findings[1:], None], strict=True):
        text = wrap(f"{finding.check}: {finding.message}", " " * 9).lstrip()
        lines.append(f"{finding.level:9}{text}")
        if finding.remedy and not (following and following.remedy == finding.remedy):
            lines.append(wrap(f"-> {finding.remedy}", " " * 9, "   "))
    return "\n".join(lines)


def _label(name: str) -> str:
    return "the input" if name == "-" else name


def _read_paste(name: str) -> str:
    with open_input(name) as stream:
        data = stream.read(_LONGEST_PASTE + 1)
    if len(data) > _LONGEST_PASTE:
        raise InputError(
            f"{_label(name)} is over {_LONGEST_PASTE >> 20} MiB; keep the part that describes the "
            "environment, or give a log to `cann-matrix diagnose`"
        )
    return decode_output(data)


def _read_report(name: str, catalog: Catalog) -> tuple[Environment, Report | None]:
    text = _read_paste(name)
    environment, table = read_environment(text, catalog), parse_smi(text)
    if not environment.formats and not table.is_table and not table.error:
        raise InputError(
            f"{_label(name)} {'names no version that is known here' if text.strip() else 'is empty'}; "
            "paste the output of `pip list`, collect_env or `npu-smi info`, or CANN's version files"
        )
    # An error of npu-smi's in a longer report is a matter for `diagnose`.
    return environment, table if table.is_table or not environment.formats else None


def _read_table(name: str) -> Report:
    table = parse_smi(_read_paste(name))
    if not table.is_table and not table.error:
        raise InputError(
            f"{_label(name)} is not the output of `npu-smi info`: it has "
            "no table of chips or processes, and no error of npu-smi's. "
            "Paste all of it, including the table's borders"
        )
    return table


def _anonymous(text: str) -> str:
    text = re.sub(r"[\w.-]+@[\w.-]+", "USER@HOST", text)
    text = re.sub(r"/(home|Users)/[^/\s]+", r"/\1/USER", text)
    names = {socket.gethostname(): "HOST", socket.gethostname().split(".")[0]: "HOST"}
    with contextlib.suppress(KeyError, OSError):
        names[getpass.getuser()] = "USER"
    for name, mask in names.items():
        text = (
            re.sub(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", mask, text)
            if name
            else text
        )
    return text
