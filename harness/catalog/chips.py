"""Chip families and their many names."""

from __future__ import annotations

import functools
import re

import yaml

from harness.errors import suggest
from harness.files import DATA


@functools.cache
def _families() -> dict[str, str]:
    data = yaml.safe_load((DATA / "chips.yaml").read_bytes())
    return {family: "|".join(entry["names"]) for family, entry in data.items()}


def chip_family(name: str) -> str:
    """The family that a name in a matrix stands for. Raises ValueError."""
    bare = re.sub(r"^ascend[ _-]?", "", name.lower())
    for family, pattern in _families().items():
        if re.fullmatch(pattern, bare):
            return family
    raise ValueError(f"unknown chip {name!r}; {suggest(bare, _families())}")
