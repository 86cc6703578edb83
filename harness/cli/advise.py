"""cann-matrix advise"""

from __future__ import annotations

import argparse
import platform
import re
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import requests

from harness.advice.advise import Advice, Option, Question, advise
from harness.ascend.host import AscendHost, unusable
from harness.catalog.axes import canonical
from harness.catalog.catalog import Catalog
from harness.catalog.load import built_in_frameworks
from harness.cli.options import add_shared, out_folder, print_json, users_catalog
from harness.errors import InfrastructureError, InputError
from harness.network.settings import describe_failure, read_host_network
from harness.redaction import hide_userinfo
from harness.report.terminal import wrap
from harness.results.record import CellResult, read_results
from harness.text import printable

_SHOWN = 2


def _framework(text: str) -> str:
    aliases = {alias: name for name, f in built_in_frameworks().items() for alias in f.aliases}
    return aliases.get(text.lower(), text.lower())


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--chip", help="this host's, when absent")
    parser.add_argument("--arch", help="this host's, when absent")
    parser.add_argument(
        "--cann", help="when absent: the installed one if the chip is detected, else any"
    )
    parser.add_argument("--python")
    advised = [name for name, framework in built_in_frameworks().items() if framework.targets]
    parser.add_argument("--framework", type=_framework, choices=advised)
    parser.add_argument(
        "--results",
        action="append",
        default=[],
        metavar="FILE_OR_URL",
        help="results.json, or a published site; the last run's, when absent",
    )
    parser.add_argument(
        "--all", action="store_true", help=f"print more than the best {_SHOWN} of each framework"
    )
    add_shared(parser, "file", "json")


def execute(args: argparse.Namespace) -> int:
    catalog = users_catalog(args)
    own = out_folder(args) / "results.json"
    places = args.results or ([str(own)] if own.exists() else [])
    advice = advise(
        _question(args, catalog),
        catalog,
        [c for place in places for c in _results(place)],
    )
    if args.json:
        print_json(asdict(advice))
    else:
        print("\n\n".join(_describe(advice, args.all)))
    return 0


def _question(args: argparse.Namespace, catalog: Catalog) -> Question:
    given = {
        "chip": args.chip,
        "arch": args.arch or platform.machine(),
        "cann": args.cann,
        "python": args.python,
    }
    devices: list[int] = []
    if not args.chip:
        host = AscendHost.here()
        report = host.smi()
        families = (
            [(chip, catalog.reported_family(chip.name)) for chip in report.chips] if report else []
        )
        given["chip"] = next((family for _, family in families if family), None)
        if not report or not given["chip"]:
            why = (
                f"npu-smi fails ({report.error})"
                if report and report.error
                else "no known Ascend chip was found here"
            )
            raise InputError(f"{why}; name one, as in --chip 910b")
        free = [
            chip.device
            for chip, family in families
            if family == given["chip"] and not unusable(chip, report, catalog)
        ]
        devices = free[: int(catalog.data.chips[given["chip"]].together)]
        given["cann"] = args.cann or host.cann_version()
    for axis, value in given.items():
        try:
            given[axis] = value and canonical(axis, value, catalog.names)
        except ValueError as error:
            raise InputError(f"--{axis}: {error}") from None
    return Question(**given, framework=args.framework, devices=devices)


def _results(place: str) -> list[CellResult]:
    if not re.match("https?://", place):
        return read_results(
            Path(place, "results.json") if Path(place).is_dir() else Path(place)
        ).cells
    url = (
        place
        if place.endswith(".json")
        else f"{re.sub(r'(/index[.]html|/)?([?#].*)?$', '', place, count=1)}/results.json"
    )
    try:
        with read_host_network().session(url) as session:
            response = session.get(url, timeout=60)
        response.raise_for_status()
    except requests.RequestException as error:
        raise InfrastructureError(
            hide_userinfo(f"{url} could not be fetched ({describe_failure(error)})")
        ) from None
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "results.json")).write_bytes(response.content)
        try:
            return read_results(path).cells
        except InputError as error:
            raise InputError(str(error).replace(str(path), hide_userinfo(url))) from None


def _describe(advice: Advice, everything: bool) -> Iterator[str]:
    question = advice.question
    more = [
        f"{name} {value}"
        for name, value in (("CANN", question.cann), ("Python", question.python))
        if value
    ]
    yield f"For {', '.join([f'the {question.chip}', question.arch, *more])}:"
    for entry in advice.unsupported:
        yield wrap("Unsupported, {target}: {reason} (source: {source})".format(**entry))
    for entry in advice.failed:
        yield wrap("Did not work, {cell}: {reason}".format(**entry))
    if not advice.options:
        asked = (
            f"No {question.framework} release is known to work there. "
            if question.framework
            else ""
        )
        nothing = f"Nothing{' else' * bool(asked)} is known to work for this chip"
        yield asked + (
            "What else there is:"
            if advice.alternatives
            else f"{nothing}{' with these versions' * bool(more)}."
        )
    options = advice.options or advice.alternatives
    best = [
        o
        for n, o in enumerate(options)
        if everything or sum(p.framework == o.framework for p in options[:n]) < _SHOWN
    ]
    for number, option in enumerate(best, 1):
        yield "\n".join(map(printable, _lines(number, option)))
    if len(best) < len(options):
        yield f"{len(options) - len(best)} more with --all."
    if best:
        yield "The host's driver must support the CANN that you choose; `doctor` shows its version."


def _lines(number: int, option: Option) -> Iterator[str]:
    axes = option.axes
    name = f"{option.target} {axes.get('plugin', '')}".strip()
    yield (
        f"{number}. {name}, CANN {axes['cann']}, Python {axes['python']}: "
        f"{option.status or option.pairing}"
    )
    for text in option.evidence:
        yield from wrap(text, "   ").split("\n")
    yield ""
    yield from re.sub(
        r" (?=-v |--device /dev/davinci_m|\S+ bash$)", r" \\\n       ", f"   {option.docker_run}"
    ).split("\n")
    if option.installers:
        yield (
            "   # No official image fits. Install Python, "
            "then each of these with `bash FILE --install`:"
        )
        yield from (f"   #   {installer}" for installer in option.installers)
    yield from (f"   {command}" for command in (*option.commands, option.check))
