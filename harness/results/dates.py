"""The dates of results, which come from the clocks of other hosts."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone

from harness.results.record import CellResult
from harness.results.status import Status

_CLOCK_DRIFT = timedelta(minutes=5)
_EARLIEST = datetime.min.replace(tzinfo=timezone.utc)


def parse_date(text: str) -> datetime | None:
    """Read an ISO 8601 date. One with no time zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def _trusted(text: str) -> datetime | None:
    moment = parse_date(text)
    return moment if moment and moment <= datetime.now(timezone.utc) + _CLOCK_DRIFT else None


def is_trusted(cell: CellResult) -> bool:
    """Whether the result has a date that is not in the future."""
    return bool(_trusted(cell.date))


def made_at(cell: CellResult, date: str | None = None) -> datetime:
    """The moment by which to order a result, from its own date or the one that is given.

    A wrong date must never hide a failure. With one, a failure counts as new and a pass as old.
    """
    if moment := _trusted(date or cell.date) or _trusted(cell.date):
        return moment
    is_failure = cell.status in (Status.FAILED, Status.DEGRADED)
    return datetime.now(timezone.utc) + _CLOCK_DRIFT if is_failure else _EARLIEST


def is_older(new: CellResult, held: CellResult, *, by_run: bool) -> bool:
    """Whether a result that arrives is older than the one that is held.

    With `by_run`, a result from the cache is as new as the run that reused it.
    """
    if not is_trusted(held):
        return False

    def order(cell: CellResult) -> tuple[datetime, datetime]:
        return made_at(cell, cell.last_run if by_run else None), made_at(cell)

    return order(new) < order(held)
