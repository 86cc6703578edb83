"""Read lists of installed packages from pip, uv and conda, and pip's own messages."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from harness.diagnose.pasted.clue import FACTS, FIELD_PACKAGES, Clue, Rank, clues, package_name

_NAME = r"(?P<name>[A-Za-z][\w.-]{0,80})"
_VERSION = r"(?P<version>\d[\w.+!]{0,80})"
_ROWS = {
    format: re.compile(pattern, re.ASCII)
    for format, pattern in {
        "pip list": rf"{_NAME}\s+{_VERSION}(?:\s+\d{{1,3}})?(?:\s+(?:/|~|[A-Z]:\\)\S*)?(?:\s+pip)?",
        "conda list": rf"{_NAME}\s+{_VERSION}\s+(?:\w*_\d+\w*|<pip>|\w*\d(?=\s+\S))(?:\s+\S+)?",
        "pip freeze": rf"(?:# Editable [^(]*\()?{_NAME}===?{_VERSION}\)?",
    }.items()
}
_LOCATION = re.compile(
    rf"{_NAME} @ (?P<url>\S+)|-e \S*?(?:@v(?P<tag>\d[\w.]*))?(?:#egg=([\w.-]+)\S*)?"
)
_ARCHIVE = re.compile(r"/[\w.]+-(\d[\w.+!]*?)(?:-[^/]*\.whl|\.tar\.gz)(?:#|$)")
_HEADER = re.compile(r"(?:Package|# Name)\s+Version(?:\s+(?:Build|Editable|Location|Channel).*)?")
_TAG = re.compile(r"\[(pip3?|conda)\] *")
_RANGE = re.compile(rf"{_NAME} ?(?:[<>~!]=|[<>]) ?\d\S*")
# The rows below such a line say what is wanted, and not what is installed.
_WISH_LIST = re.compile(
    r"^(?!.*(?:freeze|install)).{0,200}requirements[\w-]{0,20}\.txt\W*$|install .{0,300}\\$"
)
_COMMAND = re.compile(r"\bpip3? (?:list|freeze)")
_SHOWN = re.compile(rf"Name ?: ?{_NAME}|Version ?: ?{_VERSION}")
_PIP_MESSAGES = [
    re.compile(pattern)
    for pattern in (
        rf"but you have {_NAME} {_VERSION}",
        rf"^{_NAME} {_VERSION} (?:requires|has requirement) .*(?:but you have|is not installed)",
        rf"^Requirement already satisfied: {_NAME}\S* in .*\({_VERSION}\)$",
        rf"^\+ {_NAME}=={_VERSION}(?: \(from \S+\))?$",
    )
]
_INSTALLED = re.compile(r"Successfully installed (.*)")
_NOT_PACKAGES = {*FACTS, *"npu hdk firmware os ubuntu openeuler gcc cuda kernel toolkit".split()}
_LONGEST_RUN = 3000
_ENOUGH_ROWS = 5


@dataclass(frozen=True, kw_only=True)
class _Row:
    name: str
    version: str
    format: str
    column: int | None = None
    """Where the version starts, when spaces were added to align it."""
    width: int = 0
    is_range: bool = False

    @property
    def is_known(self) -> bool:
        return package_name(self.name) in FIELD_PACKAGES


class ListingReader:
    """Collects neighbouring rows, because one row alone does not show that it is in a listing."""

    def __init__(self) -> None:
        self._rows: list[_Row] = []
        self._last = 0
        self._has_header = False
        self._is_wish_list = False
        self._shown: tuple[int, str] | None = None

    def read(self, number: int, line: str) -> tuple[list[Clue], bool]:
        """Return the clues that are now certain, and whether the line needs no other reader."""
        if _TAG.search(line):  # A paste that lost its line breaks has many rows in one line.
            parts = _TAG.split(line)
            rows = zip(parts[1::2], parts[2::2], strict=True)
            return [clue for tool, text in rows for clue in _tagged(tool, text.strip())], False
        if shown := _SHOWN.fullmatch(line):
            return self._show(number, shown), False
        if _HEADER.fullmatch(line) or _WISH_LIST.search(line):
            found = self._close()
            self._has_header = line.startswith(("Package", "# Name"))
            self._is_wish_list, self._last = not self._has_header, number
            return found, True
        row = _row(line.removesuffix("\\").rstrip() if self._is_wish_list else line)
        if row and row.version.isdecimal() and not (self._rows or self._has_header):
            row = None  # A listing seldom begins with a version that has no dot.
        if not row:
            if _COMMAND.search(line):
                return self._close(), False
            messages = _messages(line)
            return messages, bool(messages)
        # A few rows are not offered to this reader, such as those whose version has no dot.
        is_apart = number - self._last > 4 or len(self._rows) >= _LONGEST_RUN
        changed = self._rows and row.format != self._rows[-1].format
        changed = changed or (self._is_wish_list and row.format != "pip freeze")
        found = self._close() if is_apart or changed else []
        self._rows.append(row)
        self._last = number
        is_typed = row.format == "pip list" and not row.column
        is_fact = row.name.lower() in _NOT_PACKAGES
        return found, self._is_wish_list or not (is_typed or is_fact)

    def pending(self) -> list[Clue]:
        """Return the clues in the rows that were read last."""
        if self._is_wish_list or sum(row.is_range for row in self._rows) > 1:
            return []
        found = []
        rows = _listed([row for row in self._rows if row.version], self._has_header)
        for row in rows:
            name = str(canonicalize_name(row.name))
            if row.format == "conda list":
                found += _conda(row, "conda list")
            elif name not in _NOT_PACKAGES:
                # People also write a few versions in the form of a listing.
                is_short = row.format == "pip freeze" and len(rows) < _ENOUGH_ROWS
                name = name if self._has_header or len(rows) > 20 else package_name(name)
                rank = Rank.LABELLED if is_short else Rank.RECORD
                found += clues(name, row.version, rank, row.format)
        return found

    def _close(self) -> list[Clue]:
        found = self.pending()
        self._rows, self._has_header, self._is_wish_list = [], False, False
        return found

    def _show(self, number: int, match: re.Match[str]) -> list[Clue]:
        before, self._shown = self._shown, (number, match["name"]) if match["name"] else None
        if not (match["version"] and before and number - before[0] <= 2):
            return []
        name = str(canonicalize_name(before[1]))
        return [] if name in FACTS else clues(name, match["version"], Rank.RECORD, "pip show")


def _row(line: str) -> _Row | None:
    for format, pattern in _ROWS.items():
        if match := pattern.fullmatch(line.expandtabs()):
            start = match.start("version")
            column = start if format == "pip list" and match.string[start - 2] == " " else None
            return _Row(
                name=match["name"],
                version=match["version"],
                format=format,
                column=column,
                width=start,
            )
    if match := _LOCATION.fullmatch(line):
        archive = _ARCHIVE.search(unquote(match["url"] or ""))
        name = match["name"] or match[4] or ""
        version = archive[1] if archive else match["tag"]
        return _Row(name=name, version=version if name and version else "", format="pip freeze")
    if match := _RANGE.fullmatch(line):
        return _Row(name=match["name"], version="", format="pip freeze", is_range=True)
    return None


def _listed(rows: list[_Row], has_header: bool) -> list[_Row]:
    """Choose the rows that belong to a real listing."""
    if not rows:
        return []
    names = [row.name.lower().replace("_", "-") for row in rows]
    is_long = len(rows) >= _ENOUGH_ROWS and names == sorted(set(names))
    is_long &= sum(row.version.count(".") > 1 for row in rows) * 2 > len(rows)
    if rows[0].format != "pip list":
        is_listing = has_header or is_long or any(row.is_known for row in rows)
        return rows if is_listing else []
    trusted = has_header or is_long
    columns = {row.column for row in rows if row.column and (trusted or row.is_known)}
    if trusted and not columns:  # Without its columns, a listing ends where its order ends.
        end = next((n for n in range(1, len(rows)) if names[n][0] < names[n - 1][0]), len(rows))
        return rows[:end]
    return [row for row in rows if row.width in columns]


def _conda(row: _Row, format: str) -> list[Clue]:
    name = "torch" if row.name == "pytorch" else str(canonicalize_name(row.name))
    if name in FACTS and name != "python":
        return []
    return clues(name, row.version, Rank.SECONDARY, format)


def _tagged(tool: str, text: str) -> list[Clue]:
    """Read a row of collect_env's list, which starts with the name of the tool that gave it."""
    row = _row(text) or _row(text.partition(" ")[0])
    if not row or row.name.lower() in FACTS:
        return []
    if tool == "conda":
        return _conda(row, "collect_env")
    return clues(str(canonicalize_name(row.name)), row.version, Rank.RECORD, "collect_env")


def _messages(line: str) -> list[Clue]:
    matches = (pattern.search(line) for pattern in _PIP_MESSAGES)
    pairs = [(match["name"], match["version"]) for match in matches if match]
    if installed := _INSTALLED.search(line):
        words = (re.fullmatch(f"{_NAME}-{_VERSION}", word) for word in installed[1].split())
        pairs += [(word["name"], word["version"]) for word in words if word]
    return [
        Clue(canonicalize_name(name), version.rstrip("."), Rank.INSTALLED, "pip's messages")
        for name, version in pairs
        if name.lower() not in FACTS
    ]
