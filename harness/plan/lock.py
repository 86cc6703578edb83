"""The package lock: the newest release of each package that a cell, a trace or a check may get.

It is a list of upper limits, which pip and uv both take from any index. A cut-off date alone
would need upload times, and many mirrors have none.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from datetime import date

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.files import DATA

LOCK_FILE = DATA / "packages.lock"
CUT_OFF_LINE = "# Cut-off date: "


def cut_off() -> date:
    """The day on which the lock was resolved. It also limits the packages from conda-forge."""
    (day,) = re.findall(f"(?m)^{CUT_OFF_LINE}(.+)$", LOCK_FILE.read_text(encoding="utf-8"))
    return date.fromisoformat(day)


def constraints(requirements: Iterable[str] = ()) -> str:
    """Return the lock as a constraints file, without the limits that a requirement exceeds."""
    wanted = [own for own in map(_parse, requirements) if not own.marker]
    return "".join(
        f"{line}\n" for line in _limits() if not any(_exceeds(own, _parse(line)) for own in wanted)
    )


def _exceeds(own: Requirement, limit: Requirement) -> bool:
    if canonicalize_name(own.name) != limit.name:
        return False
    (newest,) = (Version(clause.version) for clause in limit.specifier)
    return bool(own.url) or any(
        Version(clause.version.removesuffix(".*")) >= newest and not clause.contains(newest)
        for clause in own.specifier
        if clause.operator in (">", ">=", "==", "~=")
    )


@functools.cache
def _limits() -> list[str]:
    return re.findall(r"(?m)^[^#\n].*$", LOCK_FILE.read_text(encoding="utf-8"))


_parse = functools.cache(Requirement)
