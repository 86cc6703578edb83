"""What `check` and `fit` need to know beside their options."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from harness.cli.options import is_typed


def implied(given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a question that no option has the name of."""
    from harness.engines.architecture import engine_arch

    return {"names_file": is_typed("file"), "arch": engine_arch(given["engine"])}
