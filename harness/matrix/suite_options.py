"""The `test` key of a target: the project's own tests."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from harness.config.fields import (
    SCALAR,
    Count,
    Flag,
    Line,
    Many,
    Prose,
    Section,
    Shorthand,
    Word,
    under,
)


class Suite(Section):
    command: Prose = ""
    """A bash script. It runs in the clean container after the wheel is installed."""
    requires: Many[Line] = Field(default_factory=list)
    """Requirements that only the tests need."""
    extras: Many[Word] = Field(default_factory=list)
    """Extras of the wheel that the tests need."""
    groups: Many[Word] = Field(default_factory=list)
    """Dependency groups of pyproject.toml that the tests need."""
    folder: Line = ""
    """Run in a copy of this folder, relative to this file. The target's source, when absent."""
    cards: Count = 1
    """How many cards it gets, on a host that has them."""
    import_check: Flag = True
    """Import the wheel's modules first."""


SuiteChoice = Annotated[Suite, Shorthand(under("command"), lambda _: SCALAR)]
