"""The commands that plan, render and run the cells of a matrix file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from click import argument, command, option

from harness.cli import fleet
from harness.cli.gates import check_wheel_folder, close_gate, conclude, meet_requirement
from harness.cli.options import (
    CARDS,
    DIR,
    ENGINE,
    Value,
    fill,
    flag,
    is_typed,
    load_selection,
    print_json,
    run_options,
    shared,
    tell,
)
from harness.cli.results import print_results, wrote
from harness.errors import InputError, Interrupted
from harness.text import plural

_RUN = shared("file", "select", "out", "history", "retries", *ENGINE, *CARDS, "trace", "as_json")


def _planned(typed: Mapping[str, Any]) -> list[str]:
    from harness.plan.plan import make_plan

    return [job.id for job in make_plan(typed["file"]).jobs]


_CELL = argument("cell", type=Value("cell", known=_planned))


@command()
@flag("--github", help="Print the job matrix for GitHub Actions.")
@flag("--hosted", help="With --github: give no cell to your own runners, as for a pull request.")
@shared("file", "select", "as_json")
def plan(file: Path, select: Sequence[str], github: bool, hosted: bool, as_json: bool) -> None:
    """List the cells, and the builds that they share."""
    from harness.report.plan import describe_plan, github_matrix, plan_json

    if hosted and not github:
        raise InputError("--hosted chooses the runners of a workflow; give --github too")
    planned, jobs = load_selection(file, select)
    if github:
        print_json(github_matrix(planned, jobs, hosted), compact=True)
    elif as_json:
        print_json(plan_json(planned, jobs), compact=len(jobs) > 1000)
    else:
        print(describe_plan(jobs))


@command()
@flag("--check", help="Write nothing, and exit with 1 if the files are out of date.")
@flag(
    "--share-scripts",
    help="Also keep one copy of each script in scripts/, so that git can ignore the others.",
)
@option("--out", type=DIR, help="Where to write. The default is images/ beside the matrix file.")
@shared("file", "select", "as_json")
def render(file: Path, select: Sequence[str], as_json: bool, **given: Any) -> int:
    """Write a Dockerfile and a CMake flag set for each build."""
    from harness.plan.render_folder import render_builds

    done = render_builds(*load_selection(file, select), is_whole=not select, **given)
    if as_json:
        print_json(done.as_json())
    else:
        print(done.describe())
    return 1 if done.is_out_of_date else 0


@command()
@option("--shard", metavar="NAME", help="Run only this shard of a workflow, from `plan --github`.")
@flag("--this-card", help="Run the one cell that suits this host's card. It needs no matrix file.")
@shared("at", "require", "wheel_dir")
@_RUN
@fleet.client_options
def run(file: Path, select: Sequence[str], at: str | None, shard: str | None, **given: Any) -> int:
    """Build and probe the cells, and print the support table."""
    from harness.pipeline.output import open_history
    from harness.pipeline.run import drop_downloaded_wheels, narrow_run, run_matrix
    from harness.report.progress import Progress

    if given["this_card"]:  # A run that never reached the card is no success.
        file = _card_matrix(given)
        given |= {"trace": False, "require": given["require"] or "verified"}
    planned, jobs = load_selection(file, select)
    if at and (len(jobs) > 1 or not is_typed("out")):
        raise InputError(
            "--at runs one cell and keeps its result out of the "
            "support table; give --select id=CELL and --out DIR"
        )
    planned, jobs = narrow_run(planned, jobs, at, shard)
    check_wheel_folder(given["wheel_dir"])
    options = run_options(given)
    history = None if shard else open_history(options.out, given["history"])
    backend = fleet.choose_backend(given)
    with Progress(len(jobs), options.out, options.verbose) as progress:
        done = run_matrix(planned, jobs, options, history, backend, progress)
    cells, changes = done.results.cells, done.changes
    if shard:
        drop_downloaded_wheels(cells, options.out)
    if cells or given["as_json"]:
        print_results(done.results, given["as_json"], before="\n")
    if done.interrupted:
        raise Interrupted(f"interrupted; {len(cells)} of {len(jobs)} cells ended and are saved")
    tell(f"{wrote(options.out)}. For more: cann-matrix show CELL")
    if given["this_card"]:
        from harness.share.card import is_shareable

        if any(map(is_shareable, cells)):
            tell("To send us the result: cann-matrix share")
    if changes.regressions or changes.fixes:
        counts = f"{plural(len(changes.regressions), 'regression')}, {len(changes.fixes)} fixed"
        tell(f"Since the last run: {counts}. For the list: cann-matrix report")
    return conclude(cells, jobs, options.out, given["require"], given["wheel_dir"])


def _card_matrix(given: Mapping[str, Any]) -> Path:
    """The file is written once, so that a second run goes on with the same cell."""
    from harness.ascend.host import AscendHost
    from harness.pipeline.session import find_daemon
    from harness.share.card import FILE, write_card_matrix

    if is_typed("file"):
        raise InputError(f"--this-card runs {FILE}, and -f names another matrix; give only one")
    if not FILE.exists():
        has_images = bool(find_daemon(given["engine"], lambda _: None))
        write_card_matrix(AscendHost.here(), has_images)
        tell(f"Wrote {FILE}. To test other versions, edit it")
    return FILE


@command(context_settings={"default_map": {"retries": 1}})
@option("--site", type=DIR, help="Where to write the site. By default it is in the output folder.")
@shared("require")
@_RUN
@fleet.client_options
def nightly(file: Path, select: Sequence[str], site: Path | None, **given: Any) -> int:
    """Run, merge, write the site and check for regressions."""
    from harness.pipeline.nightly import run_nightly
    from harness.pipeline.output import open_history
    from harness.report.progress import Progress
    from harness.report.terminal import changes_text, support_table

    planned, jobs = load_selection(file, select)
    options = run_options(given)
    site, history = site or options.out / "site", open_history(options.out, given["history"])
    backend = fleet.choose_backend(given)
    with Progress(len(jobs), options.out, options.verbose) as progress:
        night = run_nightly(planned, jobs, options, history, site, backend, progress)
    tell(f"{wrote(options.out)}\nWrote {site / 'index.html'}")
    if given["as_json"]:
        print_json(night.changes.model_dump())
    else:
        print(f"{support_table(night.results.cells)}\n\n{changes_text(night.changes)}")
    return meet_requirement(given["require"], jobs, night.latest) or close_gate(night.gate)


@command()
@_CELL
@flag("--build", help="Open it in the build environment, which has the source code.")
@flag("--trace", "traced", help="Open it where torch-npu runs without a card.")
@option("-c", "--command", metavar="COMMAND", help="Run this instead of an interactive shell.")
@shared("at", "file", "select", *ENGINE, *CARDS)
def shell(cell: str, build: bool, traced: bool, at: str | None, **given: Any) -> int:
    """Open a shell in a cell, with its wheel installed.

    CELL is a cell's id, or a part of it that matches only one cell.
    """
    from harness.matrix.cells import find
    from harness.pipeline.shell import Place, open_shell
    from harness.plan import variants
    from harness.report.progress import Progress

    if build and traced:
        raise InputError("--build and --trace are two places; give only one of them")
    planned, jobs = load_selection(given["file"], given["select"])
    job = variants.at(planned, find(jobs, cell), at) if at else find(jobs, cell)
    place: Place = "builder" if build else "trace" if traced else "runtime"
    progress = Progress(verbose=given["verbose"], live=False)
    return open_shell(planned, job, run_options(given), place, given["command"], progress)


@command()
@_CELL
@option("--good", required=True, metavar="END", help="The end at which the cell is good.")
@option("--bad", required=True, metavar="END", help="The end at which the cell is bad.")
@option("--axis", metavar="NAME", help="Search the values of this axis, such as cann or plugin.")
@option("--op", metavar="NAME", help="Judge each step by this operator only.")
@shared("file", "select", *ENGINE, *CARDS, "trace", "as_json")
def bisect(cell: str, file: Path, select: Sequence[str], as_json: bool, **given: Any) -> int:
    """Find the first bad commit or release of a cell.

    CELL is a cell's id, or a part of it that matches only one cell. END is a commit, branch or tag
    of its source. With --axis, END is a value of that axis.
    """
    from harness.bisect import text, workflow
    from harness.matrix.cells import find
    from harness.report.progress import Progress

    planned, jobs = load_selection(file, select)
    job, question, options = find(jobs, cell), fill(workflow.Question, given), run_options(given)
    progress = Progress(verbose=options.verbose, live=False, stages=False)
    found = workflow.bisect(planned, job, question, options, listener=progress)
    script = text.repeating_script(found, job.id, file, options)
    if as_json:
        print_json(text.as_json(found, script))
    else:
        print(text.describe_bisection(found, script))
    return 0 if found.first_bad else 1


@command()
@flag("--all", "everything", help="Also remove the cache, and our images and volumes.")
@shared("cache", "cache_size", "engine", "as_json")
def clean(as_json: bool, **given: Any) -> None:
    """Remove leftover containers, images and cached files.

    This never removes results, or anything that a run in progress is using.
    """
    from harness.pipeline import clean

    removed = clean.clean(**given, say=tell)
    if as_json:
        print_json(asdict(removed))
    else:
        print(clean.describe_removed(removed, given["cache"], given["everything"]))
