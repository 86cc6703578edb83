"""The history folder: every cell's last real result, and the most recent runs.

results.json, cells/     the last real results and their files, which retention never removes
models.json              each cell's last answers about models, whatever its status
runs/ID.json             a run's summary, with its changes
runs/ID.results.json.gz  that run in full
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from harness import files, locks
from harness.config.model import Model
from harness.errors import InputError
from harness.matrix.model import Settings
from harness.results.attachments import copy_files, remove_stale_files
from harness.results.comparison import Change
from harness.results.dates import is_older
from harness.results.diff import Changes, compare_results
from harness.results.gate import OpenRegressions, carry_over, first_failures
from harness.results.models import compare_models, only_models
from harness.results.ownership import MatrixFile
from harness.results.precedence import depth, supersedes
from harness.results.record import FORMAT, CellResult, Results, Trace
from harness.results.storage import ResultsFile, read_results, write_results
from harness.text import now

_ID = "%Y%m%dT%H%M%S.%fZ"
_LARGEST_FILE = 96 << 20  # GitHub, where a history may be kept, refuses a file of 100 MiB.
DEFAULT_KEEP_RUNS = Settings.model_fields["keep_runs"].default


class Point(Model):
    """A cell in one run, as far as charts need it."""

    status: str
    date: str
    native: int | None = None
    total: int | None = None
    dispatched: int | None = None
    traced: int | None = None
    """The cases of its trace that had something to compute."""
    views: int | None = None
    """None in an old run, which counted the views in `dispatched` and `traced`."""
    basis: str = ""
    """Two figures of a trace can be compared only if this is the same."""
    seconds: dict[str, float] = Field(default_factory=dict)


class RunSummary(Model):
    format: int = FORMAT
    id: str
    date: str
    cells: dict[str, Point]
    changes: Changes
    first_failures: list[Change] = Field(default_factory=list)
    """Of cells with no earlier result. They stay open as regressions do."""
    carried: list[OpenRegressions] = Field(default_factory=list)
    """Regressions of earlier runs that this one has not closed."""
    keep_runs: int | None = None
    """The retention that the user last set."""

    def open_changes(self, cells: Collection[str]) -> Changes:
        """Its changes, with the first failures and earlier regressions of `cells` that are open."""
        others = (*self.first_failures, *(c for group in self.carried for c in group.changes))
        carried = [change for change in others if change.cell in cells]
        return self.changes.model_copy(update={"regressions": self.changes.regressions + carried})

    @property
    def open(self) -> list[OpenRegressions]:
        own = self.changes.regressions + self.first_failures
        return [*self.carried, OpenRegressions(changes=own, scope=list(self.cells))]


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._baseline = ResultsFile(folder / "results.json")
        self._models = ResultsFile(folder / "models.json")

    def answers(self) -> dict[str, CellResult]:
        """By cell: a record with its models, and little else."""
        return {cell.id: cell for cell in self._models.read().cells}

    def baseline(self) -> Results:
        return self._baseline.read()

    def runs(self) -> list[RunSummary]:
        """Oldest first."""
        return list(map(_read_summary, self._summaries()))

    def last_traces(self, runs: Sequence[RunSummary], cells: Collection[str]) -> list[CellResult]:
        """The cells' last traced results, which the baseline drops when a card's result arrives."""
        last = {c: run.id for run in runs for c in cells if c in run.cells and run.cells[c].traced}
        paths = map(self._full_results, set(last.values()))
        found = (cell for path in paths if path.exists() for cell in read_results(path).cells)
        return [cell for cell in found if cell.id in last]

    def check(self) -> None:
        """Raise now if a run could not be added, so that nothing is written before the refusal."""
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"--history {self.folder}: it is not a folder; name another")
        self.baseline()
        self.answers()
        self.last_run()

    def changes_of(self, table: Sequence[CellResult]) -> Changes:
        """The last run's changes, with every regression of these results that is still open.

        That includes results that no run has recorded, such as those of an interrupted run.
        """
        last, known = self.last_run(), {cell.id: cell for cell in self.baseline().cells}
        changes = last.open_changes({cell.id for cell in table}) if last else Changes()
        unrecorded = [c for c in table if c.id in known and not is_same_run(c, known[c.id])]
        newer = [c for c in unrecorded if not is_older(c, known[c.id], by_run=True)]
        new = [cell for cell in table if cell.id not in known]
        missed = compare_results([known[cell.id] for cell in newer], [*newer, *new])
        regressions = changes.regressions + missed.regressions + first_failures(new, missed, ())
        inputs = changes.inputs | missed.inputs
        return changes.model_copy(update={"regressions": regressions, "inputs": inputs})

    def add(
        self,
        results: Results,
        source: Path,
        keep: int | None = None,
        matrix: MatrixFile | None = None,
        *,
        just_ran: bool = True,
    ) -> RunSummary:
        """Record a run whose files are under `source`.

        `keep` is the retention, if the user has set one. It then holds for later runs that set none.
        Without it, only a run of a known `matrix` removes old runs. Unless the results `just_ran`,
        the history may hold some of them already, and those are no new evidence.
        """
        with locks.holding(self.folder / ".lock", f"the history in {self.folder}"):
            baseline, last = self.baseline(), self.last_run()
            known = {cell.id: cell for cell in baseline.cells}
            ran, names = {c.id for c in results.cells}, {c.matrix for c in results.cells}
            others = [cell for cell in baseline.cells if cell.id not in ran]
            absent = [c for c in others if (matrix.has_dropped(c) if matrix else c.matrix in names)]
            tried = [known[cell.id] for cell in results.cells if cell.id in known]
            newer = {
                cell.id: self._with_files(cell, known.get(cell.id), source)
                for cell in results.cells
                if depth(cell) and (cell.id not in known or supersedes(cell, known[cell.id]))
            }
            retested = [
                name
                for name, cell in newer.items()
                if just_ran or name not in known or not is_same_run(cell, known[name])
            ]
            retired = [cell.id for cell in absent] if matrix else []
            changes = compare_results(tried, results.cells, absent)
            answers = self.answers()
            changes.models = compare_models(list(answers.values()), results.cells)
            summary = RunSummary(
                id=_next_id(last),
                date=now(),
                cells={cell.id: _point(cell) for cell in results.cells},
                changes=changes,
                first_failures=first_failures(results.cells, changes, absent),
                carried=carry_over(
                    last.open if last else [], ran, retested, retired, known | newer
                ),
                keep_runs=keep or (last.keep_runs if last else None),
            )
            write_results(results, self._full_results(summary.id))
            files.write_text(self.folder / "runs" / f"{summary.id}.json", summary.model_dump_json())
            baseline.wheels |= results.wheels
            baseline.keep(list((known | newer).values()))
            self._baseline.write(baseline)
            self._save_answers(answers, results.cells)
            for cell in newer.values():
                remove_stale_files(cell, self.folder)
            if most := summary.keep_runs or (matrix and DEFAULT_KEEP_RUNS):
                for old in self._summaries()[:-most]:
                    self._full_results(old.stem).unlink(missing_ok=True)
                    old.unlink()
        return summary

    def _full_results(self, run: str) -> Path:
        return self.folder / "runs" / f"{run}.results.json.gz"

    def _save_answers(self, known: dict[str, CellResult], cells: Sequence[CellResult]) -> None:
        latest = known | {cell.id: only_models(cell) for cell in cells if cell.models}
        if latest != known:
            self._models.write(Results(cells=list(latest.values())))

    def _with_files(self, cell: CellResult, earlier: CellResult | None, source: Path) -> CellResult:
        if earlier and _made_by(cell) == _made_by(earlier):
            cell = cell.model_copy(update={"left_out": earlier.left_out})
        else:
            cell = copy_files(cell, source, self.folder, wheels=False, largest=_LARGEST_FILE)
        return _with_extra_dtypes(_with_unreached_cases(cell, earlier), earlier)

    def last_run(self) -> RunSummary | None:
        summaries = self._summaries()
        return _read_summary(summaries[-1]) if summaries else None

    def _summaries(self) -> Sequence[Path]:
        return sorted(self.folder.glob("runs/[0-9]*T*Z.json"))


def _next_id(last: RunSummary | None) -> str:
    """The time, but always after the last run's id: ids order the runs, and a clock can go back."""
    moment = datetime.now(timezone.utc).replace(tzinfo=None)
    with contextlib.suppress(ValueError):  # Someone has renamed that run.
        if last:
            moment = max(moment, datetime.strptime(last.id, _ID) + timedelta(microseconds=1))
    return moment.strftime(_ID)


def is_same_run(one: CellResult, other: CellResult) -> bool:
    """Whether two records of a cell are copies of one run's result."""
    return all(
        getattr(one, key) == getattr(other, key) for key in ("status", "date", "host", "stages")
    )


def _made_by(cell: CellResult) -> list[object]:
    return [cell.status, cell.logs, *((stage.key, stage.date) for stage in cell.stages)]


def _with_unreached_cases(cell: CellResult, earlier: CellResult | None) -> CellResult:
    """A partial sweep must not erase the outcomes that its later parts will be compared with."""
    if not earlier or not cell.is_partial:
        return cell
    reached = {(case["op"], case["dtype"]) for case in cell.cases}
    kept = [case for case in earlier.known_cases if (case["op"], case["dtype"]) not in reached]
    ops = {**cell.probes["ops"], "earlier_cases": kept}
    return cell.model_copy(update={"probes": {**cell.probes, "ops": ops}})


def _with_extra_dtypes(cell: CellResult, earlier: CellResult | None) -> CellResult:
    """A plain run must not erase the outcomes that the next night will be compared with."""
    new, old = cell.trace, earlier and earlier.trace
    if not new or not old or _method(new) != _method(old):
        return cell
    extra = {*old.extra_dtypes, *(case["dtype"] for case in old.earlier_cases)}
    extra -= new.dtypes
    kept = [case for case in old.known_cases if case["dtype"] in extra] if extra else []
    return cell.model_copy(update={"trace": new.model_copy(update={"earlier_cases": kept})})


def _method(trace: Trace) -> list[object]:
    return [trace.rules, trace.jit_compile, trace.samples, trace.real_operators]


def _trace_point(trace: Trace) -> dict[str, Any]:
    figures, dtypes = trace.figures, sorted(trace.dtypes.difference(trace.extra_dtypes))
    return {
        "dispatched": figures.outcomes["dispatched"],
        "traced": figures.total,
        "views": figures.outcomes["view"],
        "basis": files.digest([*_method(trace), dtypes])[:8],
    }


def _point(cell: CellResult) -> Point:
    seconds = cell.seconds_by_kind
    for times in cell.lifecycle.get("visible", {}).values() if cell.lifecycle else ():
        seconds |= {"import": times["import_seconds"], "exit": times["exit_seconds"]}
    native, total = cell.coverage or (None, None)
    return Point(
        status=cell.status,
        date=cell.date,
        native=native,
        total=total,
        seconds=seconds,
        **(_trace_point(cell.trace) if cell.trace else {}),
    )


def _read_summary(path: Path) -> RunSummary:
    try:
        summary = RunSummary.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(
            f"{path}: this run's summary is damaged; move it out of the history"
        ) from None
    if summary.format > FORMAT:
        raise InputError(
            f"{path}: format {summary.format} is newer than this release reads; upgrade cann-matrix"
        )
    return summary
