"""cann-matrix advise"""

from __future__ import annotations

import argparse
import platform
import re
import tempfile
from dataclasses import asdict
from pathlib import Path

import requests
from packaging.requirements import InvalidRequirement, Requirement

from harness.advise.advice import advise
from harness.advise.options import Question
from harness.advise.text import SHOWN, describe_advice
from harness.ascend.host import AscendHost, unusable
from harness.catalog.axes import canonical
from harness.catalog.catalog import Catalog, products_of
from harness.catalog.load import built_in_frameworks
from harness.catalog.versions import parse_cann, parse_driver, without_build
from harness.cli.options import add_shared, open_history, out_folder, print_json, users_catalog
from harness.config.characters import LOOKALIKE, describe_lookalike
from harness.diagnose.pasted.clue import dotted
from harness.errors import InfrastructureError, InputError
from harness.network.settings import describe_failure, read_host_network
from harness.redaction.patterns import hide_secrets
from harness.results.record import CellResult
from harness.results.storage import read_results

_MOST_CARDS = 64


def configure(parser: argparse.ArgumentParser) -> None:
    products = products_of(built_in_frameworks()).values()
    aliases = {
        alias: p.choice
        for p in products
        for alias in (p.name, *(p.target.aliases if p.target.above else p.framework.aliases))
    }
    parser.add_argument(
        "--chip", help='a chip, or a product such as "Atlas 300I Duo"; this host\'s, when absent'
    )
    parser.add_argument("--arch", help="this host's, when absent")
    parser.add_argument(
        "--cann", help="when absent: the installed one if the chip is detected, else any"
    )
    parser.add_argument(
        "--driver", help="when absent: the installed one if the chip is detected, else any"
    )
    parser.add_argument("--python")
    parser.add_argument(
        "--framework",
        type=lambda text: aliases.get(text.lower(), text.lower()),
        choices=list(dict.fromkeys(product.choice for product in products)),
    )
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="REQUIREMENT",
        help="a version that you need, such as torch==2.7.1",
    )
    parser.add_argument(
        "--cards", type=int, metavar="N", help="how many /dev/davinciN devices the container gets"
    )
    parser.add_argument(
        "--results",
        action="append",
        default=[],
        metavar="FILE_OR_URL",
        help="results.json, or a published site; the last run's and its history, when absent",
    )
    parser.add_argument(
        "--all", action="store_true", help=f"print more than the best {SHOWN} of each framework"
    )
    add_shared(parser, "file", "json")


def execute(args: argparse.Namespace) -> int:
    catalog = users_catalog(args)
    question = _question(args, catalog)
    # The history keeps a card's result after a later run with no card has replaced it in the table.
    own = (folder / "results.json" for folder in (out_folder(args), open_history(args).folder))
    places = args.results or [str(path) for path in own if path.exists()]
    advice = advise(question, catalog, [cell for place in places for cell in _results(place)])
    if args.json:
        print_json(asdict(advice))
    else:
        print(describe_advice(advice, args.all))
    return 0


def _question(args: argparse.Namespace, catalog: Catalog) -> Question:
    if args.cards is not None and not 1 <= args.cards <= _MOST_CARDS:
        raise InputError(f"--cards {args.cards}: give a number from 1 to {_MOST_CARDS}")
    given = {"chip": args.chip, "arch": args.arch or platform.machine()}
    given["cann"] = args.cann and _release(args.cann, catalog)
    given["python"] = args.python and re.sub(r"(?a)^(3\.\d+)\.\d+$", r"\1", args.python)
    driver, present = args.driver and _driver(args.driver), None
    if not args.chip:
        host = AscendHost.here()
        given["chip"], present = _detect(host, catalog)
        given["cann"] = args.cann or host.cann_version()
        driver = driver or host.driver_version()
    for axis, value in given.items():
        try:
            given[axis] = value and canonical(axis, value, catalog.names)
        except ValueError as error:
            raise InputError(f"--{axis}: {_lookalike(str(value)) or error}") from None
    together = int(catalog.data.chips[given["chip"]].together)
    count = -(-(args.cards or 1) // together) * together
    if present is not None and args.cards and len(present) < args.cards:
        raise InputError(
            f"--cards {args.cards}: this host has only {len(present)}; "
            "ask for fewer, or give --chip to get advice for another host"
        )
    return Question(
        **given,
        soc=catalog.names.soc(args.chip) if args.chip else None,
        framework=args.framework,
        devices=sorted(present[:count]) if present else list(range(count if args.cards else 0)),
        driver=driver,
        require=list(map(_requirement, args.require)),
    )


def _detect(host: AscendHost, catalog: Catalog) -> tuple[str, list[int]]:
    """This host's family, and the device numbers of its chips. The free ones come first."""
    report = host.smi()
    chips = [(c, catalog.reported_family(c.name)) for c in report.chips] if report else []
    family = next((family for _, family in chips if family), None)
    if not report or not family:
        why = "no known Ascend chip was found here"
        if report and report.error:
            why = f"npu-smi fails ({report.error})"
        raise InputError(f"{why}; name one, as in --chip 910b")
    own = [chip for chip, found in chips if found == family]
    own.sort(key=lambda chip: bool(unusable(chip, report, catalog)))
    return family, [chip.device for chip in own]


def _release(text: str, catalog: Catalog) -> str:
    """Accept a release as people write it: 8.3rc1, 9.1.0.B100, or 8.5 for 8.5.0."""
    if text[0].isalpha():
        return text
    text = without_build(dotted(text))
    releases = sorted((str(release.cann) for release in catalog.data.releases), key=parse_cann)
    final = [r for r in releases if r.startswith(f"{text}.") and not parse_cann(r).is_preview]
    if text.count(".") != 1 or not final:
        return text
    return f"{text}.0" if f"{text}.0" in final else final[0]


def _driver(text: str) -> str:
    try:
        parse_driver(dotted(text.strip()))
    except ValueError as error:
        raise InputError(f"--driver: {_lookalike(text) or error}") from None
    return dotted(text.strip())


def _requirement(text: str) -> str:
    try:
        wanted = Requirement(text)
        if not wanted.url and not wanted.marker:
            return str(wanted)
    except InvalidRequirement:
        pass
    problem = f"{text!r} is not a name with versions; write it like torch==2.7.1"
    raise InputError(f"--require: {_lookalike(text) or problem}")


def _lookalike(text: str) -> str | None:
    found = LOOKALIKE.search(text)
    return f"{text!r} holds {describe_lookalike(found[0])}" if found else None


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
            hide_secrets(f"{url} could not be fetched ({describe_failure(error)})")
        ) from None
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "results.json")).write_bytes(response.content)
        try:
            return read_results(path).cells
        except InputError as error:
            raise InputError(str(error).replace(str(path), hide_secrets(url))) from None
