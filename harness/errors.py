"""Failures that end a command, each with its exit code. A failed cell is a result, not one of these."""

from __future__ import annotations

import difflib
import errno
from collections.abc import Iterable

from harness.messages import message

_FULL = (errno.ENOSPC, errno.EDQUOT)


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


class ConnectionLostError(InfrastructureError):
    """The engine or a worker went away in mid-work, so another try may succeed."""


class Interrupted(HarnessError):
    exit_code = 130


def describe_os_error(error: OSError) -> str:
    where = f": {error.filename}" if error.filename else ""
    if error.errno in _FULL:
        return message("run.no_space", cause=f"{error.strerror}{where}")
    return f"{error.strerror}{where}" if error.strerror else str(error)


def unwritable(option: str, folder: object, error: OSError) -> HarnessError:
    """A full disk is no mistake of the user's."""
    if error.errno in _FULL:
        return InfrastructureError(f"{option} {folder}: {describe_os_error(error)}")
    return InputError(f"{option} {folder}: {error.strerror}; choose another folder")


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a slip for."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word.casefold(), folded, n=1, cutoff=0.7)
    return folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A remedy for an unknown word: the likely one, else all of them."""
    known = list(choices)
    if guess := closest(word, known):
        return message("run.did_you_mean", guess=repr(str(guess)))
    if not known:
        return message("run.no_choices")
    return message("run.choices", choices=", ".join(known[:20]) + (", ..." if known[20:] else ""))
