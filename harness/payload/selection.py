"""Which of a framework's operators a sweep runs."""

from __future__ import annotations

import difflib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .schema import Options


def choose_operators(
    known: list[str], default: list[str], options: Options
) -> tuple[list[str], list[str]]:
    """The operators in the order of `known`, and a warning for each name that is not one."""
    warnings = []
    for name in options["only"] + options["skip"]:
        if name not in known:
            hint = "".join(
                f"; did you mean {m!r}?" for m in difflib.get_close_matches(name, known, 1)
            )
            warnings.append(f"there is no operator {name!r}{hint}")
    wanted = options["only"] or default
    return [op for op in known if op in wanted and op not in options["skip"]], warnings
