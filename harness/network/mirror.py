"""Find a Debian archive from the host's own package sources."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path

from harness.errors import InputError

VARIABLE = "CANN_MATRIX_DEBIAN_MIRROR"
_SOURCE_FILES = ("apt/sources.list", "apt/sources.list.d/*", "yum.repos.d/*.repo")
# No credentials: the URL becomes part of an image.
_HOST = r"https?://[\w.:\[\]-]+"
_PATH = r"(?:/[\w.~%-]+)*"


def chosen_mirror(setting: str, etc: Path = Path("/etc")) -> str:
    """The archive that the user named, else the one that this Debian host uses, else nothing."""
    if named := os.environ.get(VARIABLE, "").rstrip("/"):
        if not re.fullmatch(_HOST + _PATH, named, re.ASCII):
            raise InputError(f"{VARIABLE} must be an http(s) URL with no credentials in it")
        return named
    own = rf"({_HOST}{_PATH}/debian)/?\s+(?:Suites:\s*)?\w+\b[^\n]*\s+(?:Components:\s*)?main\b"
    sources = _sources(etc)
    signed_by_debian = [text for text in sources if "debian-security" in text] or sources[:1]
    found = [match for text in signed_by_debian for match in re.findall(own, text)]
    return setting.rstrip("/") or next(iter(found), "")


def candidate_mirrors(chosen: str, etc: Path = Path("/etc")) -> list[str]:
    """Sites that mirror Ubuntu or openEuler nearly always mirror Debian beside it."""
    if chosen:
        return [chosen]
    form = rf"(?i)({_HOST})/(?:ubuntu|openeuler|centos|rocky|fedora)"
    return list(
        dict.fromkeys(f"{site}/debian" for text in _sources(etc) for site in re.findall(form, text))
    )


def _sources(etc: Path) -> list[str]:
    texts = []
    for pattern in _SOURCE_FILES:
        for file in sorted(etc.glob(pattern)):
            with contextlib.suppress(OSError):
                texts.append(re.sub(r"(?m)^\s*#.*\n", "", file.read_text(errors="replace")))
    return texts
