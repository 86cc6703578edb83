"""The part of a record that every probe has."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Sequence

from .failures import Inconclusive
from .wording import clauses, unpack

if TYPE_CHECKING:
    from .schema import Conclusion

EARLIER = "earlier.json"
WAITING = "== waiting: "
"""Starts a line that the harness shows to the user at once."""


def conclude(faults: Sequence[str], summary: str, stop: Inconclusive | None = None) -> Conclusion:
    """Pass with `summary` if there is no fault. `stop` is what ended the probe early.

    A fault that was found before an early end still counts.
    """
    if stop is None:
        return {"status": "failed" if faults else "passed", "summary": clauses(*faults) or summary}
    return {
        "status": "failed" if faults else "error",
        "summary": clauses(*faults, stop),
        "unfinished": True,
        "timed_out": stop.timed_out,
    }


def skipped(summary: str) -> Conclusion:
    return {"status": "skipped", "summary": summary}


def artifact(name: str) -> Path:
    """Where to write a file that is kept with the cell."""
    Path("artifacts").mkdir(exist_ok=True)
    return Path("artifacts", name)


def earlier_record() -> Any:
    """The record of an earlier run that this one continues, or None."""
    path = Path(EARLIER)
    return unpack(json.loads(path.read_text(encoding="utf-8"))) if path.exists() else None
