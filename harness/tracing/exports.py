"""The functions that the recording runtime exports for a wheel."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Collection, Iterable
from pathlib import Path

# The names that a library looks up while it runs are strings in its file.
_NAME = re.compile(rb"(?:acl[a-z]*[A-Z]|Hccl[A-Z]|Msprof[A-Z])\w*(?=\0)")
_PLANNER = "GetWorkspaceSize"
_ANSWERS = re.compile("Get|Query|Create|Malloc|Can[A-Z]")
# The wheel's graph compiler links to these, but an answer would decide between the chip's two paths.
_WITHHELD = {"aclGetCompileopt", "aclGetCompileoptSize"}


def named_functions(wheel: Path, libraries: Iterable[str]) -> set[str]:
    """The functions of CANN that a wheel may call, and a few words that only look like one."""
    with zipfile.ZipFile(wheel) as archive:
        return {name.decode() for file in libraries for name in _NAME.findall(archive.read(file))}


def exports_source(
    named: Collection[str], linked: Collection[str], available: Collection[str] | None
) -> str:
    """exports.c. `available` are the operators of a real CANN, and None stands for all.

    A function that should give an answer is left out unless the wheel links to it. The plugin then
    takes its own default for the chip, which a made-up answer would override.
    """
    names = {*linked, *(name for name in named if not _ANSWERS.search(name.removesuffix(_PLANNER)))}
    names.update(name for name in named if name.startswith("aclnn"))
    operators = {
        name.removesuffix(_PLANNER)
        for name in names
        if name.startswith("aclnn") or name.endswith(_PLANNER)
    }
    others = {name for name in names if name.removesuffix(_PLANNER) not in operators} - _WITHHELD
    lines = [f"OPERATOR({name})" for name in operators if available is None or name in available]
    lines += [
        f"{'UNANSWERED' if _ANSWERS.search(name) else 'IGNORED'}({name})"
        for name in others
        if re.fullmatch(r"\w+", name, re.ASCII)
    ]
    return "\n".join(['#include "runtime.h"', *sorted(lines), ""])
