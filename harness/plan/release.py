"""How a cell's built wheels are repaired and labelled."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from harness.catalog.catalog import Catalog
from harness.config.conditions import Axes
from harness.config.problems import Problems
from harness.matrix.model import Target


@dataclass(frozen=True, kw_only=True)
class Release:
    label: str = "build"
    requirements: tuple[str, ...] = ()
    """The tools that the builder needs for this."""


def release_texts(target: Target) -> list[str]:
    """The user's texts here that may name an axis."""
    return []


def plan_release(
    target: Target, axes: Axes, catalog: Catalog, fill: Callable[[str], str], problems: Problems
) -> Release:
    return Release(label=target.label.kind)
