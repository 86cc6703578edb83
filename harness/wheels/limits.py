"""Limits on what a wheel unpacks to, so that reading it takes bounded memory and time."""

from __future__ import annotations

import zipfile
from collections.abc import Sequence
from typing import NamedTuple

from harness.messages import message

MIB = 1 << 20
MOST_MEMBERS = 200_000


class LimitError(ValueError):
    """The wheel may be sound, but it is too large to read."""


class Limit(NamedTuple):
    kind: str
    each: int
    total: int


ANY_FILE = Limit(message("wheels.file"), 4096 * MIB, 16384 * MIB)
MODULE = Limit(message("wheels.python_module"), 6 * MIB, 128 * MIB)
METADATA = Limit(message("wheels.metadata_file"), 2 * MIB, 16 * MIB)
OPERATOR_TABLE = Limit(message("wheels.operator_table"), 16 * MIB, 128 * MIB)


def check_count(count: int, most: int, subject: str, unit: str) -> None:
    if count > most:
        raise LimitError(
            message(
                "wheels.too_many", subject=subject, count=f"{count:,}", unit=unit, most=f"{most:,}"
            )
        )


def check_sizes(wheel: zipfile.ZipFile, members: Sequence[str], limit: Limit) -> None:
    """Raises LimitError. Only the zip's directory is read."""
    sizes = [wheel.getinfo(member).file_size for member in members]
    for member, size in zip(members, sizes, strict=True):
        if size > limit.each:
            raise LimitError(
                message(
                    "wheels.member_too_large",
                    member=member,
                    size=f"{size:,}",
                    most=f"{limit.each // MIB:,}",
                    kind=limit.kind,
                )
            )
    if sum(sizes) > limit.total:
        raise LimitError(
            message(
                "wheels.members_too_large",
                kind=limit.kind,
                size=f"{sum(sizes):,}",
                most=f"{limit.total // MIB:,}",
            )
        )


def read_member(wheel: zipfile.ZipFile, member: str) -> bytes:
    """Unpack no more than the size in the zip's directory, even if that size is wrong."""
    with wheel.open(member) as file:
        return file.read(wheel.getinfo(member).file_size + 1)
