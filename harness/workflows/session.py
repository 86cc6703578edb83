"""Set a run up: its cache, engine and limits."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.ascend.cards import Cards
from harness.ascend.host import AscendHost
from harness.engines.docker.daemon import Daemon, NoDaemonError
from harness.engines.docker.engine import DockerEngine
from harness.engines.docker.images import Images
from harness.engines.local import LocalEngine
from harness.engines.protocol import Engine, Machine
from harness.errors import InfrastructureError, unwritable
from harness.executor.capacity import Capacity
from harness.executor.eviction import trim
from harness.executor.runner import Executor, Listener
from harness.executor.store import Store
from harness.files import format_size
from harness.network.mirror import chosen_mirror
from harness.network.settings import HostNetwork, read_host_network
from harness.plan.plan import Job, Plan
from harness.plan.render import Renderer
from harness.run.context import Run
from harness.workflows.forecast import Forecast


@dataclass(frozen=True, kw_only=True)
class Options:
    out: Path
    cache: Path
    cache_size: int
    engine: str
    pull: str
    jobs: int | None
    fresh: bool
    emulate: bool
    without_cards: bool
    accept_licence: bool
    retries: int


@contextlib.contextmanager
def open_run(
    plan: Plan,
    jobs: Sequence[Job],
    options: Options,
    listener: Listener,
    capacity: Capacity | None = None,
    pip: Mapping[str, str] | None = None,
) -> Iterator[Run]:
    """`capacity` is given where several runs share it."""
    renderer = Renderer(plan.templates)
    for job in jobs if plan.templates else ():
        renderer.render(job.build)  # A mistake in a template is bad input, not a cell's error.
    store = open_store(options.cache)
    network = read_host_network(pip)
    engine = _engine(plan, options, store, network, listener)
    if removed := engine.sweep():
        listener.say(f"Removed what killed runs had left running ({removed})")
    shared = Executor(
        store=store,
        redactor=network.redactor,
        listener=listener,
        capacity=capacity or capacity_of(engine.machine, options.jobs),
        fresh=options.fresh,
    )
    cards = Cards(AscendHost.here(), plan.catalog, plan.settings.cards, engine.machine.is_here)
    with store.using(), store.scratch() as scratch:
        yield Run(
            shared=shared,
            engine=engine,
            network=network,
            renderer=renderer,
            matrix_file=plan.path,
            out=options.out,
            scratch=scratch,
            forecast=Forecast(store),
            without_cards=options.without_cards,
            accept_licence=options.accept_licence,
            retries=options.retries,
            cards=cards,
        )
    with contextlib.suppress(InfrastructureError):  # The cells that it cost have said so.
        engine.sweep()
    if freed := trim(store, options.cache_size):
        cap = format_size(options.cache_size)
        listener.say(f"Freed {format_size(freed)} to keep the cache under {cap}")


def open_store(cache: Path) -> Store:
    store = Store(cache)
    try:
        store.claim()
    except OSError as error:
        raise unwritable("--cache", cache, error) from None
    store.sweep()
    return store


def capacity_of(machine: Machine, jobs: int | None) -> Capacity:
    return Capacity(jobs or min(machine.cpus, 8), machine.cpus, machine.memory)


def find_daemon(engine: str, say: Callable[[str], None]) -> Daemon | None:
    """None when the local engine is to be used."""
    try:
        return None if engine == "local" else Daemon()
    except NoDaemonError as error:
        if engine == "docker":
            raise InfrastructureError(f"{error}; start it, or pass --engine local") from None
        say(f"Using the local engine, since {error}")
        return None


def _engine(
    plan: Plan, options: Options, store: Store, network: HostNetwork, listener: Listener
) -> Engine:
    daemon = find_daemon(options.engine, listener.say)
    if not daemon:
        return LocalEngine(store, AscendHost.here())
    images = Images(
        daemon=daemon,
        network=network,
        network_mode=str(plan.settings.network),
        pull=options.pull,
        debian_mirror=chosen_mirror(plan.settings.debian_mirror),
    )
    return DockerEngine(images, options.emulate)
