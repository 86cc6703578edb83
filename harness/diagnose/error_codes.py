"""The table of error codes in data/error_codes.yaml: what each code means, and which name a cause."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import yaml

from harness.decoding import TEXT_LOADER
from harness.files import DATA


class Code(NamedTuple):
    code: str
    family: str
    meaning: str
    look: str
    """Where to find out more."""
    source: str


@functools.cache
def _families() -> Any:
    text = (DATA / "error_codes.yaml").read_bytes()
    return yaml.load(text, TEXT_LOADER)["families"]


def _pattern(key: str) -> str:
    return key.replace("x", r"\d")


def code_signs() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield a cause and a sign, in the form of the signatures, for each code that names a cause."""
    for family in _families():
        for key, row in family["codes"].items():
            if isinstance(row, str):
                continue
            if key.startswith("E"):
                yield row["cause"], {**row, "match": [_pattern(key).lower()], "capitals": True}
            else:
                yield row["cause"], {**row, "codes": [key]}


def explain_codes(lines: Iterable[str]) -> list[Code]:
    """Look up each code in these lines, once and in the order of the lines."""
    found: dict[str, Code] = {}
    for line in lines:
        # Two families may share a range of numbers, so the most exact row of any family comes first.
        for _, code in sorted(_rows(line), key=lambda row: row[0]):
            found.setdefault(code.code, code)
    return list(found.values())


def _rows(line: str) -> Iterator[tuple[tuple[int, int], Code]]:
    """Yield each row that fits a code, with the code's position and the row's number of wildcards."""
    for family in _families():
        if not re.search(family.get("within", ""), line):
            continue
        for match in re.finditer(family["find"], line):
            for key, row in family["codes"].items():
                if re.fullmatch(_pattern(key), match[1]):
                    meaning = row if isinstance(row, str) else row["means"]
                    code = Code(match[1], family["name"], meaning, family["look"], family["source"])
                    yield (match.start(1), key.count("x")), code
