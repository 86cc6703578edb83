"""The sentences that reach the page, by key, in English and Chinese.

A message is an English string that remembers its key and its values. A value may be a message too.
Any other value, such as a quoted error or a line of a log, is evidence and is never rewritten.

- Make one with `message(key, **values)`, from an entry of data/messages/. Code in a sandbox cannot
  read those files, so it has its own `message` and its English in payload/sentences.py.
  `translated(english, chinese)` is for data that holds both languages.
- Join with `clauses(a, b)` for "a; b", `labelled(a, b)` for "a: b", `joined(separator, parts)` or
  `listed(names, most)`. An f-string, `+` or `str.join` gives plain English, which is not translated.
- Raise it in any exception. `str(error)` is the message again, and an exception may be a value.
- Store a dictionary with `json.dumps(pack(record))`, and read it with `unpack(json.loads(text))`.
  The strings stay as they are, and one more key, `messages`, has `{key, values}` for each of them.
- Change its text, as redaction does, with `edited(text, function)`.
"""

from __future__ import annotations

import contextlib
import functools
import re
import string
from dataclasses import dataclass
from typing import Any

import yaml

from harness.files import DATA
from harness.payload.sentences import ENGLISH, listed
from harness.payload.wording import (
    JOINED,
    Message,
    clauses,
    edited,
    joined,
    keyed,
    labelled,
    pack,
    sentence,
    unpack,
)

__all__ = [
    "bilingual",
    "chinese",
    "clauses",
    "edited",
    "entries",
    "joined",
    "labelled",
    "listed",
    "message",
    "pack",
    "translated",
    "unpack",
]
_TRANSLATED = "translated"
_SEPARATORS = {"; ": "\uff1b", ": ": "\uff1a"}
_LONGEST = 2000
_MOST_CLAUSES = 8
_DEEPEST = 24
_JOINTS = {"; ": "\uff1b", ": ": "\uff1a"}


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One entry of data/messages/*.yaml. The texts are `str.format` templates."""

    en: str
    zh: str
    earlier: tuple[str, ...] = ()
    """English wordings that stored results may still have."""


@dataclass(frozen=True)
class _Wording:
    """An English template, split into the fixed texts before, between and after its values."""

    literals: tuple[str, ...]
    names: tuple[str, ...]
    longest: str
    """The longest fixed text, which rules most texts out quickly."""
    zh: str

    def match(self, text: str) -> dict[str, str] | None:
        """Return the values that give `text`. It never backtracks, so it takes linear time."""
        if not self.names:
            return {} if text == self.longest else None
        first, *middle, last = self.literals
        if not (text.startswith(first) and text[len(first) :].endswith(last)):
            return None
        rest, parts = text[len(first) : len(text) - len(last)], []
        for literal in middle:
            if (end := rest.find(literal)) < 0:
                return None
            parts.append(rest[:end])
            rest = rest[end + len(literal) :]
        values: dict[str, str] = {}
        for name, part in zip(self.names, (*parts, rest), strict=True):
            if values.setdefault(name, part) != part:
                return None
        return values


@functools.cache
def entries() -> dict[str, Entry]:
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    return {
        key: Entry(en=ENGLISH[key], zh=entry)
        if isinstance(entry, str)
        else Entry(en=entry["en"], zh=entry["zh"], earlier=tuple(entry.get("earlier", ())))
        for path in sorted((DATA / "messages").glob("*.yaml"))
        for key, entry in yaml.load(path.read_bytes(), loader).items()
    }


def message(key: str, /, **values: object) -> str:
    """Return the English sentence of a key."""
    return sentence(key, entries()[key].en, **values)


def translated(english: str, zh: str | None) -> str:
    """Return a text of a catalog or a signature. It has no key, so it carries its own Chinese."""
    return keyed(english, {"key": _TRANSLATED, "values": {"zh": zh}}) if zh else english


def bilingual(text: str) -> tuple[str, str]:
    return text, chinese(text)


def _in_chinese(value: Any) -> str:
    if isinstance(value, str):
        return value
    key, values = value["key"], value["values"]
    if key == JOINED:
        separator, parts = values["separator"], values["parts"]
        if not isinstance(parts, list):
            raise TypeError(key)
        return str.join(_SEPARATORS.get(separator, separator), map(_in_chinese, parts))
    if key == _TRANSLATED:
        return _in_chinese(values["zh"])
    template = entries()[key].zh
    if values.keys() != {name for _, name, _, _ in string.Formatter().parse(template) if name}:
        raise KeyError(key)
    return template.format(**{name: _in_chinese(part) for name, part in values.items()})


def chinese(text: str) -> str:
    """Translate a message, or several that were joined. Other text, such as a log line, stays."""
    if isinstance(text, Message):
        with contextlib.suppress(KeyError, TypeError):
            return _in_chinese(text.form)
    return text if len(text) > _LONGEST else _chinese(text, _DEEPEST)


@functools.lru_cache(maxsize=20_000)
def _chinese(text: str, depth: int) -> str:
    if not depth:
        return text
    if whole := _translate(text, depth, nested=False):
        return whole
    for joint in reversed(list(re.finditer("; ", text))[:_MOST_CLAUSES]):
        if first := _translate(text[: joint.start()], depth, nested=False):
            return first + _JOINTS["; "] + _chinese(text[joint.end() :], depth - 1)
    if whole := _translate(text, depth, nested=True):
        return whole
    if found := re.search("[;:] ", text):
        head, rest = text[: found.start()], text[found.end() :]
        parts = _chinese(head, depth - 1), _chinese(rest, depth - 1)
        if parts != (head, rest):
            return _JOINTS[found[0]].join(parts)
    return text


def _translate(text: str, depth: int, nested: bool) -> str | None:
    """Translate one message. Only if `nested` may a value in it hold several clauses."""
    label, colon, _ = text.partition(": ")
    has_label = bool(colon) and (" " not in label or label in _fixed_texts())
    for wording in _wordings():
        if wording.longest not in text or (values := wording.match(text)) is None:
            continue
        # A label, such as "link: ", is not part of the value that opens the message after it.
        if has_label and not wording.literals[0] and not wording.literals[1].startswith(": "):
            continue
        if nested or not any("; " in value for value in values.values()):
            return wording.zh.format(**{n: _chinese(v, depth - 1) for n, v in values.items()})
    return None


@functools.cache
def _wordings() -> list[_Wording]:
    """Every English wording, the most specific first."""
    found = [_split(text, e.zh) for e in entries().values() for text in (e.en, *e.earlier)]
    return sorted(found, key=lambda wording: -sum(map(len, wording.literals)))


@functools.cache
def _fixed_texts() -> frozenset[str]:
    return frozenset(wording.longest for wording in _wordings() if not wording.names)


def _split(template: str, zh: str) -> _Wording:
    literals, names = [""], []
    for literal, name, _, _ in string.Formatter().parse(template):
        literals[-1] += literal
        if name:
            names.append(name)
            literals.append("")
    return _Wording(tuple(literals), tuple(names), max(literals, key=len), zh)
