"""YAML as typed: every scalar stays text, and every value remembers its line."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml

from harness.config.problems import Located, Problems
from harness.errors import InputError

MAX_BYTES = 2 << 20
MAX_DEPTH = 32
MAX_VALUES = 500_000  # Counted with every alias written out.

_TOO_DEEP = f"nesting is over the limit of {MAX_DEPTH} levels; flatten it"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PLAIN_TAGS = {None, "!"} | {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq")
}
_HINTS = (
    (r"^ *\t", "indent with spaces, not tabs"),
    (r"^ *```", "remove the Markdown fence that was copied with it"),
    (r"\xa0", "retype the spaces here: one is a no-break space, as web pages have"),
    (r"[\uff1a\uff0c\u3000]", "use ASCII ':', ',' and spaces, not their full-width forms"),
    (r"\{\{", "put quotes around a value that holds ${{ }}"),
    (r"[:\[,] *[>!*@%`]", "put quotes around a value that starts with > ! * @ % or `"),
)


class Text(Located, str):
    pass


class Empty(Text):
    """A key with nothing after it, `~` or `null`."""


class Map(Located, dict[Text, Any]):
    pass


class Seq(Located, list[Any]):
    pass


L = TypeVar("L", bound=Located)


def placed(value: L, like: object) -> L:
    """Give a derived value the place of the one that it came from."""
    value.file, value.line = getattr(like, "file", Path()), getattr(like, "line", 1)
    return value


def locate(written: str, resolved: str) -> Path:
    """A path from a file, made relative to that file's folder."""
    base: Path = getattr(written, "file", Path())
    return (base.parent / Path(resolved).expanduser()).resolve()


def load_document(path: Path, problems: Problems) -> Any:
    """The file's one document; None when it has none."""
    text = read_text(path, problems)
    try:
        return _Composer(yaml.parse(text, _LOADER), path, problems).document()
    except yaml.MarkedYAMLError as error:
        if error.problem_mark and "nesting depth" in str(error.problem):  # libyaml's own limit.
            raise problems.fatal(error.problem_mark.line + 1, _TOO_DEEP) from None
        lines = text.split("\n")
        marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
        line = min(marks[0], len(text.rstrip().split("\n")) - 1)
        hints = [
            h for form, h in _HINTS for n in marks if re.search(form, "".join(lines[n : n + 1]))
        ]
        begun = f" ({error.context} from line {marks[-1] + 1})" if marks[-1] != line else ""
        remedy = hints[0] if hints else "check the indentation, brackets and quotes"
        message = f"not valid YAML: {error.problem}{begun} at {lines[line].strip()!r}; {remedy}"
        raise problems.fatal(line + 1, message) from None


def read_text(path: Path, problems: Problems) -> str:
    """A text file of the user's, with plain line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise problems.fatal(1, f"the file is over the limit of {MAX_BYTES >> 20} MiB; split it")
    # Bytes of another encoding do no harm in a comment; in a value they are reported later.
    text = data.decode(guess_encoding(data), errors="replace").lstrip("\ufeff")
    text = re.sub(r"\r+\n|\r", "\n", text).rstrip("\x1a\x00")
    if control := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]", text):
        message = f"control character {control[0]!r}; save the file as plain UTF-8 text"
        raise problems.fatal(text.count("\n", 0, control.start()) + 1, message)
    return text


def guess_encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(data) > 1 and data[:2].count(0) == 1:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


class _Composer:
    """Builds values from parser events, so that each limit is met before the work is done."""

    def __init__(self, events: Iterator[Any], path: Path, problems: Problems) -> None:
        self._events = events
        self._path = path
        self._problems = problems
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = 0
        self._deepest = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._node(event, 1)
                if isinstance(value, Empty):
                    continue
                if found is not None:
                    message = "a second YAML document; remove the '---', and list the blocks"
                    raise self._problems.fatal(value, message)
                found = value
        return found

    def _node(self, event: Any, depth: int) -> Any:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = f"*{event.anchor} names no finished anchor above it; define or quote it"
                raise self._problems.fatal(line, message)
            value, size, height = self._anchors[event.anchor]
            self._count(size, depth + height, line)
            return value
        before, deepest, self._deepest = self._values, self._deepest, 0
        self._count(1, depth, line)
        if event.tag not in _PLAIN_TAGS:
            message = f"YAML reads {event.tag!r} as a tag; put quotes around the value"
            self._problems.error(line, message)
        if isinstance(event, yaml.ScalarEvent):
            empty = not event.style and not event.tag and event.value in ("", "~", "null")
            value = (Empty if empty else Text)(event.value)
            if "\ufffd" in value:
                self._problems.error(line, f"{event.value!r} is not UTF-8; save the file as UTF-8")
        elif isinstance(event, yaml.SequenceStartEvent):
            value = Seq(self._children(depth))
        else:
            value = self._mapping(list(self._children(depth)))
        value.file, value.line = self._path, line
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - before, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _count(self, size: int, depth: int, line: int) -> None:
        self._values += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._problems.fatal(line, _TOO_DEEP)
        if self._values > MAX_VALUES:
            message = (
                f"with its aliases expanded, the file is over the limit of {MAX_VALUES:,} values"
            )
            raise self._problems.fatal(line, f"{message}; nest fewer aliases")

    def _children(self, depth: int) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _mapping(self, children: list[Any]) -> Map:
        mapping = Map()
        first: dict[Text, int] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Text):
                self._problems.error(key, "a key must be text; put quotes around {{ }} or [ ]")
            elif key in first:
                message = f"duplicate key {str(key)!r}, first used on line {first[key]}; keep one"
                self._problems.error(key, message)
            elif key == "<<":
                first[key] = key.line
                for source in value if isinstance(value, Seq) else [value]:
                    if not isinstance(source, Map):
                        self._problems.error(key, "<< merges mappings only; write <<: *anchor")
                        continue
                    for name, inherited in source.items():
                        mapping.setdefault(name, inherited)
            else:
                first[key] = key.line
                mapping[key] = value
        return mapping
