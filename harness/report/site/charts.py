"""The geometry of line charts. The template draws them as SVG."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT, LEFT, MARGIN = 520, 170, 46, 22


@dataclass(frozen=True)
class Line:
    name: str
    points: list[tuple[float, float, str]]
    """x, y, and the value in words."""
    paths: list[str]
    """The points again, joined wherever they can be compared."""


@dataclass(frozen=True)
class Chart:
    title: str
    lines: list[Line]
    ticks: list[tuple[float, str]]
    first: str
    last: str


def chart(
    title: str,
    dates: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    unit: str,
    bases: Sequence[str] = (),
) -> Chart | None:
    """One step for each run. A run with no value leaves no point, and is never drawn as zero.

    A line breaks between two runs whose `bases` differ, since they were not counted alike.
    """
    known = [value for values in series.values() for value in values if value is not None]
    if not known:
        return None
    top = max(known) * 1.1 or 1

    def height(value: float) -> float:
        return round(HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * value / top, 1)

    step = (WIDTH - LEFT - MARGIN) / max(len(dates) - 1, 1)

    def line(name: str, values: Sequence[float | None]) -> Line:
        points = {
            n: (round(LEFT + n * step, 1), height(v), f"{dates[n][:10]}: {v:.4g}{unit}")
            for n, v in enumerate(values)
            if v is not None
        }
        parts = itertools.groupby(points, lambda n: bases[n] if bases else "")
        paths = [" ".join("{},{}".format(*points[n]) for n in runs) for _, runs in parts]
        return Line(name, list(points.values()), paths)

    lines = list(itertools.starmap(line, series.items()))
    ticks = [(height(value), f"{value:.3g}{unit}") for value in (0, max(known))]
    return Chart(
        title, [line for line in lines if line.points], ticks, dates[0][:10], dates[-1][:10]
    )
