"""cann-matrix clean"""

from __future__ import annotations

import argparse
import sys
from dataclasses import asdict

from harness.cli.options import add_shared, print_json
from harness.engines.docker.daemon import Daemon, NoDaemonError
from harness.executor.store import Store
from harness.files import format_size
from harness.pipeline.clean import clean
from harness.text import plural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--all",
        action="store_true",
        help="also remove the cache, and the images and volumes that cann-matrix made",
    )
    parser.epilog = "This never removes results, or anything that a run in progress is using."
    add_shared(parser, "cache", "cache-size", "engine", "json")


def execute(args: argparse.Namespace) -> int:
    store = Store(args.cache)
    removed = clean(store, _find_daemon(args.engine), args.cache_size, args.all)
    if args.json:
        print_json(asdict(removed))
        return 0
    print(
        f"Removed {plural(removed.containers, 'container')}, {format_size(removed.image_bytes)} of "
        f"images and {format_size(removed.cache_bytes)} of files and environments."
    )
    if not args.all:
        print(
            "Kept cann-matrix's current images and "
            f"{format_size(store.size())} of cache; --all removes "
            "them."
        )
    return 0


def _find_daemon(engine: str) -> Daemon | None:
    try:
        return None if engine == "local" else Daemon()
    except NoDaemonError as error:
        if engine == "docker":
            raise
        print(f"Cleaning the cache only, since {error}", file=sys.stderr)
        return None
