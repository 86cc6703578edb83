"""The failure signatures in data/signatures.yaml, compiled."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Any

import yaml

from harness.config.fields import as_list
from harness.files import DATA

Pattern = re.Pattern[str]
_LITERAL = re.compile(r"(?:(?:\\\W|[^\\.\[({|?*+])(?![?*{]))*")
_SPACE = b" \t\r\n\x0b\x0c"


def squeeze(data: bytes) -> bytes:
    return data.translate(None, _SPACE).lower()


@dataclass(frozen=True, eq=False)
class Sign:
    """`name` is a cause's slug, or a fact's name when there is no weight."""

    name: str
    match: Pattern
    keywords: tuple[bytes, ...]
    """One of these is in any text that matches, as UTF-8 or GBK."""
    weight: int = 0
    before: Pattern | None = None
    near: Pattern | None = None
    unless: Pattern | None = None
    with_: frozenset[str] = frozenset()
    without: frozenset[str] = frozenset()
    check: str | None = None
    fix: str | None = None


@dataclass(frozen=True)
class Signatures:
    signs: list[Sign]
    causes: dict[str, dict[str, Any]]


def _compact(pattern: str) -> str:
    return re.sub(r"\s+", "", re.sub(r" \?", "", pattern))


def _sign(name: str, entry: dict[str, Any]) -> Sign:
    def compiled(key: str, suffix: str = "") -> Pattern | None:
        return re.compile(f"(?:{_compact(entry[key])}){suffix}") if key in entry else None

    patterns = list(map(_compact, entry["match"]))
    literals = [re.sub(r"\\(.)", r"\1", _LITERAL.match(pattern)[0]) for pattern in patterns]  # type: ignore[index]
    return Sign(
        name=name,
        match=re.compile("|".join(f"(?:{pattern})" for pattern in patterns)),
        keywords=tuple(
            {squeeze(text.encode(codec)) for text in literals for codec in ("utf-8", "gbk")}
        ),
        weight=int(entry.get("weight", 0)),
        before=compiled("before", "[:\uff1a]?$"),
        near=compiled("near"),
        unless=compiled("unless"),
        with_=frozenset(as_list(entry.get("with", []))),
        without=frozenset(as_list(entry.get("without", []))),
        check=entry.get("check"),
        fix=entry.get("fix"),
    )


@functools.cache
def load_signatures() -> Signatures:
    data = yaml.load(
        (DATA / "signatures.yaml").read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    )
    signs = [_sign(name, {"match": patterns}) for name, patterns in data["facts"].items()]
    signs += [
        _sign(name, sign) for name, cause in data["causes"].items() for sign in cause["signs"]
    ]
    return Signatures(signs, data["causes"])
