"""Characters that look like ASCII and are not, as input methods and web pages produce them.

Prose may hold them. In a YAML file, only those that change its meaning are mistakes.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from typing import Any

# These are the contents of character classes.
SPACES = r"\xa0\u1680\u2000-\u200a\u202f\u205f\u3000"
ZERO_WIDTH = r"\xad\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
QUOTES = r"\xab\xbb\u2018-\u201f\u2032\u2033\u300c-\u300f\u301d-\u301f\uff02\uff07"
COMMAS = r"\u3001\ufe50\ufe51\uff0c\uff1b\uff64"
BRACKETS = r"\u3010\u3011\u3014-\u3017\uff3b\uff3d\uff5b\uff5d"
_OTHERS = r"\u2010-\u2015\u2212\u2236\u3002\u3008-\u300b\ufe52-\ufe6b\uff01-\uff5e"

LOOKALIKE = re.compile(f"[{SPACES}{ZERO_WIDTH}{QUOTES}{COMMAS}{BRACKETS}{_OTHERS}]")
_REMEDIES = (
    (ZERO_WIDTH, "delete it"),
    (SPACES, "delete it or type an ASCII space"),
    (QUOTES, "type an ASCII quote (\" or ')"),
    (r"\uff1a\ufe55\u2236", "type ':' and a space"),
    (r"\u3001\ufe51\uff64", "type ','"),
    (r"\u3010\u3014\u3016", "type '['"),
    (r"\u3011\u3015\u3017", "type ']'"),
    (r"\u3008\u300a", "type '<'"),
    (r"\u3009\u300b", "type '>'"),
    (r"\u3002", "type '.'"),
    (r"\u2010-\u2015\u2212\ufe58", "type '-'"),
)

_PROSE_KEYS = ("description", "reason", "note", "install_note", "also_source", "command", "check")
_PATH_KEYS = (
    "source path folder git wheel addons script pytest baseline catalog templates installers"
).split()
_RULE_VALUES = ("use", "add")  # These hold what the key above the rule holds.
_CONDITIONS = ("when", "exclude")
_OWN_NAMES = ("matrix", "axes", "cmake", "env", "when")  # Below these, the user chooses the keys.

_BLANK = f"[{SPACES}{ZERO_WIDTH}]"
_CHINESE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_COMMA = re.compile(f"[{COMMAS}]")
# These stand where YAML's own spaces, quotes and brackets would.
_AS_SYNTAX = re.compile(
    rf"^{_BLANK}|{_BLANK}$|{_BLANK}(?=#)|(?<=[-:,]){_BLANK}"
    rf"|^[{QUOTES}](?=.*[{QUOTES}\"']$)|^[{BRACKETS}](?=.*[{BRACKETS}\]}}]$)"
)
_ZERO_WIDTH = re.compile(f"[{ZERO_WIDTH}]")
# Round brackets and apostrophes are common in the names of files.
_HARMLESS = re.compile(r"[\uff08\uff09]|(?<=[A-Za-z])\u2019(?=[A-Za-z])")
_IN_LAYOUT = re.compile(rf"[ -]*(?:[A-Za-z_][\w.+-]*(?::| *))?({LOOKALIKE.pattern})", re.ASCII)
_NO_SYNTAX = re.compile(
    rf"""(?:^| )#.*|"[^"]*"|'[^']*'|^[ -]*(?:{"|".join(_PROSE_KEYS)}): [^"'].*"""
)


def describe_lookalike(character: str) -> str:
    """Name a character with its code point, and say what to type in its place."""
    name = unicodedata.name(character).lower().replace("fullwidth", "full-width")
    remedy = next(
        (remedy for members, remedy in _REMEDIES if re.match(f"[{members}]", character)),
        f"type {unicodedata.normalize('NFKC', character)!r}",
    )
    article = "an" if name[0] in "aeiou" else "a"
    return f"{article} {name} (U+{ord(character):04X}); {remedy}"


def misplaced_in_values(node: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[Any, str, bool]]:
    """Yield each text that holds a mistyped character, that character, and whether it is a key."""
    if isinstance(node, dict):
        for key, value in node.items():
            if key.startswith("x-") and not _has_own_names(keys):
                continue  # An anchor is checked where it is used.
            if key.is_plain and (found := LOOKALIKE.search(key)):
                yield key, found[0], True
            yield from misplaced_in_values(value, (*keys, key))
    elif isinstance(node, list):
        for item in node:
            yield from misplaced_in_values(item, (*keys, "-"))
    elif node and node.is_plain and not node.isascii() and (found := _misplaced(node, keys)):
        yield node, found[0], False


def _has_own_names(keys: tuple[str, ...]) -> bool:
    fields = keys[2:] if keys[:1] == ("targets",) else keys
    return any(key in _OWN_NAMES for key in fields)


def _misplaced(value: str, keys: tuple[str, ...]) -> re.Match[str] | None:
    named = tuple(key for key in keys if key != "-" and key not in _RULE_VALUES)
    field = named[-1] if named and not _has_own_names(keys) else ""
    is_citation = field == "source" and (named[0] != "targets" or "unsupported" in named[2:])
    if field in _PROSE_KEYS or is_citation:
        return None
    if found := _AS_SYNTAX.search(value):
        return found
    is_item = keys[-1:] == ("-",)
    if field in _PATH_KEYS:
        return re.search(rf"(?<=\.whl)[{COMMAS}]", value)
    if not _CHINESE.search(value):
        return LOOKALIKE.search(_HARMLESS.sub("", value))
    if (is_item or any(key in _CONDITIONS for key in keys)) and (found := _COMMA.search(value)):
        return found
    return _ZERO_WIDTH.search(value)


def misplaced_in_layout(lines: Sequence[str], literal: Container[int]) -> Iterator[tuple[int, str]]:
    """Yield the index and the character of each line with a look-alike in its indent or key."""
    for index, line in enumerate(lines):
        if index not in literal and (found := _IN_LAYOUT.match(line)):
            yield index, found[1]


def misplaced_in_line(line: str) -> str | None:
    """Find a look-alike outside the quotes, comment and prose of a line that YAML cannot parse."""
    found = LOOKALIKE.search(_NO_SYNTAX.sub("", line))
    return found[0] if found else None
