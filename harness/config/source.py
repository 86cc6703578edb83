"""The text of a YAML file. A comment may hold any bytes, so only keys and values are checked."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from harness.config.problems import Problems
from harness.errors import InputError

MAX_BYTES = 2 << 20

# YAML refuses these even in a comment, or ends the comment at them. So the parser gets a
# private-use character in place of each.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_PRIVATE_USE = 0xF0000
_MASKED = re.compile("[\U000f0000-\U000f009f\U000f2028\U000f2029\U000ffffe\U000fffff]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_LATIN = re.compile(r"[\xa1-\xff\u0131\u0160-\u017e\u03bc]|[\xe0-\xff]{2}")
_SAVE = "save the file as UTF-8"


class Source:
    def __init__(self, path: Path, problems: Problems) -> None:
        self._problems = problems
        data = _read_bytes(path, problems)
        encoding = json.detect_encoding(data)  # YAML has the same rule.
        text = data.decode(encoding, errors="replace").lstrip("\ufeff").rstrip("\x1a\x00")
        text = re.sub(r"\r+\n?", lambda ends: "\n" * (1 if "\n" in ends[0] else len(ends[0])), text)
        self.text = _CONTROL.sub(lambda found: chr(_PRIVATE_USE + ord(found[0])), text)
        self.lines = self.text.split("\n")
        self._is_damaged = "\ufffd" in text
        self._may_be_gbk = encoding == "utf-8" and (
            self._is_damaged or all(map(_is_also_gbk, _NOT_ASCII.findall(text)))
        )

    def line_of(self, piece: str, first_line: int, last_line: int) -> int:
        """Find the line of a piece of a value, which may span several lines."""
        numbers = range(first_line, min(last_line, len(self.lines)) + 1)
        return next((n for n in numbers if piece in self.lines[n - 1]), first_line)

    def check(self, value: str, first_line: int, last_line: int = 0) -> None:
        """Refuse the file if a value may not be the text that was typed."""
        for piece, message in () if value.isascii() else self._faults(value):
            raise self._problems.fatal(self.line_of(piece, first_line, last_line), message)

    def _faults(self, value: str) -> Iterator[tuple[str, str]]:
        if "\ufffd" in value:
            yield "\ufffd", f"{unmasked(value)!r} is not UTF-8; {_SAVE}"
        for mask in _MASKED.findall(value):
            yield mask, f"a control character (U+{ord(unmasked(mask)):04X}); delete it, and {_SAVE}"
        for run in filter(_is_also_gbk, _NOT_ASCII.findall(value)) if self._may_be_gbk else ():
            if self._is_damaged or not _is_word(run, value):
                chinese = run.encode().decode("gbk")
                message = f"this is {chinese!r} in GBK, but {run!r} (U+{ord(run[0]):04X}) in UTF-8"
                yield run, f"{message}; {_SAVE}, with a BOM if it is UTF-8 already"


def unmasked(text: str) -> str:
    """Put back the control characters of a piece of `Source.text`."""
    return _MASKED.sub(lambda found: chr(ord(found[0]) - _PRIVATE_USE), text)


def _read_bytes(path: Path, problems: Problems) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise problems.fatal(1, f"the file is over the limit of {MAX_BYTES >> 20} MiB; split it")
    return data


def _is_also_gbk(run: str) -> bool:
    """Whether the two UTF-8 bytes of each character are also a common Chinese character in GBK."""
    return all(ord(letter) < 0x800 and letter.encode()[1] >= 0xA1 for letter in run)


def _is_word(run: str, value: str) -> bool:
    """Whether a run is an accent or a sign in ASCII text, or a word in one other alphabet."""
    if _LATIN.fullmatch(run):
        return bool(re.search("[A-Za-z0-9]", value))
    alphabets = {unicodedata.name(letter, "?").split()[0] for letter in run}
    return len(run) > 2 and len(alphabets) == 1
