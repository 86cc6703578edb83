"""The `repair` and `label` keys of a target: what makes a built wheel fit to publish."""

from __future__ import annotations

from typing import Annotated

from harness.config.fields import SCALAR, Flag, Section, Shorthand, one_of, under


class Repair(Section):
    enabled: Flag = True


class Label(Section):
    kind: Annotated[str, one_of("build", "local", "variant", "none")] = "build"


RepairChoice = Annotated[Repair, Shorthand(under("enabled"), lambda _: SCALAR)]
LabelChoice = Annotated[Label, Shorthand(under("kind"), lambda _: SCALAR)]
