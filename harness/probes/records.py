"""The common shape of probes' records."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Dict, Sequence

Record = Dict[str, Any]


def verdict(faults: Sequence[str], summary: str, **findings: Any) -> Record:
    """`summary` is used when there is no fault."""
    return {
        "status": "failed" if faults else "passed",
        "summary": "; ".join(faults) or summary,
        **findings,
    }


def skipped(summary: str, **findings: Any) -> Record:
    return {"status": "skipped", "summary": summary, **findings}


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def artifact(name: str) -> Path:
    """Where to write a file that is kept with the cell."""
    Path("artifacts").mkdir(exist_ok=True)
    return Path("artifacts", name)
