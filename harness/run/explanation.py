"""Diagnose a cell that went wrong, from its logs and CANN's."""

from __future__ import annotations

import io

from harness.advice.diagnose import Diagnosis, context_facts
from harness.results.record import Cause
from harness.run.context import CellRun

PLOG = "plog.log"
# Keeps the errors of CANN's own logs, which often hold the only real reason.
COLLECT_PLOG = (
    "mkdir -p artifacts; grep -rahF '[ERROR]' plog 2> /dev/null | head -c 4000000 > "
    f"artifacts/{PLOG}; "
    f"test -s artifacts/{PLOG} || rm artifacts/{PLOG}"
)


def diagnose_cell(cell: CellRun) -> list[Cause]:
    result = cell.result
    diagnosis = Diagnosis(context_facts(cell.job.build.framework, cell.job.axes.get("chip")))
    for name in filter(
        None, (result.log, *(path for path in result.artifacts if path.endswith(PLOG)))
    ):
        with (cell.run.out / name).open("rb") as file:
            diagnosis.read(file)
    # What the harness itself found, in the words that the loader and pip would use.
    link = result.link or {}
    findings = [
        result.reason,
        *(f"{name}: cannot open shared object file" for name in link.get("missing_libraries", ())),
        *(f"version {name.split()[0]} not found" for name in link.get("missing_versions", ())),
        *(f"undefined symbol: {name}" for name in link.get("missing_symbols", ())),
        *([f"numpy=={result.packages['numpy']}"] if "numpy" in result.packages else []),
    ]
    diagnosis.read(io.BytesIO("\n".join(findings).encode(errors="replace")))
    causes = [cause for cause in diagnosis.causes() if cause.confidence != "harmless"]
    # The ops probe provokes refusals on purpose, so they explain nothing once verify has passed.
    probed = result.probes.get("verify", {}).get("status") == "passed"
    return [cause for cause in causes if not (probed and cause.cause == "op-unsupported-dtype")]
