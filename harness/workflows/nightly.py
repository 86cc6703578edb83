"""The steps of the nightly workflow on one host: run each shard, merge, and write the site."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import files
from harness.errors import InfrastructureError, Interrupted
from harness.plan.plan import Job, Plan
from harness.plan.shards import make_shards
from harness.report.site.build import make_view, write_site
from harness.results.diff import Changes
from harness.results.history import History
from harness.results.record import Results, exit_code, read_results
from harness.workflows.merge import merge_results
from harness.workflows.run import OpenBackend, on_this_host, run_matrix
from harness.workflows.session import Options


@dataclass(frozen=True, kw_only=True)
class Night:
    results: Results
    changes: Changes

    @property
    def exit_code(self) -> int:
        """Only a regression is a failure, but a night that learnt too little is not green either."""
        if self.changes.regressions:
            return 1
        if any(cell.host_fault for cell in self.results.cells):
            return InfrastructureError.exit_code
        code = exit_code(self.results.cells)
        return 0 if code == 1 else code


def run_nightly(
    plan: Plan,
    jobs: Sequence[Job],
    options: Options,
    history: History,
    site: Path,
    open_backend: OpenBackend = on_this_host,
) -> Night:
    work = options.out / "cells" / ".shards"
    files.remove_tree(work)
    for shard in make_shards(plan, list(jobs)):
        own = replace(options, out=work / shard.name)
        try:
            if run_matrix(plan, shard.jobs, own, None, open_backend).interrupted:
                raise Interrupted("interrupted; the night was not recorded")
        except InfrastructureError as error:
            print(f"cann-matrix: shard {shard.name} was lost: {error}", file=sys.stderr)
    results = merge_results(sorted(work.glob("*/results.json")), options.out, history, plan, jobs)
    files.remove_tree(work)
    saved = read_results(options.out / "results.json")
    tonight = {job.id for job in jobs}
    if len(jobs) < len(plan.jobs):
        saved.keep([cell for cell in saved.cells if cell.id in tonight])
    write_site(make_view(saved, options.out, history), site)
    return Night(results=results, changes=history.last_changes(tonight))
