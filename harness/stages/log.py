"""A stage's log: written as it arrives, without credentials, and bounded in size."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.redaction import Redactor

MAX_LOG = 64 << 20
_TAIL = 1 << 20
_LONGEST_LINE = 1 << 16
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0a-\x1f\x7f-\x9f]")
_TROUBLE = re.compile(
    r"\berror\b\s*[:\[]|\w(Error|Exception): |^CMake Error|^E: |undefined (reference|symbol)"
    r"|\bfatal\b|command not found|No such file|\bKilled\b|\u9519\u8bef",
    re.IGNORECASE,
)


def printable(text: str) -> str:
    """Text that cannot move the cursor or recolour a terminal."""
    return _CONTROL.sub("", text.replace("\t", "    "))


class Log:
    """Past the limit only the last part is kept, and written when the log closes."""

    def __init__(
        self, path: Path, redactor: Redactor, echo: Callable[[bytes], None], limit: int = MAX_LOG
    ) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # Another run may still be writing to the old file.
        self.path = path
        self._file = path.open("wb", buffering=0)
        self._redactor = redactor
        self._echo = echo
        self._room = limit
        self._partial = b""
        self._tail = bytearray()
        self._dropped = 0

    def write(self, data: bytes) -> None:
        # Whole lines only, so that no secret is split between two pieces.
        data = self._partial + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if len(data) - end > 2 * _LONGEST_LINE:
            data = self._redactor.data(data)
            end = max(len(data) - _LONGEST_LINE, 0)
        self._partial = data[end:]
        if end:
            self._emit(data[:end])

    def say(self, text: str) -> None:
        self.end_line()
        self.write(text.encode(errors="replace") + b"\n")

    def end_line(self) -> None:
        """Write out a last line that a program left unfinished."""
        if self._partial:
            self.write(b"\n")

    def close(self) -> None:
        if self._file.closed:
            return
        with self._file:
            self._emit(self._partial)
            if self._dropped:
                self._file.write(f"\n[cann-matrix: {self._dropped} bytes left out]\n".encode())
            self._file.write(self._tail)

    def search(self, pattern: str) -> str | None:
        """The first line so far that matches."""
        form = re.compile(pattern)
        self.end_line()
        rest = self._tail.decode(errors="replace")
        for lines in (read_lines(self.path), rest.splitlines()):
            if found := next(filter(form.search, lines), None):
                return found.strip()[:300]
        return None

    def _emit(self, data: bytes) -> None:
        data = self._redactor.data(data)
        self._echo(data)
        head, rest = data[: self._room], data[self._room :]
        self._file.write(head)
        self._room -= len(head)
        self._tail += rest
        if (excess := len(self._tail) - _TAIL) > 0:
            del self._tail[:excess]
            self._dropped += excess


def read_lines(path: Path) -> Iterator[str]:
    """A log's lines, whatever its bytes and however long they are."""
    with path.open("rb") as file:
        while line := file.readline(4096):
            yield printable(line.decode(errors="replace")).rstrip()


def excerpt(path: Path, most: int = 12) -> list[str]:
    """The lines that matter: the first errors, each with what follows it; else the end."""
    chosen: list[str] = []
    last: deque[str] = deque(maxlen=most)
    following = 0
    for line in filter(None, read_lines(path)):
        if _TROUBLE.search(line) and "warning" not in line.lower():
            following = 3
        if following:
            following -= 1
            chosen.append(line)
            if len(chosen) == most:
                break
        last.append(line)
    return [line[:300] for line in chosen or last]


def headline(lines: list[str]) -> str:
    """The one line of an excerpt to quote in a reason."""
    for number, line in enumerate(lines):
        if _TROUBLE.search(line):
            more = lines[number + 1 : number + 2] if line.endswith(":") else []
            return " ".join(part.strip() for part in (line, *more))
    return lines[-1].strip() if lines else ""
