"""The commands that check a host, choose versions and explain a log."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from click import argument, command, option

from harness.cli.options import (
    CANN,
    CARD_MEMORY,
    CHIP,
    Value,
    fill,
    flag,
    is_typed,
    named,
    print_json,
    repeated,
    shared,
    tell,
)
from harness.errors import InputError


def _open_input(name: str) -> IO[bytes]:
    """Open a file; or, for -, standard input."""
    if name == "-":
        if sys.stdin.isatty():
            tell("Paste the text, then press Ctrl-D.")
        return sys.stdin.buffer
    try:
        return open(name, "rb")
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror}") from None


@command()
@option("--report", type=Value("file"), help="Check the versions in this bug report instead.")
@option("--npu-smi", type=Value("file"), help="Check this output of `npu-smi info` instead.")
@option("--python", type=Value("path"), default="python3", help="Check this Python's packages.")
@flag("--markdown", help="Print text for a bug report, without host or user names.")
@shared("file", "cache", "as_json")
def doctor(report: str | None, npu_smi: str | None, markdown: bool, **given: Any) -> int:
    """Check this host, or the versions in a bug report.

    For --report and --npu-smi, give - to read standard input.
    """
    from harness.check.settings import read_settings
    from harness.doctor import text
    from harness.doctor.checkup import check_bug_report, check_table, check_this_host
    from harness.matrix.load import load_own_catalog

    if report and npu_smi:
        raise InputError("give --report or --npu-smi, not both; --report also reads a table")
    catalog = load_own_catalog(given["file"])
    if name := report or npu_smi:
        check = check_bug_report if report else check_table
        with _open_input(name) as stream:
            checkup = check(stream, "the input" if name == "-" else name, catalog)
    else:
        network = str(read_settings(given["file"], is_named=False)[0].network)
        checkup = check_this_host(catalog, given["cache"], given["python"], network)
    if given["as_json"]:
        print_json(text.as_json(checkup, catalog))
    else:
        print(text.as_markdown(checkup) if markdown else text.as_text(checkup.findings))
    return 1 if checkup.has_problem else 0


def _products() -> dict[str, str]:
    from harness.catalog.catalog import products_of
    from harness.catalog.load import built_in_frameworks

    return {
        alias: p.choice
        for p in products_of(built_in_frameworks()).values()
        for alias in (p.choice, p.name, *(p.target if p.target.above else p.framework).aliases)
    }


@command()
@option("--chip", type=CHIP, help='A chip, or a product such as "Atlas 300I Duo".')
@option("--arch", metavar="ARCH", help="x86 or arm. The default is the product's, or this host's.")
@option("--cann", type=CANN, help="The CANN release that you have.")
@option("--driver", metavar="VERSION", help="The driver that you have.")
@option("--python", metavar="VERSION", help="The Python version that you need.")
@option("--framework", type=named(_products), help="Such as torch, paddle or vllm-ascend.")
@repeated("--require", metavar="REQUIREMENT", help="A version that you need, such as torch==2.7.1.")
@option("--cards", type=int, metavar="N", help="How many devices the container gets.")
@option(
    "--model", metavar="MODEL", help="Serve this model with vLLM: a name on a hub, or a folder."
)
@option("--card-memory", type=CARD_MEMORY, help="With --model: the size on the card's label.")
@repeated(
    "--results",
    type=Value("file"),
    metavar="FILE|URL",
    help="A results.json, or a published site. The default is the last run and its history.",
)
@flag("--all", "everything", help="Print every choice, not only the best of each framework.")
@shared("file", "out", "history", "as_json")
def advise(results: Sequence[str], file: Path, out: Path, **given: Any) -> None:
    """Say what works on a chip, and how to install it.

    Without --chip, it uses this host's chip, CANN and driver.
    """
    from harness.advise.advice import advise
    from harness.advise.question import TypedQuestion, make_question
    from harness.advise.text import describe_advice
    from harness.check.settings import read_settings
    from harness.network.pip import pip_settings
    from harness.pipeline.output import own_records
    from harness.results.storage import read_results

    _, catalog, notices = read_settings(file, is_typed("file"))
    for notice in notices:
        tell(f"cann-matrix: {notice.text}")
    question = make_question(fill(TypedQuestion, {**given, "file": file}), catalog, pip_settings())
    known = []
    if results:
        from harness.advise.known_results import read_known_results

        known = [cell for place in results for cell in read_known_results(place)]
    for path in () if results else own_records(out, given["history"]):
        try:
            known += read_results(path).cells
        except InputError as error:  # It was not named, and may be another tool's.
            tell(f"cann-matrix: {path} is ignored: {error}")
    advice = advise(question, catalog, known)
    if given["as_json"]:
        print_json(asdict(advice))
    else:
        print(describe_advice(advice, given["everything"]))


def _frameworks() -> dict[str, str]:
    from harness.diagnose.question import framework_names

    return framework_names()


@command()
@argument("paths", type=Value("path"), nargs=-1, metavar="[PATH]...")
@option("--chip", type=CHIP, help="The chip that it ran on, if known.")
@option("--framework", type=named(_frameworks), help="Such as torch, if the log does not show it.")
@shared("as_json")
def diagnose(paths: Sequence[str], chip: str | None, framework: str | None, as_json: bool) -> None:
    """Explain a failure log.

    Each PATH is a log, a gzip file or a folder of logs, all from one run. With no PATH, or for -,
    standard input is read.
    """
    from harness.diagnose.question import diagnosis_json, read_logs, unread
    from harness.report.diagnosis import describe_diagnosis

    diagnosis = read_logs(paths or ["-"], framework, chip, lambda: _open_input("-"))
    for problem in unread(diagnosis) if as_json or diagnosis.has_text else ():
        tell(f"cann-matrix: {problem}")
    if as_json:
        print_json(diagnosis_json(diagnosis))
    else:
        print(describe_diagnosis(diagnosis))
