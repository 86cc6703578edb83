"""A stage's log: written as it arrives, without secrets, and bounded in size."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.redaction.redactor import MaskedStream, Redactor
from harness.text import printable

MAX_LOG = 64 << 20
ENDLESS = 1 << 30
_TAIL = 1 << 20
_QUOTED_SOURCE = re.compile(r" +\d* \|( |$)", re.MULTILINE)


class Log:
    """Past the limit only the last part is kept, and written when the log closes."""

    def __init__(
        self, path: Path, redactor: Redactor, echo: Callable[[bytes], None], limit: int = MAX_LOG
    ) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # Another run may still be writing to the old file.
        self.path = path
        self._file = path.open("wb", buffering=0)
        self._stream = MaskedStream(redactor)
        self._echo = echo
        self._room = limit
        self._tail = bytearray()
        self._dropped = 0
        self._written = time.monotonic()
        self.size = 0

    @property
    def is_flooded(self) -> bool:
        """Past its limit, and still growing."""
        return not self._room and time.monotonic() - self._written < 5

    def write(self, data: bytes) -> None:
        self.size += len(data)
        self._written = time.monotonic()
        if masked := self._stream.feed(data):
            self._emit(masked)

    def say(self, text: str) -> None:
        self.end_line()
        self.write(text.encode(errors="replace") + b"\n")

    def end_line(self) -> None:
        """Write out a last line that a program left unfinished."""
        if self._stream.unfinished:
            self.write(b"\n")

    def close(self) -> None:
        if self._file.closed:
            return
        with self._file:
            self._emit(self._stream.rest())
            if self._dropped:
                self._file.write(f"\n[cann-matrix: {self._dropped} bytes left out]\n".encode())
            self._file.write(self._tail)

    def search(self, pattern: str) -> str | None:
        """The first line so far that matches."""
        return next(self.matching(pattern), None)

    def matching(self, pattern: str) -> Iterator[str]:
        """The lines so far that match, except source code that a compiler quotes."""
        form = re.compile(pattern, re.MULTILINE)
        self.end_line()
        for block in itertools.chain(read_blocks(self.path), [_readable(bytes(self._tail))]):
            end = 0
            while found := form.search(block, end):
                start = block.rfind("\n", 0, found.start()) + 1
                end = block.find("\n", found.start()) + 1 or len(block)
                if not _QUOTED_SOURCE.match(block, start):
                    yield block[start:end].strip()[:300]

    def _emit(self, data: bytes) -> None:
        self._echo(data)
        head, rest = data[: self._room], data[self._room :]
        self._file.write(head)
        self._room -= len(head)
        self._tail += rest
        if (excess := len(self._tail) - _TAIL) > 0:
            del self._tail[:excess]
            self._dropped += excess


def _readable(data: bytes) -> str:
    text = data.decode(errors="replace")
    if text.replace("\n", "").isprintable():
        return text
    return "\n".join(map(printable, text.split("\n")))


def read_blocks(path: Path) -> Iterator[str]:
    """A log in pieces of whole lines, whatever its bytes and however long the lines are."""
    with path.open("rb") as file:
        while data := file.read(1 << 18) + file.readline(4096):
            yield _readable(data)
