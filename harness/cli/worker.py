"""cann-matrix worker"""

from __future__ import annotations

import argparse
import asyncio
import sys
from collections import Counter
from dataclasses import replace

from harness import files
from harness.ascend.host import AscendHost
from harness.cli.fleet import add_listener, add_scheduler, read_access
from harness.cli.options import add_shared, run_options, users_catalog, value_of
from harness.engines.local import LocalEngine
from harness.fleet.access import PORT
from harness.fleet.messages import WorkerInfo, release
from harness.pipeline.session import capacity_of, find_daemon, open_store
from harness.text import plural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("address", nargs="?", help=f"the scheduler's (default: 127.0.0.1:{PORT})")
    parser.add_argument("--name", help="in progress and errors (default: the host's name)")
    add_listener(parser, 0)
    parser.add_argument(
        "--timeout",
        type=value_of("duration"),
        default="60s",
        help="how long to wait for the scheduler at the start, or for a silent run (default: 60s)",
    )
    add_shared(parser, "cache", "cache-size", "engine", "pull", "jobs", "verbose")
    add_scheduler(parser)


def execute(args: argparse.Namespace) -> int:
    def say(text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    args.scheduler = args.scheduler or args.address or "127.0.0.1"
    access = read_access(args)
    assert access is not None
    access.permit(args.host)
    from harness.fleet.servers import serve_worker
    from harness.fleet.worker import WorkerService

    store, ascend = open_store(args.cache), AscendHost.here()
    daemon = find_daemon(args.engine, say)
    machine = (daemon or LocalEngine(store, ascend)).machine
    capacity = capacity_of(machine, args.jobs)
    report = ascend.smi() if machine.is_here else None
    if report and report.error:
        say(f"No chip is offered, since npu-smi fails: {report.error}")
    catalog = users_catalog(args)
    names = [chip.name for chip in report.chips] if report else []
    info = WorkerInfo(
        name=args.name or machine.name,
        cache=files.digest([machine.name, store.root])[:16],
        arch=machine.arch,
        images=daemon is not None,
        slots=capacity.slots,
        chips={name: catalog.reported_family(name) or name for name in names},
        release=release(),
    )
    families = Counter(info.chips[name] for name in names)
    cards = ", ".join(f"{count} x {family}" for family, count in families.items()) or "no cards"

    def ready(address: str) -> None:
        has = f"{info.arch}, {machine.description}, {plural(info.slots, 'slot')}, {cards}"
        print(f"{info.name} has joined {access.address} from {address}: {has}", flush=True)

    host = WorkerService(
        info, replace(run_options(args), engine="docker" if daemon else "local"), capacity, say
    )
    asyncio.run(serve_worker(access, (args.host, args.port), host, args.timeout, ready))
    return 0
