"""Join the results of several hosts or shards into one output folder."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from harness.matrix.model import Settings
from harness.plan.plan import Job, Plan
from harness.results.attachments import copy_attachments, copy_wheel
from harness.results.history import History
from harness.results.precedence import strongest
from harness.results.record import CellResult, Results, read_results
from harness.results.verdict import Evidence, judge
from harness.stops import Stop, StopCause
from harness.text import now
from harness.workflows.output import OutputFolder

_LOST = Stop(
    StopCause.INFRASTRUCTURE, "no host returned a result, so its shard was lost; run it again"
)


def merge_results(
    sources: Sequence[Path],
    out: Path,
    history: History,
    plan: Plan | None = None,
    expected: Sequence[Job] = (),
) -> Results:
    """`sources` are results files or their folders. An `expected` cell that none has is an error."""
    paths = [path / "results.json" if path.is_dir() else path for path in sources]
    merged = Results(cells=[])
    found: dict[str, list[CellResult]] = defaultdict(list)
    origins: dict[int, Path] = {}
    for path, results in [(path, read_results(path)) for path in sorted(paths)]:
        merged.wheels |= results.wheels
        for cell in results.cells:
            found[cell.id].append(cell)
            origins[id(cell)] = path.parent
    matrix = plan.path.name if plan else None
    chosen = {job.id: _lost(job, matrix or "") for job in expected}
    chosen |= {identity: strongest(found[identity]) for identity in sorted(found)}
    merged.keep(list(chosen.values()))
    planned = [job.id for job in plan.jobs] if plan else list(chosen)
    history.baseline()  # A damaged history is refused before anything is written.
    folder = OutputFolder(out, matrix, planned)
    for cell in merged.cells:
        if id(cell) in origins:
            copy_attachments(cell, origins[id(cell)], out)
            copy_wheel(cell, origins[id(cell)], out)
    folder.save(merged.cells, merged.wheels)
    settings = plan.settings if plan else Settings.model_construct()
    history.add(merged, out, settings.keep_runs, planned if plan else None)
    return merged


def _lost(job: Job, matrix: str) -> CellResult:
    verdict = judge(Evidence(stop=_LOST))
    return CellResult(
        id=job.id,
        target=job.target,
        axes=job.axes,
        status=verdict.status,
        reason=verdict.reason,
        date=now(),
        matrix=matrix,
    )
