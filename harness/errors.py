"""Failures that end a command, each with its exit code. A failed cell is a result, not one of these."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class HarnessError(Exception):
    exit_code: int


class InputError(HarnessError):
    """A file or an option is wrong."""

    exit_code = 2


class NothingToRunError(HarnessError):
    exit_code = 3


class InfrastructureError(HarnessError):
    """The harness's surroundings broke. Never a verdict on the software under test."""

    exit_code = 4


class Interrupted(HarnessError):
    exit_code = 130


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a slip for."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word.casefold(), folded, n=1, cutoff=0.7)
    return folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A remedy for an unknown word: the likely one, else all of them."""
    known = list(choices)
    if guess := closest(word, known):
        return f"did you mean {str(guess)!r}?"
    if not known:
        return "there are none"
    return "choose from " + ", ".join(known[:20]) + (", ..." if len(known) > 20 else "")
