"""cann-matrix advise"""

from __future__ import annotations

import argparse
from dataclasses import asdict, fields

from harness.advise.advice import advise
from harness.advise.known_results import read_known_results
from harness.advise.question import TypedQuestion, make_question
from harness.advise.text import SHOWN, describe_advice
from harness.catalog.catalog import products_of
from harness.catalog.load import built_in_frameworks
from harness.cli.options import add_shared, open_history, out_folder, print_json, users_catalog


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
    typed = TypedQuestion(**{key.name: getattr(args, key.name) for key in fields(TypedQuestion)})
    question = make_question(typed, catalog)
    # The history keeps a card's result after a later run with no card has replaced it in the table.
    own = (folder / "results.json" for folder in (out_folder(args), open_history(args).folder))
    places = args.results or [str(path) for path in own if path.exists()]
    known = [cell for place in places for cell in read_known_results(place)]
    advice = advise(question, catalog, known)
    if args.json:
        print_json(asdict(advice))
    else:
        print(describe_advice(advice, args.all))
    return 0
