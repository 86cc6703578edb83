"""Take cells through in parallel, and save each as it ends."""

from __future__ import annotations

import contextlib
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from harness.errors import Interrupted
from harness.plan.plan import Job
from harness.report.progress import Progress
from harness.results.record import CellResult
from harness.results.status import Status
from harness.run.context import Run

# Most cells' threads only wait for a stage that another is running.
_THREADS_PER_SLOT = 16


@contextlib.contextmanager
def cancel_on_signals(cancel: threading.Event) -> Iterator[None]:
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
    run: Run,
    jobs: Sequence[Job],
    perform: Callable[[Job], CellResult],
    slots: int,
    progress: Progress,
    save: Callable[[list[CellResult]], None],
) -> list[CellResult]:
    """The results in the plan's order; fewer than the jobs if the run was interrupted."""
    ended: queue.SimpleQueue[Future[CellResult]] = queue.SimpleQueue()
    results: dict[str, CellResult] = {}
    unsaved: list[CellResult] = []
    next_save = time.monotonic() + 2

    def attempt(job: Job) -> CellResult:
        if run.shared.cancel.is_set():
            raise Interrupted("interrupted")
        return perform(job)

    with ThreadPoolExecutor(max(slots, 1) * _THREADS_PER_SLOT) as pool:
        try:
            for job in run.forecast.longest_first(jobs):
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
                slow = result is not None and _took_work(result)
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
    run.forecast.learn(list(results.values()))
    return [results[job.id] for job in jobs if job.id in results]


def _took_work(cell: CellResult) -> bool:
    last = cell.stages[-1] if cell.stages and cell.status != Status.INSPECTED else None
    return bool(last and not last.reused and last.seconds > 2)
