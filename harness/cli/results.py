"""The commands that read, compare and publish results and wheels."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import Choice, argument, command, option

from harness.cli.gates import check_wheel_folder, close_gate, conclude, meet_requirement
from harness.cli.options import (
    DIR,
    FILE,
    Value,
    flag,
    load_selection,
    print_json,
    shared,
    tell,
)
from harness.errors import InputError
from harness.messages import listed

if TYPE_CHECKING:
    from harness.results.record import Results


def _recorded(typed: Mapping[str, Any]) -> list[str]:
    from harness.pipeline.output import last_results

    return [cell.id for cell in last_results(typed["out"], ()).cells]


@command()
@argument("cell", type=Value("cell", known=_recorded), required=False)
@flag("--all", "everything", help="List every operator, also those with the usual outcome.")
@shared("select", "out", "as_json")
def show(
    cell: str | None, everything: bool, select: Sequence[str], out: Path, as_json: bool
) -> None:
    """Show the last support table, or one cell in full.

    CELL is a cell's id, or a part of it that matches only one cell.
    """
    from harness.matrix.cells import find
    from harness.pipeline.output import last_results
    from harness.report.detail import describe_cell

    results = last_results(out, select)
    if cell is None:
        print_results(results, as_json)
    elif as_json:
        print(find(results.cells, cell).model_dump_json(indent=1))
    else:
        print(describe_cell(find(results.cells, cell), results, out, everything))


@command()
@argument("wheel", type=FILE)
@shared("as_json")
def inspect(wheel: Path, as_json: bool) -> int:
    """Read a wheel without running it."""
    from harness.report.inspection import describe_wheel, read_wheel

    found = read_wheel(wheel)
    print(found.model_dump_json(indent=1) if as_json else describe_wheel(found))
    return 1 if found.problems else 0


@command()
@argument("old", type=Value("path"))
@argument("new", type=Value("path"))
@flag("--all", "everything", help="List every difference, not only the first of each kind.")
@shared("out", "as_json")
def diff(**given: Any) -> int:
    """Compare two results files, wheels or cells.

    OLD and NEW are each a results file or its folder, a wheel, or a cell of the last run.
    """
    from harness.report.diff import compare

    answer, is_worse = compare(**given)
    print(answer)
    return 1 if is_worse else 0


@command()
@shared("select", "out")
def share(select: Sequence[str], out: Path) -> None:
    """Pack your card's results for us, and list them.

    It sends nothing. You attach the archive to an issue yourself.
    """
    from harness.share.archive import describe_archive, write_archive

    print(describe_archive(write_archive(out, select)))


@command()
@argument("sources", type=FILE, nargs=-1, metavar="[FILE]...")
@flag("--expect", help="Read the matrix file, and mark each cell that has no result as an error.")
@shared("require", "wheel_dir", "file", "select", "out", "history", "as_json")
def merge(sources: Sequence[Path], expect: bool, file: Path, out: Path, **given: Any) -> int:
    """Merge the results of several hosts.

    Each FILE is a results.json, its folder, or an archive from `share`. --require implies --expect.
    """
    from harness.pipeline.merge import merge_results, retention, unpacked
    from harness.pipeline.output import open_history

    required, wheel_dir = given["require"], given["wheel_dir"]
    expect = expect or bool(required)
    check_wheel_folder(wheel_dir)
    if not sources and not expect:
        raise InputError("there is nothing to merge; name the results.json of each host")
    plan, jobs = load_selection(file, given["select"]) if expect else (None, [])
    keep_runs = plan.keep_runs if plan else retention(file)
    history = open_history(out, given["history"])
    with unpacked(sources) as readable:
        merged = merge_results(readable, out, history, plan, jobs, keep_runs=keep_runs)
    print_results(merged.results, given["as_json"])
    if names := [cell.id for cell in merged.kept]:
        tell(f"Kept the newer or deeper result of {listed(names, 5)}")
    if names := [cell.id for cell in merged.misdated]:
        tell(
            f"warning: the date of {listed(names, 5)} is absent or in the future, so it was not "
            "used; check the clock of that host"
        )
    tell(wrote(out))
    if not required and not wheel_dir:
        return 0
    selected = {job.id for job in jobs}
    cells = [cell for cell in merged.results.cells if not expect or cell.id in selected]
    return conclude(cells, jobs, out, required, wheel_dir)


@command()
@option("--site", type=DIR, help="Write the static site here.")
@option("--summary", type=FILE, help="Append the changes and the table, as Markdown.")
@flag(
    "--gate",
    help="Exit with 1 if a regression is open or no cell passed, 4 if a cell is an error, "
    "and 3 if none was tested.",
)
@shared("require", "file", "select", "out", "history", "as_json")
def report(as_json: bool, require: str | None, **given: Any) -> int:
    """Write the site or a summary, or check for regressions."""
    from harness.pipeline.publish import publish
    from harness.report.terminal import agreement_text, changes_text, support_table

    jobs = load_selection(given["file"], given["select"])[1] if require else []
    done, site = publish(**given), given["site"]
    if site:
        tell(f"Wrote {site / 'index.html'}")
    if as_json:
        print_json(done.changes.model_dump())
    elif given["gate"]:
        print(changes_text(done.changes))
    elif not (site or given["summary"]):
        parts = support_table(done.results.cells), *map(agreement_text, done.agreements)
        print(*parts, changes_text(done.changes), sep="\n\n")
    unmet = meet_requirement(require, jobs, done.latest)
    return unmet or (close_gate(done.gate) if given["gate"] else 0)


@command()
@argument("action", type=Choice(["fetch", "push"]), metavar="fetch|push")
@argument("folder", type=DIR, metavar="DIR")
@option("--remote", default="origin", metavar="REMOTE", help="The name or URL of a git remote.")
def history(action: str, folder: Path, remote: str) -> None:
    """Keep a history on a git branch between CI runs.

    `fetch` copies the branch cann-matrix-history into the new folder DIR. Give that folder to
    other commands as --history. `push` then replaces the branch with it.
    """
    from harness.results.history_branch import BRANCH, fetch_history, push_history

    if action == "push":
        push_history(folder, remote)
        tell(f"Saved {folder} on the branch {BRANCH}")
    elif fetch_history(folder, remote):
        tell(f"Fetched the branch {BRANCH} into {folder}")
    else:
        tell(f"There is no branch {BRANCH} yet, so {folder} starts empty")


def print_results(results: Results, as_json: bool, before: str = "") -> None:
    """Print the record, or else `before` and the support table."""
    from harness.report.terminal import support_table
    from harness.results.storage import json_pieces

    if as_json:
        sys.stdout.writelines(json_pieces(results, indent=1))
    else:
        print(before + support_table(results.cells), flush=True)


def wrote(out: Path) -> str:
    return f"Wrote {out / 'results.json'} and {out / 'support.md'}"
