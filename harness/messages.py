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
- An entry is `KEY: {en: ..., zh: ...}`, with two `str.format` templates that have the same names.
  Reword it freely, but give it a new key if its meaning changes, because stored results have the key.
"""

from __future__ import annotations

import contextlib
import string
from typing import Any, NamedTuple

import yaml

from harness.decoding import TEXT_LOADER
from harness.files import DATA, precomputed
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


class Entry(NamedTuple):
    """The `str.format` templates of one key."""

    en: str
    zh: str


@precomputed(yaml.__version__)
def entries() -> dict[str, Entry]:
    return {
        key: Entry(ENGLISH[key], entry) if isinstance(entry, str) else Entry(**entry)
        for path in sorted((DATA / "messages").glob("*.yaml"))
        for key, entry in yaml.load(path.read_bytes(), TEXT_LOADER).items()
    }


def message(key: str, /, **values: object) -> str:
    """Return the English sentence of a key."""
    return sentence(key, entries()[key].en, **values)


def translated(english: str, zh: str | None) -> str:
    """Return a text of a catalog or a signature. It has no key, so it carries its own Chinese."""
    return keyed(english, {"key": _TRANSLATED, "values": {"zh": zh}}) if zh else english


def chinese(text: str) -> str:
    """Translate a message. Other text stays as it is, and so does a message that does not fit.

    A message does not fit if another release stored it with a key or values that this one lacks.
    """
    if isinstance(text, Message):
        with contextlib.suppress(KeyError, TypeError):
            return _in_chinese(text.form)
    return text


def bilingual(text: str) -> tuple[str, str]:
    return text, chinese(text)


def _in_chinese(value: Any) -> str:
    if isinstance(value, str):
        return value
    key, values = value["key"], value["values"]
    if key == _TRANSLATED:
        return _in_chinese(values["zh"])
    if key == JOINED and isinstance(values["parts"], list):
        separator = _SEPARATORS.get(values["separator"], values["separator"])
        return str.join(separator, map(_in_chinese, values["parts"]))
    template = entries()[key].zh
    if values.keys() != {name for _, name, _, _ in string.Formatter().parse(template) if name}:
        raise KeyError(key)
    return template.format(**{name: _in_chinese(part) for name, part in values.items()})
