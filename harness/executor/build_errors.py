"""Read the errors of compilers, linkers, CMake, make, pip and uv: their kind, subject and place."""

from __future__ import annotations

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from harness.decoding import TYPED_LOADER
from harness.files import DATA

_AROUND = 3000  # The text on each side of an error that is kept with it.
_REACH = 300  # How far a mark may extend on each side of its word.
_LONGEST_MESSAGE = 1500
_MOST_OF_A_TOOL = 8
_MOST_TRIES = 200  # For each word in a block, so that a flood of other errors costs little.
# A build prints harmless errors too, so these tools go before any other, and in this order.
_FIRST = ("compiler", "linker")
_QUOTES = str.maketrans(dict.fromkeys('\u2018\u2019\u201c\u201d`"', "'"))
_MARGIN = re.compile(r"\s*(?:\d+\.\d+ |[\u2502\u251c\u2570\u2500\u25b6>]+ )?")
_BUILD_WORDS = (
    'setup.py", line',
    "build_meta.py",
    "subprocess-exited",
    "setuptools-scm",
    "pip-build-env",
    "Getting requirements",
    "Preparing metadata",
    "Building wheel",
    "Could not install packages",
    "Failed building",
    "Failed to build",
    "running build",
    "CMake Error",
    "make: ***",
    "]: ***",
    "ninja: build stopped",
    "failed to solve",
    "returned a non-zero code",
    "[end of output]",
    # Only a build says these, so one pasted line is enough.
    "pip._vendor",
    "pip show",
    "CUDA_HOME",
    "Unknown runtime environment",
    "Ninja is required",
    "CMake executable",
)


@dataclass(frozen=True, kw_only=True)
class BuildError:
    tool: str
    kind: str
    """One of the tool's kinds in data/build_errors.yaml, or "other"."""
    subject: str
    """The header, name, library, command or requirement that it is about. It may be empty."""
    place: str
    """The file that the tool was reading. It may be empty."""
    message: str
    """What the tool said, on one line and with plain quotes."""
    incidental: bool
    """A build may go on after it."""
    log: int
    line: int
    before: str
    after: str
    """The log from the start of the message. `before` ends there."""

    @property
    def in_build(self) -> bool:
        """Whether the output of a build is beside it."""
        return _shows_build(self.before + self.after)

    @property
    def lines(self) -> list[str]:
        """The line that holds it, and those that follow."""
        return (self.before.rpartition("\n")[2] + self.after).split("\n")

    @property
    def summary(self) -> str:
        """The line to quote. The first line of CMake or of a conflict says too little."""
        return self.message if self.tool == "cmake" or self.kind == "conflict" else self.lines[0]


@dataclass(frozen=True)
class _Tool:
    name: str
    words: list[str]
    mark: re.Pattern[str]
    lines: int
    kinds: dict[str, list[str]]
    end: str = ""
    incidental: bool = False
    in_build: bool = False

    def marks(self, text: str, start: int, stop: int) -> list[re.Match[str]]:
        found: dict[int, re.Match[str]] = {}
        for word in self.words:
            for at in itertools.islice(_positions(word, text, start, stop), _MOST_TRIES):
                reach = max(at - _REACH, 0)
                first = max(text.rfind("\n", reach, at) + 1, reach)
                last = text.find("\n", at, at + _REACH)
                for match in self.mark.finditer(text, first, at + _REACH if last < 0 else last):
                    if match.start() < at + len(word) and at <= match.end() + _REACH // 2:
                        found[match.start()] = match
                if len(found) >= _MOST_OF_A_TOOL * len(self.words):
                    break
        return [found[position] for position in sorted(found)]

    def message(self, after: str, head: int, prefix_length: Callable[[str], int]) -> str:
        """Join an error's lines. `head` is the length of its mark."""
        first, *rest = after[:_LONGEST_MESSAGE].split("\n")[: self.lines]
        rest = [_MARGIN.sub("", line[prefix_length(line) :], 1) for line in rest]
        text = " ".join([first, *rest])
        # In a paste that lost its line breaks, the next error is on the same line.
        if end := (re.compile(self.end) if self.end else self.mark).search(text, head):
            text = text[: end.start()]
        return " ".join(text.translate(_QUOTES).split())

    def classify(self, message: str) -> tuple[str, str]:
        for kind, patterns in self.kinds.items():
            for pattern in patterns:
                if match := re.search(pattern, message):
                    parts = [part for part in match.groups() if part]
                    # A member and its scope become one name.
                    return kind, "::".join(parts if "scope" in match.re.groupindex else parts[::-1])
        return "other", ""


@functools.cache
def _tools() -> list[_Tool]:
    data: dict[str, Any] = yaml.load((DATA / "build_errors.yaml").read_bytes(), TYPED_LOADER)[
        "tools"
    ]
    return [
        _Tool(name, **{**entry, "mark": re.compile(entry["mark"])}) for name, entry in data.items()
    ]


def _positions(word: str, text: str, start: int, stop: int) -> Iterator[int]:
    while 0 <= (start := text.find(word, start)) < stop:
        yield start
        start += len(word)


def _shows_build(text: str) -> bool:
    return any(word in text for word in _BUILD_WORDS)


class ErrorReader:
    """Keeps the first few errors of each tool. Call `feed` with the blocks of a log."""

    def __init__(self, prefix_length: Callable[[str], int] = lambda _: 0) -> None:
        """`prefix_length` measures what a launcher or a CI system put before a line."""
        self._prefix_length = prefix_length
        self._found: list[BuildError] = []
        self._text = ""
        self._done = self._log = 0
        self._line = 1

    def start(self, log: int) -> None:
        """Go on to another log."""
        self._found = self.errors()
        self._text, self._done, self._log, self._line = "", 0, log, 1

    def feed(self, block: str) -> None:
        self._text += block
        stop = len(self._text) - _AROUND  # The rest waits for the text that follows it.
        if stop > self._done:
            self._found = self._read(stop)
            cut = max(stop - _AROUND, 0)
            self._line += self._text.count("\n", 0, cut)
            self._text, self._done = self._text[cut:], stop - cut

    def errors(self) -> list[BuildError]:
        """List the errors in the order of the logs."""
        return self._read(len(self._text))

    def _read(self, stop: int) -> list[BuildError]:
        text = self._text
        found: list[tuple[int, BuildError]] = []
        counts = Counter(error.tool for error in self._found)
        # Most lines differ only in their numbers, so this is much shorter to search.
        lines = set(text.encode(errors="replace").translate(None, b"0123456789").splitlines())
        distinct = b"\n".join(lines).decode()
        for tool in _tools():
            room = _MOST_OF_A_TOOL - counts[tool.name]
            has_word = room and any(word in distinct for word in tool.words)
            if has_word and (not tool.in_build or _shows_build(distinct)):
                marks = tool.marks(text, self._done, stop)
                errors = ((mark.start(), self._error(tool, mark)) for mark in marks)
                real = (pair for pair in errors if not tool.in_build or pair[1].in_build)
                found += itertools.islice(real, room)
        return [*self._found, *(error for _, error in sorted(found, key=lambda pair: pair[0]))]

    def _error(self, tool: _Tool, mark: re.Match[str]) -> BuildError:
        text, start = self._text, mark.start()
        after = text[start : start + _AROUND]
        message = tool.message(after, len(mark[0]), self._prefix_length)
        kind, subject = tool.classify(message)
        return BuildError(
            tool=tool.name,
            kind=kind,
            subject=subject,
            place=mark.groupdict().get("place") or "",
            message=message,
            incidental=tool.incidental,
            log=self._log,
            line=self._line + text.count("\n", 0, start),
            before=text[max(start - _AROUND, 0) : start],
            after=after,
        )


def first_error(errors: Sequence[BuildError]) -> BuildError | None:
    """Choose the error that stopped the build, and not the noise around it."""
    order = {tool: rank for rank, tool in enumerate(_FIRST)}
    stopping = (error for error in errors if not error.incidental)
    return min(stopping, key=lambda error: order.get(error.tool, len(order)), default=None)
