"""Check a driver's version against CANN."""

from __future__ import annotations

import re

from harness.catalog.catalog import Catalog
from harness.catalog.versions import parse_cann
from harness.diagnose.finding import Finding


def check_driver(driver: str, cann: str | None, chip: str | None, catalog: Catalog) -> Finding:
    """Against the installed CANN. With none, say which releases an image may bring."""
    if cann:
        if problem := catalog.drivers(cann, chip).problem(driver):
            level, cause = (
                ("problem", "driver-too-old") if problem.is_certain else ("warning", None)
            )
            remedy = f"To fix it, {problem.remedy}."
            return Finding("driver", level, problem.message, remedy, cause, ("driver", "cann"))
        if not catalog.drivers(cann, chip).needed:
            message = f"{driver}; it was not checked, since no driver is documented for CANN {cann}"
            return Finding("driver", "note", message, "See the release notes of that CANN.")
        return Finding("driver", "ok", driver)
    releases = sorted((release.cann for release in catalog.data.releases), key=parse_cann)
    known = [catalog.drivers(cann, chip) for cann in releases if not re.search("alpha|beta", cann)]
    problems = {drivers.cann: p for drivers in known if (p := drivers.problem(driver))}
    if not problems:
        return Finding("driver", "ok", driver)
    parts = {
        words: [cann for cann, problem in problems.items() if problem.is_certain == certain]
        for words, certain in (("is too old", True), ("may be too old", False))
    }
    said = "; ".join(f"it {words} for CANN {', '.join(c)}" for words, c in parts.items() if c)
    remedy = "Choose an older CANN release for your image, or upgrade the driver."
    return Finding("driver", "note", f"{driver}; {said}", remedy)
