"""cann-matrix doctor"""

from __future__ import annotations

import argparse
import contextlib
import getpass
import re
import socket
from dataclasses import asdict

from harness import __version__
from harness.advice.doctor import check_cards, check_system
from harness.advice.finding import Finding
from harness.advice.installation import check_installation
from harness.ascend.host import AscendHost
from harness.ascend.smi import Report, parse_smi
from harness.cli.options import add_shared, open_input, print_json, users_catalog
from harness.config.document import guess_encoding
from harness.errors import InputError
from harness.report.markdown import escape
from harness.report.terminal import wrap

_LONGEST_PASTE = 4 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--npu-smi",
        metavar="FILE",
        help="check this output of `npu-smi info`, not this host; - is stdin",
    )
    parser.add_argument(
        "--python", default="python3", help="whose packages to check (default: python3)"
    )
    parser.add_argument(
        "--markdown",
        action="store_true",
        help="a block for a bug report, without host or user names",
    )
    add_shared(parser, "json")


def execute(args: argparse.Namespace) -> int:
    catalog = users_catalog(args)
    findings: list[Finding] = []
    report: Report | None
    if args.npu_smi:
        report = _read_paste(args.npu_smi)
    else:
        host = AscendHost.here()
        report = host.smi()
        findings = [
            *check_system(args.cache),
            *check_installation(host, report, catalog, args.python),
        ]
    findings += check_cards(report, catalog) if report else ()
    report = report or Report()
    if args.json:
        chips = [
            {
                **asdict(chip),
                "family": catalog.reported_family(chip.name),
                "holders": list(map(asdict, report.holders(chip))),
            }
            for chip in report.chips
        ]
        summary = {
            "smi_version": report.version,
            "chips": chips,
            "processes": len(report.processes),
            "error": bool(report.error),
        }
        print_json({**summary, "driver": report.driver, "findings": list(map(asdict, findings))})
    elif args.markdown:
        rows = [
            "| " + " | ".join(escape(_anonymous(text)) for text in asdict(f).values()) + " |"
            for f in findings
        ]
        title = f"cann-matrix {__version__} doctor" + (
            f", npu-smi {escape(report.version)}" if report.version else ""
        )
        print(
            "\n".join(
                [title, "", "| Check | Result | Finding | Remedy |", "|---|---|---|---|", *rows]
            )
        )
    else:
        for finding in findings:
            print(
                f"{finding.level:9}{wrap(f'{finding.check}: {finding.message}', ' ' * 9).lstrip()}"
            )
            if finding.remedy:
                print(wrap(f"-> {finding.remedy}", " " * 9, "   "))
    return 1 if any(finding.level == "problem" for finding in findings) else 0


def _read_paste(name: str) -> Report:
    with open_input(name) as stream:
        data = stream.read(_LONGEST_PASTE)
    try:
        text = data.decode(guess_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("gb18030", "replace")
    report = parse_smi(text)
    if not report.is_table and not report.error:
        raise InputError(
            f"{'the input' if name == '-' else name} is not the output of `npu-smi info`: "
            "it has no table of chips "
            "or processes, and no error of npu-smi's. Paste all of it, bars included"
        )
    return report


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
