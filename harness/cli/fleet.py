"""The options of the commands that belong to a fleet."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import InputError

if TYPE_CHECKING:
    from harness.fleet.access import Access, Tls
    from harness.pipeline.run import OpenBackend


def add_tls(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--tls-ca-file", type=Path, metavar="FILE", help="the fleet's own authority")
    group.add_argument("--tls-cert", type=Path, metavar="FILE", help="this host's certificate")
    group.add_argument("--tls-key", type=Path, metavar="FILE", help="its key, if in another file")
    group.add_argument("--insecure", action="store_true", help="go beyond loopback without TLS")


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def add_listener(parser: argparse.ArgumentParser, port: int) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="where to listen (default: 127.0.0.1)")
    parser.add_argument(
        "--port", type=_port, default=port, help=f"0 is any free one (default: {port})"
    )


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("fleet")
    group.add_argument("--scheduler", metavar="ADDRESS", help="the fleet's, such as 127.0.0.1:8786")
    add_tls(group)


def read_tls(args: argparse.Namespace) -> Tls | None:
    from harness.fleet.access import Tls

    if not (args.tls_ca_file or args.tls_cert or args.tls_key):
        return None
    if not (args.tls_ca_file and args.tls_cert):
        raise InputError("TLS needs both --tls-ca-file and --tls-cert; add the one that is missing")
    tls = Tls(ca=args.tls_ca_file, cert=args.tls_cert, key=args.tls_key)
    tls.check()
    return tls


def read_access(args: argparse.Namespace) -> Access | None:
    """None without --scheduler."""
    if args.scheduler is None:
        return None
    from harness.fleet.access import load_dask, parse_address

    access = parse_address(args.scheduler, read_tls(args), args.insecure)
    load_dask(args.verbose)
    return access


def choose_backend(args: argparse.Namespace, pip: Mapping[str, str] | None = None) -> OpenBackend:
    """The fleet of --scheduler, or else this host. `pip` are its settings, if they were read."""
    if access := read_access(args):
        from harness.fleet.dispatch import on_fleet

        return functools.partial(on_fleet, access)
    from harness.pipeline.run import on_this_host

    return functools.partial(on_this_host, pip=pip)
