"""Publish the last results as a site or a summary, and say what has changed in them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.matrix.load import load_own_catalog, load_settings
from harness.pipeline.output import last_results, open_history
from harness.report.markdown import changes_markdown, support_markdown
from harness.report.site.build import write_site
from harness.report.site.view import make_view
from harness.results.agreement import Agreement
from harness.results.diff import Changes
from harness.results.gate import Gate, judge_gate
from harness.results.record import CellResult, Results

_SUMMARY_LIMIT = 1_000_000  # GitHub drops a step summary of over 1 MiB.


@dataclass(frozen=True)
class Published:
    results: Results
    changes: Changes
    gate: Gate
    latest: Sequence[CellResult]
    """Each cell's latest result, also where `results` shows an earlier one that went further."""
    agreements: Sequence[Agreement] = ()


def publish(
    *,
    out: Path,
    select: Sequence[str],
    history: Path | None,
    file: Path,
    site: Path | None,
    summary: Path | None,
    gate: bool,
) -> Published:
    """The matrix `file` gives the site its title and catalog. A `gate` needs a history with a run."""
    past = open_history(out, history)
    view = make_view(last_results(out, select), out, past)
    if gate and not view.runs:
        raise InputError(
            f"the history {past.folder} has no run, so the gate has nothing to compare with; "
            "give the --history folder that `run` or `merge` used"
        )
    changes = view.redactor.model(past.changes_of(view.tonight))
    if site:
        settings = load_settings(file)
        write_site(view, site, load_own_catalog(file), settings.title, settings.pip_index)
    if summary:
        text = f"{changes_markdown(changes)}\n{support_markdown(view.results.cells)}".encode()
        cut = text[:_SUMMARY_LIMIT].rpartition(b"\n")[0] + b"\n\nThe rest is on the page.\n"
        with summary.open("ab") as stream:
            stream.write(text if len(text) <= _SUMMARY_LIMIT else cut)
    judged = judge_gate(view.tonight, changes)
    return Published(view.results, changes, judged, view.tonight, list(view.agreements.values()))
