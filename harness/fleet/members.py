"""Connect to a scheduler, and follow its workers as they come and go."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import wait

from distributed import Client

from harness.errors import InfrastructureError
from harness.executor.background import in_background
from harness.executor.runner import Executor
from harness.fleet.access import Access
from harness.fleet.connection import Connection
from harness.fleet.messages import NAME, WorkerInfo, release

_CONNECT_TIMEOUT = 10


class Members:
    def __init__(self, client: Client, executor: Executor) -> None:
        self._client = client
        self._executor = executor
        self._connections: dict[str, Connection | None] = {}

    @property
    def ever(self) -> list[Connection]:
        """Those that were lost too."""
        return [connection for connection in list(self._connections.values()) if connection]

    @property
    def live(self) -> list[Connection]:
        return [connection for connection in self.ever if not connection.lost]

    def refresh(self) -> None:
        present = self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"]  # type: ignore[union-attr]
        for connection in self.live:
            if connection.address not in present:
                connection.lose("it left the fleet")
        for address, facts in present.items():
            if address in self._connections:
                continue
            self._connections[address] = None
            theirs = facts.get(NAME, {}).get("release")
            if theirs == release():
                self._connections[address] = Connection(
                    self._client, address, WorkerInfo(**facts[NAME]), self._executor
                )
            else:
                has = (
                    f"has cann-matrix {theirs}, not {release()}" if theirs else "is not one of ours"
                )
                self._executor.listener.say(f"Passing over the worker at {address}, which {has}")

    def follow(self, done: threading.Event) -> None:
        try:
            while not done.wait(0.5):
                self.refresh()
        except Exception:
            for connection in self.live if not done.is_set() else ():
                connection.lose("the scheduler went away")


@contextlib.contextmanager
def connect(access: Access, executor: Executor) -> Iterator[Members]:
    warnings.filterwarnings("ignore", module="distributed")  # We compare releases ourselves.
    try:
        client = Client(
            access.address,
            security=access.security(),
            timeout=_CONNECT_TIMEOUT,
            set_as_default=False,
        )
        members = Members(client, executor)
        members.refresh()
    except OSError:
        raise unreachable(access) from None
    done = threading.Event()
    in_background(lambda: members.follow(done))
    try:
        yield members
    finally:
        wait([in_background(connection.close) for connection in members.live])
        done.set()
        wait([in_background(client.close)], 5)


def unreachable(access: Access) -> InfrastructureError:
    check = "that one authority signed both certificates" if access.tls else "whether it wants TLS"
    return InfrastructureError(
        f"no scheduler lets us in at {access.address}; check that `cann-matrix scheduler` runs "
        f"there, and {check}"
    )
