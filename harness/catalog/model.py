"""The shape of a catalog file. The built-in files and a user's have the same one."""

from __future__ import annotations

import re
from typing import Annotated, Any

from pydantic import Field

from harness.catalog.versions import parse_cann
from harness.config.conditions import Rule
from harness.config.fields import (
    Flag,
    Line,
    Many,
    Number,
    Prose,
    Section,
    line,
    matching,
    scalar,
    shown,
)


def _pattern(value: Any) -> str:
    try:
        re.compile(f"(?:{line(value)})")
    except re.error as error:
        raise ValueError(f"{shown(value)} is not a regular expression: {error}") from None
    return line(value)


Pattern = Annotated[str, scalar(_pattern)]
Cann = Annotated[str, scalar(lambda value: parse_cann(line(value)).text)]
Python = Annotated[str, matching(r"3\.\d+", "a Python version; write it like 3.10")]
Version = Annotated[
    str, matching(r"\d+(\.\d+)*\.?((a|b|rc|post)\d+)?", "a version; write it like 2.9.0.post2")
]
FileName = Annotated[
    str, matching(r"(\w|\$\{\{ *\w+ *\}\})([\w.+-]|\$\{\{ *\w+ *\}\})*", "a plain file name")
]
Token = Annotated[
    str, matching(r"[a-z0-9][a-z0-9_.]*", "a name; use lower-case letters and digits")
]


class Fact(Section):
    source: Prose = ""


class CatalogRule(Fact, Rule):
    for_: Line = Field("", alias="for")
    """The `catalog` key of the targets that it applies to. All, when absent."""


class ChipFamily(Fact):
    names: Many[Pattern] = Field(default_factory=list)
    reported: Many[Pattern] = Field(default_factory=list)
    soc_version: Line = ""
    nodes: Many[Token] = Field(default_factory=list)
    """The files in /dev that a container needs beside each card's own."""
    together: Number = 1
    """The fewest chips that a container can have."""
    shares_host_memory: Flag = False


class Release(Fact):
    cann: Cann = ""
    aliases: Many[Line] = Field(default_factory=list)
    folder: Line | None = None


class Pair(Fact):
    for_: Line = Field("", alias="for")
    plugin: Version = ""
    framework: Version = ""
    cann: Cann = ""
    python: Many[Python] = Field(default_factory=list)
    chips: Many[Line] = Field(default_factory=list)
    """The families that it is documented for. All, when absent."""
    also: Many[Line] = Field(default_factory=list)


class Image(CatalogRule):
    image: Line = ""
    os: Many[Token] = Field(default_factory=list)
    python: Many[Python] = Field(default_factory=list)


class System(Fact):
    image: Line = ""
    python: Many[Python] = Field(default_factory=list)


class InstallerRule(CatalogRule):
    package: Annotated[str, matching("toolkit|kernels|nnal", "toolkit, kernels or nnal")] = ""
    file: FileName = ""
    folder: Line = ""


class Requirements(CatalogRule):
    install: Many[Line] = Field(default_factory=list)


class Statement(CatalogRule):
    reason: Line = ""


class CatalogFile(Section):
    chips: dict[Token, ChipFamily] = Field(default_factory=dict)
    releases: Many[Release] = Field(default_factory=list)
    pairs: Many[Pair] = Field(default_factory=list)
    images: Many[Image] = Field(default_factory=list)
    systems: dict[Token, System] = Field(default_factory=dict)
    installer_host: Annotated[str, matching(r"https?://\S+", "an http(s) URL")] = ""
    installers: Many[InstallerRule] = Field(default_factory=list)
    checksums: dict[FileName, Annotated[str, matching("[0-9a-fA-F]{64}", "a SHA-256")]] = Field(
        default_factory=dict
    )
    pip: Many[Requirements] = Field(default_factory=list)
    unsupported: Many[Statement] = Field(default_factory=list)


# What each kind of entry must have, beside its `source`.
REQUIRED = {
    "releases": ("cann",),
    "pairs": ("for_",),
    "images": ("image", "python"),
    "systems": ("image", "python"),
    "installers": ("package", "file"),
    "unsupported": ("reason",),
    "chips": (),
    "pip": (),
}
