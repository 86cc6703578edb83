"""Which of a framework's operators a sweep runs."""

from __future__ import annotations

import difflib
from typing import TYPE_CHECKING

from .sentences import message
from .wording import clauses

if TYPE_CHECKING:
    from .schema import Options


def choose_operators(
    known: list[str], default: list[str], options: Options
) -> tuple[list[str], list[str]]:
    """The operators in the order of `known`, and a warning for each name that is not one."""
    warnings = []
    for name in options["only"] + options["skip"]:
        if name not in known:
            similar = difflib.get_close_matches(name, known, 1)
            hints = (message("probe.ops.did-you-mean", other=repr(other)) for other in similar)
            warnings.append(clauses(message("probe.ops.unknown", name=repr(name)), *hints))
    wanted = options["only"] or default
    return [op for op in known if op in wanted and op not in options["skip"]], warnings
