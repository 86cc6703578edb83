"""The failure signatures in data/signatures/, compiled."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Any

import yaml

from harness.config.fields import as_list
from harness.decoding import TEXT_LOADER
from harness.diagnose.error_codes import code_signs
from harness.files import DATA
from harness.messages import translated

Pattern = re.Pattern[str]
_LITERAL = re.compile(r"(?:(?:\\\W|[^\\.\[({|?*+])(?![?*{]))*")
_REPEAT = re.compile(r"(?:(?<=\\[wd])|(?<=\]))[+*]")
_SPACE = b" \t\r\n\x0b\x0c"
_BEFORE_CODE = (
    r"(code|result|ret|status|errno|error|err|fail(ed|ure)?|return(ed)?|错误码)"
    r"(is|with)?[:=,\[(]{0,2}"
)


@dataclass(frozen=True, eq=False)
class Phrase:
    """One pattern. It is compiled only when a log holds its keyword, the text that it starts with."""

    source: str
    keyword: bytes

    @functools.cached_property
    def pattern(self) -> Pattern:
        return re.compile(self.source)


@dataclass(frozen=True)
class Fix:
    text: str
    zh: str
    with_: frozenset[str]

    def filled(self, value: str = "") -> str:
        """Return the message, with `value` in place of {value}."""
        return translated(self.text.replace("{value}", value), self.zh.replace("{value}", value))


@dataclass(frozen=True, eq=False, kw_only=True)
class Sign:
    """`name` is a cause's slug, or a fact's name when there is no weight."""

    name: str
    phrases: tuple[Phrase, ...]
    weight: int
    noise: bool
    """A healthy run prints it too."""
    in_prefix: bool
    """It is a fact that its keyword alone shows, even in the prefix of a line."""
    capitals: bool
    """The log must have the match in capitals. Without them, "line 30003" holds the code E30003."""
    before: Pattern | None
    near: Pattern | None
    unless: Pattern | None
    with_: frozenset[str]
    without: frozenset[str]
    check: str | None
    fix: Fix | None


@dataclass(frozen=True, kw_only=True)
class Fault:
    """What is known of one cause."""

    summary: str
    fixes: tuple[Fix, ...]
    """The first that applies is given. The last always applies."""
    value: str | None
    """A pattern whose group is put in place of {value} in a fix."""
    source: str
    harmless: bool
    any_host: bool


@dataclass(frozen=True)
class Signatures:
    signs: list[Sign]
    causes: dict[str, Fault]
    keywords: dict[bytes, tuple[frozenset[int], ...]]
    """For each keyword, its groups of four bytes from its first and from its second byte."""

    def keywords_in(self, text: str) -> set[bytes]:
        """Find the keywords that a text holds, whatever its case and white space.

        One search for each keyword is slow. So the text is cut into groups of four bytes, one at each
        even offset. A keyword's first or second byte is at an even offset too, so one of its two sets
        of groups must be among them. That test rules out nearly every keyword.
        """
        packed = _squeeze(text)
        groups = _groups_of_four(packed) | _groups_of_four(packed[2:])
        return {
            keyword
            for keyword, alignments in self.keywords.items()
            if any(map(groups.issuperset, alignments)) and keyword in packed
        }


def _squeeze(text: str) -> bytes:
    return text.encode().translate(None, _SPACE).lower()


def _groups_of_four(data: bytes) -> frozenset[int]:
    return frozenset(memoryview(data)[: len(data) // 4 * 4].cast("I"))


def _compact(pattern: str) -> str:
    """Remove the white space, and bound the repeats: without spaces, a whole log can be one word."""
    compact = "".join(pattern.replace(" ?", "").split())
    return _REPEAT.sub(lambda repeat: "{1,80}" if repeat[0] == "+" else "{0,80}", compact)


def _phrase(written: str) -> Phrase:
    source = _compact(written)
    literal = _LITERAL.findall(source)[0]
    return Phrase(source, _squeeze(re.sub(r"\\(.)", r"\1", literal)))


def _sign(name: str, entry: dict[str, Any]) -> Sign:
    if "codes" in entry:
        entry = {**entry, "match": entry["codes"], "before": _BEFORE_CODE}

    def compiled(key: str, suffix: str = "") -> Pattern | None:
        return re.compile(f"(?:{_compact(entry[key])}){suffix}") if key in entry else None

    return Sign(
        name=name,
        phrases=tuple(map(_phrase, entry["match"])),
        weight=int(entry.get("weight", 0)),
        noise="noise" in entry,
        in_prefix="in_prefix" in entry,
        capitals="capitals" in entry,
        before=compiled("before", "[:\uff1a]?$"),
        near=compiled("near"),
        unless=compiled("unless"),
        with_=frozenset(as_list(entry.get("with", []))),
        without=frozenset(as_list(entry.get("without", []))),
        check=entry.get("check"),
        fix=_fix(entry, "fix") if "fix" in entry else None,
    )


def _fix(entry: dict[str, Any], key: str) -> Fix:
    return Fix(entry[key], entry.get(f"{key}_zh", ""), frozenset(as_list(entry.get("with", []))))


def _fault(entry: dict[str, Any]) -> Fault:
    return Fault(
        summary=translated(entry["summary"], entry.get("summary_zh")),
        fixes=(*(_fix(fix, "text") for fix in entry.get("fixes", ())), _fix(entry, "fix")),
        value=entry.get("value"),
        source=entry["source"],
        harmless="harmless" in entry,
        any_host="any_host" in entry,
    )


@functools.cache
def load_signatures() -> Signatures:
    signs = [_sign(cause, entry) for cause, entry in code_signs()]
    causes: dict[str, Fault] = {}
    for path in sorted((DATA / "signatures").glob("*.yaml")):
        data = yaml.load(path.read_bytes(), TEXT_LOADER)
        for name, entries in data.get("facts", {}).items():
            signs += [_sign(name, entry) for entry in entries]
        for name, cause in data.get("causes", {}).items():
            causes[name] = _fault(cause)
            signs += [_sign(name, entry) for entry in cause["signs"]]
    keywords = {
        phrase.keyword: tuple(_groups_of_four(phrase.keyword[skip:]) for skip in (0, 1))
        for sign in signs
        for phrase in sign.phrases
    }
    return Signatures(signs, causes, keywords)
