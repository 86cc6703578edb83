"""The geometry of line charts. The template draws them as SVG."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT, LEFT, MARGIN = 520, 170, 46, 22


@dataclass(frozen=True)
class Line:
    name: str
    points: list[tuple[float, float, str]]
    """x, y, and the value in words."""

    @property
    def path(self) -> str:
        return " ".join(f"{x},{y}" for x, y, _ in self.points)


@dataclass(frozen=True)
class Chart:
    title: str
    lines: list[Line]
    ticks: list[tuple[float, str]]
    first: str
    last: str


def chart(
    title: str, dates: Sequence[str], series: Mapping[str, Sequence[float | None]], unit: str
) -> Chart | None:
    """One step for each run. A run with no value leaves no point, and is never drawn as zero."""
    known = [value for values in series.values() for value in values if value is not None]
    if not known:
        return None
    top = max(known) * 1.1 or 1

    def height(value: float) -> float:
        return round(HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * value / top, 1)

    step = (WIDTH - LEFT - MARGIN) / max(len(dates) - 1, 1)
    lines = [
        Line(
            name,
            [
                (round(LEFT + n * step, 1), height(v), f"{dates[n][:10]}: {v:.4g}{unit}")
                for n, v in enumerate(values)
                if v is not None
            ],
        )
        for name, values in series.items()
    ]
    ticks = [(height(value), f"{value:.3g}{unit}") for value in (0, max(known))]
    return Chart(
        title, [line for line in lines if line.points], ticks, dates[0][:10], dates[-1][:10]
    )
