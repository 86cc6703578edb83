"""From a log to its likely causes, in one pass and bounded memory."""

from __future__ import annotations

import bisect
import codecs
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple

from harness.advice.signatures import Sign, load_signatures, squeeze
from harness.redaction import hide_userinfo
from harness.results.record import Cause
from harness.text import printable

_BLOCK = 1 << 17
_OVERLAP = 1 << 12  # A message that spans two blocks is whole in the second.
_NEAR = 400
_MOST_LINES = 3
_CANDIDATE = 40
_COLOUR = re.compile(rb"(?:\x1b|\\x1b|\\u001b|\\033|\xe2\x90\x9b)\[[0-9;?]{0,20}[A-Za-z]")
_PREFIX = re.compile(
    r"(?:\s*(?:\[(?:rank ?\d+|default\d+|\d[\d:. T/,Z+-]{0,30}|[\w.]{1,60}:\d+)\]:?|\([\w ]{0,60}pid=\d+\)"
    r"|#\d+ \d+\.\d+|\d{2,4}[-/]\d\d[-/ ][\d:.,TZ+ -]{5,30}|ERROR(?= \d\d-)|[>|\u2502])){1,8}"
)
_WARNING = re.compile(r"(?i)warn|^\W*w[ \d]|\[w ")
_UNITS = {"bytes": 2**-20, "kib": 2**-10, "mib": 1.0, "gib": 1024.0}


class _Hit(NamedTuple):
    line: int
    text: str
    warning: bool


def _held_elsewhere(_: str, after: str) -> bool:
    """Most of the card is neither this process's nor free."""
    found = re.findall(
        r"(\d{1,12}(?:\.\d+)?)(bytes|[kmg]ib)(totalcap|alreadyalloc|free|reserved)", after
    )
    amounts = {name: float(number) * _UNITS[unit] for number, unit, name in reversed(found)}
    ours = max(amounts.get("reserved", 0), amounts.get("alreadyalloc", 0))
    return {"totalcap", "free"} <= set(amounts) and ours + amounts["free"] < amounts["totalcap"] / 2


def _other_architecture(before: str, _: str) -> bool:
    """The wheel's tag and the paths around it name different architectures."""
    return bool(re.search("x86_64|amd64", before) and re.search("aarch64|arm64", before))


_CHECKS: dict[str, Callable[[str, str], bool]] = {
    "held-elsewhere": _held_elsewhere,
    "other-architecture": _other_architecture,
}


def context_facts(framework: str | None, chip: str | None) -> set[str]:
    facts = {framework} if framework else set()
    return facts | ({"chip-310" if chip.startswith("310") else "chip-other"} if chip else set())


class Diagnosis:
    """Give it logs, then ask for the causes."""

    def __init__(self, facts: Iterable[str] = ()) -> None:
        self._signatures = load_signatures()
        self._facts = set(facts)
        self._hits: dict[Sign, dict[str, _Hit]] = defaultdict(dict)
        self._lines = 0

    def read(self, stream: IO[bytes]) -> None:
        carried = b""
        for data in _blocks(stream):
            block = carried + (_COLOUR.sub(b"", data) if b"[" in data else data)
            packed = squeeze(block)
            unfinished = [sign for sign in self._signatures.signs if not self._is_settled(sign)]
            present = {
                word for word in {w for sign in unfinished for w in sign.keywords} if word in packed
            }
            if signs := [sign for sign in unfinished if present.intersection(sign.keywords)]:
                self._scan(block, signs)
            tail = block[-_OVERLAP:]
            carried = (
                tail.partition(b"\n")[2] if len(block) > _OVERLAP and b"\n" in tail[:-1] else tail
            )
            self._lines += block.count(b"\n") - carried.count(b"\n")
        self._lines += carried.count(b"\n") + 1

    def causes(self) -> list[Cause]:
        """Best first. Empty when the log shows nothing that is known."""
        facts = self._facts | {
            sign.name for sign, hits in self._hits.items() if hits and not sign.weight
        }
        fatal = max(
            (
                hit.line
                for sign, hits in self._hits.items()
                if sign.name == "fatal"
                for hit in hits.values()
            ),
            default=0,
        )
        scored: dict[str, list[tuple[float, Sign, _Hit]]] = defaultdict(list)
        for sign, hits in self._hits.items():
            if sign.weight and sign.with_ <= facts and not sign.without & facts:
                harmless = self._signatures.causes[sign.name].get("harmless")
                for hit in hits.values():
                    # What is harmless does not explain a crash that follows it.
                    if not (harmless and fatal > hit.line):
                        scored[sign.name].append(
                            (sign.weight / (2 if hit.warning and not harmless else 1), sign, hit)
                        )
        for entries in scored.values():
            entries.sort(key=lambda entry: (-entry[0], entry[2].line))
        ranked = sorted(scored.values(), key=lambda entries: (-entries[0][0], entries[0][2].line))
        certain = [entries for entries in ranked if entries[0][1].weight >= _CANDIDATE]
        return list(map(self._cause, certain or ranked))

    def _cause(self, entries: list[tuple[float, Sign, _Hit]]) -> Cause:
        score, sign, _ = entries[0]
        about = self._signatures.causes[sign.name]
        hits = sorted(list({hit.line: hit for _, _, hit in entries}.values())[:_MOST_LINES])
        return Cause(
            cause=sign.name,
            summary=about["summary"],
            confidence="harmless"
            if about.get("harmless")
            else "likely"
            if score >= 70
            else "possible",
            evidence=[hit.text for hit in hits],
            lines=[hit.line for hit in hits],
            fix=sign.fix or about["fix"],
        )

    def _is_settled(self, sign: Sign) -> bool:
        """More matches could change nothing. Only the last crash counts, so that is never settled."""
        hits = self._hits.get(sign, {}).values()
        any_will_do = not sign.weight or self._signatures.causes[sign.name].get("harmless")
        return sign.name != "fatal" and any(any_will_do or not hit.warning for hit in hits)

    def _scan(self, block: bytes, signs: list[Sign]) -> None:
        lines = list(map(_decode, block.split(b"\n")))
        bare = [
            "".join(line[match.end() if (match := _PREFIX.match(line)) else 0 :].split()).lower()
            for line in lines
        ]
        starts = [0, *itertools.accumulate(map(len, bare))]
        text = "".join(bare)
        for sign in signs:
            hits = self._hits[sign]
            for match in sign.match.finditer(text):
                before, after = (
                    text[max(match.start() - _NEAR, 0) : match.start()],
                    text[match.start() : match.end() + _NEAR],
                )
                if not _holds(sign, before, after):
                    continue
                first, last = (
                    bisect.bisect_right(starts, at) - 1 for at in (match.start(), match.end() - 1)
                )
                # A wrapped line may have its subject, such as a library's name, on the line above.
                lead = (
                    first - 1
                    if first
                    and sign.before
                    and not sign.before.search(text[starts[first] : match.start()][-_NEAR:])
                    else first
                )
                shown = " ".join(line.strip() for line in lines[lead : last + 1])
                shown = _around(
                    shown, (match.start() - starts[lead]) / max(starts[last + 1] - starts[lead], 1)
                )
                hit = _Hit(
                    self._lines + first + 1,
                    shown,
                    bool(_WARNING.search(lines[first][:200]))
                    and "error:" not in lines[first][:200].lower(),
                )
                if sign.name == "fatal":
                    hits["last"] = hit
                elif len(hits) < _MOST_LINES or not hit.warning:
                    hits.setdefault(shown, hit)
                    if sum(not known.warning for known in hits.values()) >= _MOST_LINES:
                        break


def _holds(sign: Sign, before: str, after: str) -> bool:
    return (
        (not sign.before or bool(sign.before.search(before)))
        and (not sign.near or bool(sign.near.search(before + after)))
        and not (sign.unless and sign.unless.search(before + after))
        and (not sign.check or _CHECKS[sign.check](before, after))
    )


def _around(line: str, position: float) -> str:
    """At most 400 characters of a line, near this fraction of its length."""
    start = max(min(int(position * len(line)) - 150, len(line) - 400), 0)
    return printable(hide_userinfo(line)[start : start + 400])


def _decode(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("gb18030", "replace")


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Blocks that end at a line's end where they can. UTF-16, as PowerShell saves it, becomes UTF-8."""
    data = stream.read(_BLOCK)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        chunks = itertools.chain([data], iter(lambda: stream.read(_BLOCK), b""))
        yield from (text.encode() for text in codecs.iterdecode(chunks, "utf-16", "replace"))
        return
    while data:
        yield data + stream.readline(_OVERLAP)
        data = stream.read(_BLOCK)
