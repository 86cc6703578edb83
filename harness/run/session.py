"""Set a run up, take its cells through in parallel, and save each as it ends."""

from __future__ import annotations

import contextlib
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness.ascend.cards import Cards
from harness.ascend.host import AscendHost
from harness.engines.containers import DockerEngine
from harness.engines.daemon import Daemon, NoDaemonError
from harness.engines.images import Images
from harness.engines.local import LocalEngine
from harness.engines.protocol import Engine
from harness.errors import InfrastructureError, InputError, Interrupted
from harness.network.host import HostNetwork, read_host_network
from harness.network.mirror import chosen_mirror
from harness.plan.plan import Job, Plan
from harness.plan.render import Renderer
from harness.report.progress import Progress
from harness.report.record import CellResult
from harness.run.context import Run
from harness.run.pipeline import run_cell
from harness.stages.runner import Shared
from harness.stages.store import Store
from harness.status import Status

# Most cells' threads only wait for a stage that another is running.
_THREADS_PER_JOB = 16


@dataclass(frozen=True, kw_only=True)
class Options:
    out: Path
    cache: Path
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
    plan: Plan, jobs: Sequence[Job], options: Options, progress: Progress
) -> Iterator[Run]:
    renderer = Renderer(plan.templates)
    for job in jobs if plan.templates else ():
        renderer.render(job.build)  # A mistake in a template is bad input, not a cell's error.
    store = Store(options.cache)
    try:
        store.claim()
    except OSError as error:
        raise InputError(
            f"--cache {options.cache}: {error.strerror}; choose another folder"
        ) from None
    store.sweep()
    network = read_host_network()
    engine = _choose_engine(plan, options, store, network, progress)
    slots = options.jobs or min(engine.machine.cpus, 8)
    shared = Shared(
        store=store,
        redactor=network.redactor,
        watcher=progress,
        slots=threading.Semaphore(slots),
        fresh=options.fresh,
    )
    with store.scratch() as scratch, _cancel_on_signals(shared.cancel):
        yield Run(
            shared=shared,
            engine=engine,
            network=network,
            renderer=renderer,
            matrix_file=plan.path,
            out=options.out,
            scratch=scratch,
            jobs=slots,
            without_cards=options.without_cards,
            accept_licence=options.accept_licence,
            retries=options.retries,
            cards=Cards(
                AscendHost.here(), plan.catalog, plan.settings.cards, engine.machine.is_here
            ),
        )


def _choose_engine(
    plan: Plan, options: Options, store: Store, network: HostNetwork, progress: Progress
) -> Engine:
    if options.engine == "local":
        return LocalEngine(store, AscendHost.here())
    try:
        daemon = Daemon()
    except NoDaemonError as error:
        if options.engine == "docker":
            raise InfrastructureError(f"{error}; start it, or pass --engine local") from None
        progress.say(f"Using the local engine, since {error}")
        return LocalEngine(store, AscendHost.here())
    if removed := daemon.sweep():
        progress.say(f"Removed {removed} containers left by runs that were killed")
    images = Images(
        daemon=daemon,
        network=network,
        network_mode=str(plan.settings.network),
        pull=options.pull,
        debian_mirror=chosen_mirror(plan.settings.debian_mirror),
    )
    return DockerEngine(images, options.emulate)


@contextlib.contextmanager
def _cancel_on_signals(cancel: threading.Event) -> Iterator[None]:
    """Each stage notices the event and cleans up; an exception could strike in mid clean-up."""
    numbers = [
        n
        for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(n) != signal.SIG_IGN or n != signal.SIGHUP
    ]
    before = [signal.signal(number, lambda *_: cancel.set()) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def run_cells(
    run: Run, jobs: Sequence[Job], progress: Progress, save: Callable[[list[CellResult]], None]
) -> list[CellResult]:
    """The results in the plan's order; fewer than the jobs if the run was interrupted."""
    ended: queue.SimpleQueue[Future[CellResult]] = queue.SimpleQueue()
    results: dict[str, CellResult] = {}
    unsaved: list[CellResult] = []
    next_save = 0.0

    def attempt(job: Job) -> CellResult:
        if run.shared.cancel.is_set():
            raise Interrupted("interrupted")
        return run_cell(run, job)

    with ThreadPoolExecutor(run.jobs * _THREADS_PER_JOB) as pool:
        try:
            for job in jobs:
                pool.submit(attempt, job).add_done_callback(ended.put)
            waiting = len(jobs)
            while waiting:
                result = None
                with contextlib.suppress(queue.Empty, Interrupted):
                    future = ended.get(timeout=0.1)
                    waiting -= 1
                    result = future.result()
                    results[result.id] = result
                    unsaved.append(result)
                # Saving rewrites the whole record, so cells that end in a burst are saved together.
                slow = (
                    result is not None
                    and any(s.seconds > 5 and not s.reused for s in result.stages[-1:])
                    and result.status != Status.INSPECTED
                )
                if unsaved and (slow or not waiting or time.monotonic() >= next_save):
                    started = time.monotonic()
                    save(unsaved)
                    unsaved = []
                    next_save = time.monotonic() + 5 * (time.monotonic() - started)
                if result:
                    progress.cell_ended(result)
        except BaseException:
            run.shared.cancel.set()
            raise
    return [results[job.id] for job in jobs if job.id in results]
