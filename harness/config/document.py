"""YAML as typed: every scalar stays text, and every value remembers its line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml

from harness.config import characters
from harness.config.problems import Located, Problems
from harness.config.source import Source, unmasked
from harness.decoding import TYPED_LOADER

MAX_DEPTH = 32
MAX_VALUES = 500_000  # Counted with every alias written out.

_TOO_DEEP = f"nesting is over the limit of {MAX_DEPTH} levels; flatten it"
_PLAIN_TAGS = {None, "!"} | {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq")
}
_HINTS = (
    (r"^ *\t", "indent with spaces, not tabs"),
    (r"^ *```", "remove the Markdown fence that was copied with it"),
    (r"\{\{", "put quotes around a value that holds ${{ }}"),
    (r"[:\[,] *[>!*@%`]", "put quotes around a value that starts with > ! * @ % or `"),
)


class Text(Located, str):
    is_plain = False
    """It was written with no quotes, and not as a block."""
    last_line = 1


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
    problems = problems.in_file(path)
    source = Source(path, problems)
    composer = _Composer(source, path, problems)
    try:
        document = composer.document()
    except yaml.MarkedYAMLError as error:
        raise problems.fatal(*_explain(error, source, composer, problems)) from None
    mistyped = [] if source.text.isascii() else list(characters.misplaced_in_values(document))
    for value, character, is_key in mistyped:
        message = f"{str(value)!r} holds {characters.describe_lookalike(character)}"
        if not is_key:
            message += ". To keep the character, put the whole value in ASCII quotes"
        problems.error(source.line_of(character, value.line, value.last_line), message)
    if mistyped:
        problems.raise_errors()  # Any further mistake might only follow from these.
    return document


def _explain(
    error: yaml.MarkedYAMLError, source: Source, composer: _Composer, problems: Problems
) -> tuple[int, str]:
    """Give the line and the message for a syntax error. Earlier causes go to `problems`."""
    if error.problem_mark and "nesting depth" in str(error.problem):  # libyaml's own limit.
        return error.problem_mark.line + 1, _TOO_DEEP
    lines = source.lines
    marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
    line = min(marks[0], source.text.rstrip("\n \t").count("\n"))
    # The parser often stops on a later line than the one with the wrong character.
    mistyped = list(characters.misplaced_in_layout(lines[: line + 1], composer.literal_lines))
    for index in range(min(composer.last_line - 1, line), line + 1):
        source.check(re.split(r"(?:^| )#", lines[index])[0], index + 1)
        if not mistyped and index not in composer.literal_lines:
            character = characters.misplaced_in_line(lines[index])
            mistyped = [(index, character)] if character else []
    causes = [
        (
            index + 1,
            f"{unmasked(lines[index]).strip(' ')!r} holds {characters.describe_lookalike(character)}",
        )
        for index, character in mistyped
    ]
    for cause in causes:
        problems.error(*cause)
    if causes:
        return causes[0]
    hints = [h for form, h in _HINTS for n in marks if re.search(form, "".join(lines[n : n + 1]))]
    begun = f" ({error.context} from line {marks[-1] + 1})" if marks[-1] != line else ""
    remedy = hints[0] if hints else "check the indentation, brackets and quotes"
    written = unmasked(lines[line]).strip()
    return line + 1, f"not valid YAML: {error.problem}{begun} at {written!r}; {remedy}"


class _Composer:
    """Builds values from parser events, so that each limit is met before the work is done."""

    def __init__(self, source: Source, path: Path, problems: Problems) -> None:
        self.last_line = 1
        """Where the latest value starts."""
        self.literal_lines: set[int] = set()
        """The indexes of the lines inside block scalars."""
        self._source = source
        self._events: Iterator[Any] = yaml.parse(source.text, TYPED_LOADER)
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
                    message = (
                        "a second YAML document starts here; remove the "
                        "'---', and write the blocks as a list"
                    )
                    raise self._problems.fatal(value, message)
                found = value
        return found

    def _node(self, event: Any, depth: int) -> Any:
        line = self.last_line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = (
                    f"*{event.anchor} does not refer to a complete anchor above "
                    "it; define the anchor, or put quotes around the value"
                )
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
            value = self._scalar(event, line)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = Seq(self._children(depth))
        else:
            value = self._mapping(list(self._children(depth)))
        value.file, value.line = self._path, line
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - before, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _scalar(self, event: Any, line: int) -> Text:
        empty = not event.style and not event.tag and event.value in ("", "~", "null")
        value = (Empty if empty else Text)(event.value)
        value.is_plain, value.last_line = not event.style, event.end_mark.line + 1
        if event.style in ("|", ">"):
            self.literal_lines.update(range(line, event.end_mark.line))
        self._source.check(value, line, value.last_line)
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
