"""The `probes` section: which probes run, and their thresholds."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field

from harness.matrix.document import Empty, Map, Text, placed
from harness.matrix.fields import (
    SCALAR,
    Flag,
    Line,
    Many,
    Number,
    Seconds,
    Section,
    Shorthand,
    as_list,
    one_of,
    under,
)

DTYPES = ("float32", "float16", "bfloat16", "float64", "int32", "int64", "bool")
Dtype = Annotated[str, one_of(*DTYPES)]


class Probe(Section):
    enabled: Flag = True


class Verify(Section):
    """Is the plugin loaded, and does a small network train on its device? It always runs."""

    timeout: Seconds = 600
    """For the framework's import, and for each check."""
    min_kernels: Number = 1
    """The fewest kernels that the plugin may register."""


class Ops(Probe):
    """Each operator by dtype, against the CPU's values."""

    timeout: Seconds = 300
    """For each case. A card may compile an operator on first use."""
    quick: Flag = False
    """Run only the operators that most models use."""
    only: Many[Line] = Field(default_factory=list)
    skip: Many[Line] = Field(default_factory=list)
    dtypes: Many[Dtype] = Field(default_factory=lambda: list(DTYPES))
    gradients: Flag = True
    tolerances: dict[Dtype, Number] = Field(default_factory=dict)
    """Relative and absolute tolerance, by dtype."""
    min_native: Number = 0
    """The percentage of cases that must be native."""


def _switch(value: Any) -> Any:
    return value if isinstance(value, Empty) else under("enabled")(value)


_Switch = Shorthand(_switch, lambda _: {"type": ["boolean", "string", "null"]})


class Probes(Section):
    verify: Verify = Field(default_factory=Verify.model_construct)
    ops: Annotated[Ops, _Switch] = Field(default_factory=Ops.model_construct)

    def chosen(self) -> dict[str, dict[str, Any]]:
        """The options of each probe that is to run, in running order."""
        found = {}
        for name, field in type(self).model_fields.items():
            options = dict(getattr(self, name))
            if options.pop("enabled", True):
                found[field.alias or name] = options
        return found


PROBE_NAMES = tuple(field.alias or name for name, field in Probes.model_fields.items())


def _only_these(value: Any) -> Any:
    """A list of names runs those probes and no others."""
    if isinstance(value, (dict, Empty)):
        return value
    choice = placed(Map(), value)
    for name in as_list(value):
        if not isinstance(name, Text):
            raise ValueError("list names only; to give options, write a mapping of name: options")
        choice[name] = placed(Map() if name == "verify" else Text("on"), name)
    for name in PROBE_NAMES[1:]:
        choice.setdefault(placed(Text(name), value), placed(Text("off"), value))
    return choice


ProbeChoice = Annotated[
    Probes,
    Shorthand(
        _only_these,
        lambda _: {"anyOf": [SCALAR, {"type": "array", "items": {"enum": list(PROBE_NAMES)}}]},
    ),
]
