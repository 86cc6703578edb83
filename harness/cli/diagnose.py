"""cann-matrix diagnose"""

from __future__ import annotations

import argparse
import sys

from harness.catalog.load import built_in_frameworks, load_catalog
from harness.catalog.names import built_in_names
from harness.cli.options import add_shared, open_input, print_json
from harness.diagnose.diagnosis import VLLM_NAMES, Diagnosis, context_facts
from harness.errors import InputError
from harness.report.terminal import cause_lines, quote_line
from harness.text import printable

_PLOG_HINT = (
    "If CANN was running, its own logs may say more: cann-matrix diagnose ~/ascend/log/debug/plog"
)


def _frameworks() -> dict[str, str]:
    """Map each name and alias to its framework."""
    names = {name: name for name in VLLM_NAMES}
    for name, framework in built_in_frameworks().items():
        names |= dict.fromkeys((name, *framework.aliases), name)
    return names


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "log",
        nargs="?",
        default="-",
        metavar="PATH",
        help="a log, a gzip file or a folder of logs; if it is "
        "omitted or is -, standard input is read",
    )
    parser.add_argument(
        "more", nargs="*", default=[], metavar="PATH", help="more logs from the same run"
    )
    parser.add_argument("--chip", help="the chip that it ran on, if known")
    parser.add_argument(
        "--framework",
        type=str.lower,
        choices=sorted(_frameworks()),
        metavar="NAME",
        help="the framework that ran, if the log does not show it: %(choices)s",
    )
    add_shared(parser, "json")


def execute(args: argparse.Namespace) -> int:
    try:
        chip = args.chip and built_in_names().chip(args.chip)
    except ValueError as error:
        raise InputError(f"--chip: {error}") from None
    diagnosis = Diagnosis(context_facts(_frameworks().get(args.framework), chip), load_catalog())
    for path in dict.fromkeys([args.log, *args.more]):
        if path == "-":
            diagnosis.read(open_input(path), "standard input")
        else:
            diagnosis.read_path(path)

    problems = [printable(f"{found.file}: {found.problem}") for found in diagnosis.problems]
    if not diagnosis.has_text and not all(found.opened for found in diagnosis.problems):
        raise InputError("\n".join(problems))
    if args.json or diagnosis.has_text:
        for problem in problems:
            print(f"cann-matrix: {problem}", file=sys.stderr)
    if args.json:
        print_json(_as_json(diagnosis))
    elif diagnosis.has_text:
        print("\n\n".join("\n".join(lines) for lines in _paragraphs(diagnosis)))
    else:
        print("There is nothing to diagnose.", *problems, sep="\n  ")
    return 0


def _as_json(diagnosis: Diagnosis) -> dict[str, object]:
    return {
        "causes": [cause.model_dump() for cause in diagnosis.causes()],
        "fatal": [line._asdict() for line in diagnosis.fatal_lines()],
        "problems": [{"file": file, "problem": problem} for file, problem, _ in diagnosis.problems],
    }


def _paragraphs(diagnosis: Diagnosis) -> list[list[str]]:
    causes = diagnosis.causes()
    fatal = [
        quote_line(file if len(diagnosis.logs) > 1 else "", line, text)
        for file, line, text in diagnosis.fatal_lines()
    ]
    if not causes and fatal:
        return [["Unknown: the log shows a failure, but not a known cause.", *fatal, _PLOG_HINT]]
    if not causes:
        return [["Unknown: nothing in this log matches a known fault.", _PLOG_HINT]]
    paragraphs = [cause_lines(cause, "", evidence=True) for cause in causes]
    if fatal and causes[0].confidence != "likely":
        paragraphs.append(["The cause is not certain. These lines show the failure:", *fatal])
    return paragraphs
