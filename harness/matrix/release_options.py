"""The `repair` and `label` keys of a target: what makes a built wheel fit to publish."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field

from harness.config.document import Map, Text, placed
from harness.config.fields import (
    SCALAR,
    Flag,
    Line,
    Many,
    Prose,
    Section,
    Shorthand,
    Word,
    matching,
    scalar,
    shown,
    text,
    under,
)
from harness.errors import suggest

_KINDS = ("build", "local", "variant", "none")
_KIND_OF_KEY = {"local": "local", "provider": "variant"}
Platform = Annotated[
    str,
    matching(
        r"manylinux(_2_\d+|1|2010|2014)|",
        "a manylinux tag; write it like manylinux_2_28, with no architecture",
    ),
]


class Repair(Section):
    enabled: Flag = True
    exclude: Many[Word] = Field(default_factory=list)
    """More libraries to leave out of the wheel, such as libfoo.so.1 or libfoo*."""
    platform: Platform = ""
    """The tag that the wheel must get, such as manylinux_2_28. The best one, when absent."""
    command: Prose = ""
    """A shell script in place of auditwheel. It reads {wheel}, and writes a wheel into {dest_dir}."""


def _kind(value: Any) -> str:
    """Keep the word's place in the file, for a mistake that only a cell shows."""
    if (word := text(value).strip().lower()) not in _KINDS:
        raise ValueError(f"unknown value {shown(value)}; {suggest(value, _KINDS)}")
    return placed(Text(word), value)


class Label(Section):
    kind: Annotated[str, scalar(_kind, enum=list(_KINDS))] = "build"
    local: Line = ""
    """The text of the local version. The cell's CANN and chip, when absent."""
    provider: Line = ""
    """The package that an installer asks which variant fits its host."""


def _repair(value: Any) -> Any:
    """Options turn the repair on, also in a target that extends one with `repair: false`."""
    if isinstance(value, dict):
        return placed(Map({Text("enabled"): "true", **value}), value)
    return under("enabled")(value)


def _label(value: Any) -> Any:
    """An option implies the kind that it belongs to."""
    written = under("kind")(value)
    for key, kind in _KIND_OF_KEY.items():
        if key in written:
            written = placed(Map({Text("kind"): placed(Text(kind), value), **written}), value)
            if str(written[Text("kind")]).strip().lower() != kind:
                raise ValueError(f"`{key}` goes only with the kind `{kind}`; a wheel has one label")
    return written


RepairChoice = Annotated[Repair, Shorthand(_repair, lambda _: SCALAR)]
LabelChoice = Annotated[Label, Shorthand(_label, lambda _: SCALAR)]
