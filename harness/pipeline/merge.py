"""Join the results of several hosts or shards into one output folder."""

from __future__ import annotations

import contextlib
import functools
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.matrix.load import load_settings
from harness.messages import message
from harness.pipeline.output import OutputFolder
from harness.pipeline.stages.context import Findings
from harness.pipeline.stages.models import model_records
from harness.plan.plan import Job, Plan
from harness.redaction.redactor import Redactor
from harness.results import dates
from harness.results.attachments import copy_files, remove_stale_files
from harness.results.diff import Changes
from harness.results.history import History
from harness.results.models import with_models_of
from harness.results.ownership import MatrixFile
from harness.results.precedence import depth, outranks, strongest
from harness.results.record import CellResult, Results
from harness.results.status import Status
from harness.results.storage import read_results
from harness.results.verdict import Evidence, judge
from harness.stops import Stop, StopCause
from harness.text import now, readable

_LARGEST_ARCHIVE = 1 << 30


@dataclass(frozen=True, kw_only=True)
class Merged:
    results: Results
    """The merged cells, as the table now has them."""
    kept: list[CellResult]
    """Those whose earlier result stands, since it is newer or deeper than what was merged."""
    changes: Changes
    misdated: list[CellResult]
    """The merged results whose dates are absent or in the future."""


def merge_results(
    sources: Sequence[Path],
    out: Path,
    history: History,
    plan: Plan | None = None,
    expected: Sequence[Job] = (),
    *,
    keep_runs: int | None = None,
    just_ran: bool = False,
) -> Merged:
    """`sources` are results files or their folders. An `expected` cell that none has is an error.

    With a `plan`, the sources are one whole run, and what it took from the cache is as new as that
    run. Results that `just_ran` are the newest, whatever their dates.
    """
    offered, origins = _read(sources)
    matrix = MatrixFile.of(plan.path, out, [job.id for job in plan.jobs]) if plan else None
    lost = {job.id: _lost(job, plan) for job in expected if plan}
    incoming = lost | {cell.id: cell for cell in offered.cells}
    history.check()  # A damaged history is refused before anything is written.
    baseline, redactor = history.baseline(), Redactor.of_host(values=plan.secrets() if plan else ())
    folder, known = OutputFolder(out, matrix, history), {cell.id: cell for cell in baseline.cells}
    taken, kept, restored = [], [], []

    def is_older(new: CellResult, held: CellResult) -> bool:
        return not just_ran and dates.is_older(new, held, by_run=bool(plan))

    def copy(cell: CellResult, source: Path, wheels: bool) -> CellResult:
        return copy_files(cell, source, out, wheels=wheels, redactor=redactor)

    with folder.locked() as record:
        held = {cell.id: cell for cell in record.cells}
        for cell in incoming.values():
            in_table, in_history = held.get(cell.id), known.get(cell.id)
            if in_table and _stands(in_table, cell, is_older(cell, in_table), bool(plan)):
                kept.append(with_models_of(in_table, cell))
            elif in_history and _stands(in_history, cell, is_older(cell, in_history), True):
                restored.append(with_models_of(copy(in_history, history.folder, False), cell))
            else:
                own = copy(cell, origins.get(cell.id, out), wheels=True)
                # Only a whole run can say that a model has left the matrix.
                taken.append(own if plan else with_models_of(own, in_table))
        enriched = [cell for cell in kept if cell is not held[cell.id]]
        folder.write(record, [*taken, *restored, *enriched], baseline.wheels | offered.wheels)
        for cell in taken:
            remove_stale_files(cell, out)
    misdated = [cell for cell in offered.cells if not dates.is_trusted(cell)]
    offered.keep(taken)
    changes = Changes()
    if taken:
        summary = history.add(offered, out, keep_runs, matrix, just_ran=just_ran)
        changes = summary.open_changes(incoming)
    table = {cell.id: cell for cell in (*taken, *kept, *restored)}
    record.keep([table[identity] for identity in incoming])
    return Merged(results=record, kept=[*kept, *restored], changes=changes, misdated=misdated)


@contextlib.contextmanager
def unpacked(sources: Sequence[Path]) -> Iterator[list[Path]]:
    """The sources, with a temporary folder in place of each archive from `share`."""
    with tempfile.TemporaryDirectory() as temporary:
        yield [
            _unpack(path, Path(temporary, str(n), path.name)) if path.suffix == ".zip" else path
            for n, path in enumerate(sources)
        ]


def _unpack(path: Path, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            if "results.json" not in archive.namelist():
                raise InputError(f"{path} has no results.json; make it with `cann-matrix share`")
            if sum(member.file_size for member in archive.infolist()) > _LARGEST_ARCHIVE:
                raise InputError(f"{path} holds over 1 GiB; unpack it, and merge the folder")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, FileNotFoundError) as error:
        raise InputError(f"{path} cannot be read: {error}; get a whole copy") from None
    return folder


def retention(file: Path) -> int | None:
    """A plain merge needs no matrix file, so one that cannot be read only leaves every run in place."""
    try:
        settings = load_settings(file)
    except InputError:
        return None
    return settings.keep_runs if "keep_runs" in settings.model_fields_set else None


def _read(sources: Sequence[Path]) -> tuple[Results, dict[str, Path]]:
    """The strongest result of each cell, and the folder that has its files."""
    merged = Results(cells=[])
    found: dict[str, list[tuple[CellResult, Path]]] = defaultdict(list)
    for path in sorted(path / "results.json" if path.is_dir() else path for path in sources):
        results = read_results(path)
        merged.wheels |= results.wheels
        for cell in results.cells:
            if cell.date and not dates.parse_date(cell.date):
                raise InputError(
                    f"{path}: the date of {cell.id} is {cell.date!r}, and nothing was merged; "
                    "write it like 2026-01-31T08:00:00Z"
                )
            found[cell.id].append((cell, path.parent))
    cells, origins = [], {}
    for identity, offers in sorted(found.items()):
        best = strongest(cell for cell, _ in offers)
        origins[identity] = next(folder for cell, folder in offers if cell is best)
        others = (cell for cell, _ in offers if cell is not best)
        cells.append(functools.reduce(with_models_of, others, best))
    merged.keep(cells)
    return merged, origins


def _stands(held: CellResult, new: CellResult, is_older: bool, is_a_whole_run: bool) -> bool:
    """Whether a result stays in the table in spite of one that is being merged.

    The table shows an error, and all that a whole run has found. The history keeps what they hide.
    """
    if is_a_whole_run and not is_older:
        return False
    if new.status == Status.ERROR:
        return is_older and bool(depth(held))
    return not outranks(new, held, is_older)


def _lost(job: Job, plan: Plan) -> CellResult:
    lost = Stop(StopCause.INFRASTRUCTURE, message("run.shard_lost"))
    verdict = judge(Evidence(stop=lost))
    return CellResult(
        id=job.id,
        target=job.target,
        axes=job.known_axes,
        status=verdict.status,
        reason=verdict.reason,
        date=now(),
        matrix=readable(plan.path.name),
        models=model_records(job, plan.catalog, Findings()),
    )
