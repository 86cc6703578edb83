"""Whether a wheel suits a cell's architecture and Python, by the rules that pip uses."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet

_ANY_PYTHON = range(5, 30)
_OLD_NAMES = {5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014"}


@functools.cache
def _platforms(arch: str) -> list[str]:
    """The oldest glibc comes first, since the image's is not known until it has been pulled."""
    platforms = []
    for glibc in range(5, 60):
        platforms.append(f"manylinux_2_{glibc}_{arch}")
        if glibc in _OLD_NAMES:
            platforms.append(f"{_OLD_NAMES[glibc]}_{arch}")
    return [*platforms, f"linux_{arch}"]


@functools.cache
def _supported(arch: str, minor: int) -> dict[tags.Tag, int]:
    """CPython's tags on that platform, each with its place in the order of preference."""
    version, interpreter = (3, minor), f"cp3{minor}"
    abi = f"{interpreter}m" if minor < 8 else interpreter
    every = (
        *tags.cpython_tags(version, [abi], _platforms(arch)),
        *tags.compatible_tags(version, interpreter, _platforms(arch)),
    )
    return {tag: rank for rank, tag in reversed(list(enumerate(every)))}


def tag_rank(wheel: Iterable[tags.Tag], arch: str, python: str) -> int | None:
    """Lower is better, and None means that pip would refuse it. An empty `python` is any."""
    ranks = (
        _supported(arch, minor).get(tag)
        for tag in wheel
        for minor in ([int(python.split(".")[1])] if python else _pythons_of(tag))
    )
    return min((rank for rank in ranks if rank is not None), default=None)


def _pythons_of(tag: tags.Tag) -> list[int]:
    """A Python that would take the tag, if any would."""
    minor = tag.interpreter[3:]
    return [int(minor)] if minor.isdecimal() and int(minor) in _ANY_PYTHON else [11]


@functools.cache
def python_fits(requires_python: str | None, python: str) -> bool:
    """Whether some release of that Python meets Requires-Python. Like pip, ignore a broken one."""
    try:
        wanted = SpecifierSet(requires_python or "")
    except InvalidSpecifier:
        return True
    return not python or any(f"{python}.{patch}" in wanted for patch in range(30))
