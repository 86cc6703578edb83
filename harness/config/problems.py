"""Mistakes in a file, gathered so that all of them are reported at once."""

from __future__ import annotations

import copy
from pathlib import Path

from harness.config.characters import LOOKALIKE, describe_lookalike
from harness.errors import InputError
from harness.redaction.patterns import hide_secrets

_MOST_SHOWN = 100


class Located:
    """A value that knows where it was written."""

    file: Path
    line: int


class Problems:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._errors: dict[tuple[str, int, str], None] = {}
        self._warnings: dict[tuple[str, int, str], None] = {}

    def in_file(self, file: Path) -> Problems:
        """The same list of mistakes, for which a bare line number is one of this file."""
        other = copy.copy(self)
        other.file = file
        return other

    def error(self, where: object, message: str) -> None:
        """`where` is a Located value or a line number."""
        self._errors[self._place(where, message)] = None

    def warn(self, where: object, message: str) -> None:
        self._warnings[self._place(where, message)] = None

    def fatal(self, where: object, message: str) -> InputError:
        """The error to raise for a mistake that reading cannot go on from."""
        self.error(where, message)
        return self._exception()

    @property
    def count(self) -> int:
        return len(self._errors)

    @property
    def first_message(self) -> str:
        """Without its place, for input that came from no file."""
        return next(iter(self._errors))[2]

    @property
    def warnings(self) -> list[str]:
        return [f"{file}:{line}: warning: {text}" for file, line, text in sorted(self._warnings)]

    def raise_errors(self) -> None:
        if self._errors:
            raise self._exception()

    def _place(self, where: object, message: str) -> tuple[str, int, str]:
        message = hide_secrets(message)
        if isinstance(where, str) and "(U+" not in message:
            # A quoted value or a path may hold any character, but here the value was refused.
            named = (
                c for c in LOOKALIKE.findall(where) if repr(c)[1:-1] in message or c in message
            )
            if character := next(named, None):
                message += f". The value holds {describe_lookalike(character)}"
        if len(message) > 500:
            message = f"{message[:200]} ... {message[-250:]}"
        if isinstance(where, Located):
            return str(where.file), where.line, message
        return str(self.file), where if isinstance(where, int) else 1, message

    def _exception(self) -> InputError:
        lines = [f"{file}:{line}: {text}" for file, line, text in sorted(self._errors)]
        if len(lines) == 1:
            return InputError(lines[0])
        rest = [f"... and {len(lines) - _MOST_SHOWN} more"] if len(lines) > _MOST_SHOWN else []
        heading = f"{len(lines)} mistakes in {' and '.join(sorted({e[0] for e in self._errors}))}"
        return InputError("\n".join([heading, *lines[:_MOST_SHOWN], *rest]))
