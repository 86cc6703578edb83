"""What each aclnn function accepts, by chip and CANN release. docs/validation.md has the method.

data/cann_limits.json has one line for each function. `files` names its source for each release.
Each of its `entries` has `chips` for each release, and either `absent` (it refuses every call) or
`tensors`: [name, dtypes, least rank, greatest rank] by position, where null or missing is unknown.

A position counts from 0 among the parameters of aclnnXGetWorkspaceSize, without any float or double
that is passed by value. The table's `dtypes` explains the letters, and rank 64 means no known limit.
To correct a rule, edit its line, and add the fact to tests/catalog/test_limits.py.
"""

from __future__ import annotations

import functools
import json
from typing import Any, TypedDict

from harness import files
from harness.catalog.versions import parse_cann

TABLE = files.DATA / "cann_limits.json"


class TensorLimit(TypedDict, total=False):
    """What one tensor, or each tensor of a list, may be. A missing key means "unknown"."""

    name: str
    dtypes: list[str]
    ranks: list[int]
    """The least and the greatest."""


class Limit(TypedDict, total=False):
    source: str
    tensors: dict[str, TensorLimit]
    """By position among the parameters that are not a float or a double."""
    absent: bool
    """The function refuses every call on this chip."""


def limits_for(chip: str, cann: str) -> dict[str, Limit]:
    """Return the rules for a chip family, as plain JSON. A function with no rule is left out."""
    release = nearest_release(cann)
    return {
        name: _limit(function["files"], entry, release)
        for name, function in _table()["functions"].items()
        for entry in function["entries"]
        if chip in _for_release(entry["chips"], release).split()
    }


def collective_limits(chip: str) -> dict[str, Limit]:
    """Return the rules for HCCL's functions, in the same form. One release stands for all."""
    table = json.loads((files.DATA / "hccl_limits.json").read_bytes())
    return {
        name: {
            "source": table["source"].format(function=name),
            "absent": dtypes is None,
            "tensors": {"0": {"name": "dataType", "dtypes": dtypes}} if dtypes else {},
        }
        for name, dtypes in table["chips"].get(chip, {}).items()
    }


def releases() -> list[str]:
    """Return the CANN releases whose source was read, oldest first."""
    return sorted({source["cann"] for source in _table()["sources"]}, key=parse_cann)


def nearest_release(cann: str) -> str:
    """Return the release of the same line, such as 9.0, or else of the nearest line before it.

    The oldest release in the table stands for all that are older.
    """
    line, known = parse_cann(cann).key[:2], releases()
    return ([known[0]] + [name for name in known if parse_cann(name).key[:2] <= line])[-1]


@functools.cache
def _table() -> Any:
    return json.loads(TABLE.read_bytes())


def _for_release(values: dict[str, str], release: str) -> str:
    """Look a release up where the releases that agree share a key, as in "8.5.0 9.0.0"."""
    return next((value for names, value in values.items() if release in names.split()), "")


def _limit(paths: dict[str, str], entry: Any, release: str) -> Limit:
    repository, _, path = _for_release(paths, release).partition("/")
    tags = {(source["repository"], source["cann"]): source["tag"] for source in _table()["sources"]}
    limit: Limit = {
        "source": f"{repository} {tags[repository, release]}, {path}",
        "tensors": {key: _tensor(*row) for key, row in entry.get("tensors", {}).items()},
    }
    if entry.get("absent"):
        limit["absent"] = True
    return limit


def _tensor(name: str, letters: str | None, *ranks: int) -> TensorLimit:
    limit: TensorLimit = {"name": name}
    if letters is not None:
        limit["dtypes"] = [_table()["dtypes"][letter] for letter in letters]
    if ranks:
        limit["ranks"] = list(ranks)
    return limit
