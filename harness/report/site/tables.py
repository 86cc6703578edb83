"""The page's grids. Each tile has the best that is known: our result, or else upstream's word."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from harness.advise.survey import is_in_catalog
from harness.catalog.axes import sort_key
from harness.catalog.catalog import Catalog
from harness.report.pivot import ABSENT, Grid, grids
from harness.report.site.answers import chip_order
from harness.results.record import CellResult
from harness.results.status import Status

_VERSIONS = ("cann", "plugin", "paddle", "torch", "python")
_NO_VERDICT = (Status.NOT_RUN, Status.ERROR)
_FOR_READERS = (Status.FAILED, Status.DEGRADED, Status.UNSUPPORTED)
"""Their reasons are about the software. The others' are about the host that ran the matrix."""
_UNTRIED_ROWS = 3


@dataclass(frozen=True, kw_only=True)
class Tile:
    word: str
    """A status, or a level of pairing."""
    link: str
    cell: CellResult | None
    pairing: str = ""
    """Upstream's level, beside a status."""
    reason: str = ""

    @property
    def claim(self) -> str:
        """Whose word it is: upstream, wheel, trace, card, test for our other results, or none."""
        cell = self.cell
        if not cell or cell.status != self.word or cell.status == Status.UNSUPPORTED:
            return "upstream"
        if cell.status in _NO_VERDICT:
            return "none"
        if cell.status == Status.INSPECTED:
            return "wheel"
        if cell.is_from_a_card:
            return "card"
        return "trace" if cell.trace and cell.status != Status.BUILT else "test"


@dataclass(frozen=True, kw_only=True)
class Row:
    axes: dict[str, str]
    tiles: list[Tile | None]
    is_folded: bool
    """Only upstream speaks of it, and it is not among the newest."""


@dataclass(frozen=True, kw_only=True)
class Table:
    target: str
    framework: str
    is_add_on: bool
    fixed: dict[str, str]
    labels: list[str]
    across: str
    columns: list[str]
    rows: list[Row]
    ruled_out: list[tuple[list[str], Tile]]
    """The chips that have no column since nothing supports them, with one tile that says why."""


def ascend_tables(cells: Sequence[CellResult], catalog: Catalog) -> list[Table]:
    """If any cell is of a built-in target, each of those gets a row for every documented pair."""
    own = [cell for cell in cells if cell.is_ascend]
    has_products = any(is_in_catalog(cell, catalog) for cell in own)
    targets = dict.fromkeys([*(c.target for c in own), *(catalog.products if has_products else ())])
    examples = {cell.target for cell in own if cell.is_example}
    tables = []
    for target in sorted(targets, key=examples.__contains__):
        group = [cell for cell in own if cell.target == target]
        group += list(_untried(target, group, catalog)) if has_products else []
        tables += [_table(grid, catalog) for grid in grids(group)]
    return tables


def other_tables(cells: Sequence[CellResult], catalog: Catalog) -> list[Table]:
    return [_table(grid, catalog) for grid in grids([c for c in cells if not c.is_ascend])]


def _untried(target: str, cells: Sequence[CellResult], catalog: Catalog) -> Iterator[CellResult]:
    """Make a cell with no id for each place that no result fills."""
    if target not in catalog.products:
        return
    chips: dict[tuple[tuple[str, str], ...], set[str]] = defaultdict(set)
    for cell in (cell for cell in cells if "chip" in cell.axes and is_in_catalog(cell, catalog)):
        row = ((a, v) for a, v in sorted(cell.axes.items()) if a not in ("chip", "os", "python"))
        chips[tuple(row)].add(cell.axes["chip"])
    tried = {(cell.axes.get("cann"), cell.axes.get("plugin", "")) for cell in cells}
    for pair in catalog.data.pairs:
        if pair.for_ == target and pair.cann and (pair.cann, pair.plugin) not in tried:
            plugin = [("plugin", str(pair.plugin))] if pair.plugin else []
            chips[(("cann", str(pair.cann)), *plugin)] = set()
    blank = CellResult.model_construct(id="", target=target, status=Status.NOT_RUN)
    for axes, taken in chips.items():
        for chip in (str(chip) for chip in catalog.data.chips if chip not in taken):
            yield blank.model_copy(update={"axes": {**dict(axes), "chip": chip}})


def _table(grid: Grid, catalog: Catalog) -> Table:
    labels = sorted(grid.labels, key=lambda a: (a not in _VERSIONS[:2], a == "arch"))
    rows = [
        (
            dict(zip(grid.labels, names, strict=True)),
            [_tile(c, catalog) if c else None for c in cells],
        )
        for names, cells in grid.rows
    ]
    for axis in reversed([axis for axis in labels if axis in _VERSIONS]):
        rows.sort(key=lambda row: sort_key(axis, row[0][axis]), reverse=True)
    order = chip_order(catalog) if grid.across == "chip" else []
    places = sorted(
        range(len(grid.columns)),
        key=lambda n: order.index(grid.columns[n]) if grid.columns[n] in order else len(order),
    )
    untried = [axes for axes, row in rows if not any(tile and tile.cell for tile in row)]
    folded = untried[_UNTRIED_ROWS:]
    shown: list[int] = []
    ruled_out: dict[str, tuple[list[str], Tile]] = {}
    for place in places:
        tiles = [tile for axes, row in rows if (tile := row[place]) and axes not in folded]
        if grid.across != "chip" or any(tile.word != Status.UNSUPPORTED for tile in tiles):
            shown.append(place)
            continue
        for reason, tile in {t.reason: t for t in sorted(tiles, key=_has_cell)}.items():
            chips, other = ruled_out.get(reason, ([], tile))
            ruled_out[reason] = [*chips, grid.columns[place]], max(other, tile, key=_has_cell)
    product = catalog.products.get(grid.target)
    return Table(
        target=grid.target,
        framework=product.choice if product else "",
        is_add_on=bool(product and product.target.above),
        fixed={axis: value for axis, value in grid.fixed.items() if value != ABSENT},
        labels=labels,
        across=grid.across,
        columns=[grid.columns[place] for place in shown],
        rows=[
            Row(
                axes={axis: axes[axis] for axis in labels if axes[axis] != ABSENT},
                tiles=[row[place] for place in shown],
                is_folded=axes in folded,
            )
            for axes, row in rows
        ],
        ruled_out=list(ruled_out.values()),
    )


def _has_cell(tile: Tile) -> bool:
    return bool(tile.cell)


def _tile(cell: CellResult, catalog: Catalog) -> Tile:
    product, page = catalog.products.get(cell.target), f"cells/{cell.id}.html"
    level = cell.pairing.get("level", "") if cell.pairing and not cell.is_example else ""
    if cell.status not in _NO_VERDICT or not product or not is_in_catalog(cell, catalog):
        is_worth_saying = cell.status != Status.UNSUPPORTED and (
            level != "recommended" or not (cell.trace or cell.cases)
        )
        return Tile(
            word=cell.status.value,
            link=page,
            cell=cell,
            pairing=level if is_worth_saying else "",
            reason=cell.worded(cell.reason) if cell.status in _FOR_READERS else "",
        )
    question = {"chip": cell.axes.get("chip", ""), "framework": product.choice}
    question |= {"cann": cell.axes["cann"], "release": cell.axes.get("plugin", "")}
    link, tried = (page, cell) if cell.id else (f"?{urlencode(question)}", None)
    if rule := catalog.statement(cell.target, cell.axes):
        word = Status.UNSUPPORTED.value
        return Tile(word=word, link=link, cell=tried, reason=rule.reason)
    pairing = catalog.pairing(cell.target, cell.axes)
    return Tile(word=pairing.level if pairing else "unknown", link=link, cell=tried)
