"""The names that tell whose machine a text comes from."""

from __future__ import annotations

import contextlib
import getpass
import socket
from collections.abc import Iterator


def host_names(*others: str) -> Iterator[str]:
    """This host's name and the others, each with its domain and then without it."""
    for name in (socket.gethostname(), *others):
        yield from (name, name.partition(".")[0])


def user_names() -> Iterator[str]:
    with contextlib.suppress(KeyError, OSError):  # A container's user may have no name.
        yield getpass.getuser()
