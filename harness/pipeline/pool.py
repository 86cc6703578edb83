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
from harness.pipeline.output import OutputFolder
from harness.pipeline.session import Session
from harness.plan.plan import Job
from harness.results.record import CellResult, Inspection, Results
from harness.results.status import Status

# Most cells' threads only wait for a stage that another is running.
_THREADS_PER_SLOT = 16


@contextlib.contextmanager
def cancel_on_signals(cancel: threading.Event) -> Iterator[None]:
    """Each stage notices the event and cleans up; an exception could strike in mid clean-up."""
    if threading.current_thread() is not threading.main_thread():  # Only that one gets signals.
        yield
        return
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
    session: Session,
    jobs: Sequence[Job],
    run_cell: Callable[[Job], Results],
    slots: int,
    cell_ended: Callable[[CellResult], None],
    folder: OutputFolder,
) -> Results:
    """The results in the plan's order; fewer than the jobs if the run was interrupted."""
    cancel = session.services.executor.cancel
    ended: queue.SimpleQueue[Future[Results]] = queue.SimpleQueue()
    cells: dict[str, CellResult] = {}
    wheels: dict[str, Inspection] = {}
    unsaved: list[CellResult] = []
    next_save = time.monotonic() + 5  # A run that only reuses has ended by then, and saves once.

    def attempt(job: Job) -> Results:
        if cancel.is_set():
            raise Interrupted("interrupted")
        return run_cell(job)

    with ThreadPoolExecutor(max(slots, 1) * _THREADS_PER_SLOT) as pool:
        try:
            for job in session.forecast.longest_first(jobs):
                pool.submit(attempt, job).add_done_callback(ended.put)
            waiting = len(jobs)
            while waiting:
                cell = None
                with contextlib.suppress(queue.Empty, Interrupted):
                    future = ended.get(timeout=0.1)
                    waiting -= 1
                    (cell,) = future.result().cells
                    wheels |= future.result().wheels
                    cells[cell.id] = cell
                    unsaved.append(cell)
                # Saving rewrites the whole record, so cells that end in a burst are saved together.
                slow = cell is not None and _took_work(cell)
                if unsaved and (slow or not waiting or time.monotonic() >= next_save):
                    started = time.monotonic()
                    folder.save(unsaved, wheels)
                    unsaved = []
                    next_save = time.monotonic() + 5 * (time.monotonic() - started)
                if cell:
                    cell_ended(cell)
        except BaseException:
            cancel.set()
            raise
    session.forecast.learn(list(cells.values()))
    return Results(cells=[cells[job.id] for job in jobs if job.id in cells], wheels=wheels)


def _took_work(cell: CellResult) -> bool:
    seconds = sum(stage.seconds for stage in cell.stages if not stage.reused)
    return cell.status != Status.INSPECTED and seconds > 2
