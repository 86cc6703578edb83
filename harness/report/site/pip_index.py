"""The site's pip indexes (PEP 503). pip cannot choose by chip or CANN, so each has its own."""

from __future__ import annotations

import functools
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup
from packaging.utils import canonicalize_name

from harness import files
from harness.catalog.axes import sort_key
from harness.messages import message
from harness.report.site.view import View
from harness.results.attachments import intact_wheel
from harness.results.record import CellResult
from harness.results.releases import ReleaseFile, build_parts, plan_releases
from harness.results.status import Status
from harness.wheels.names import installable_name

LARGEST_TOTAL = 800_000_000  # GitHub Pages serves 1 GB, and the logs and pages need the rest.
_PAGE = Markup(
    '<!doctype html>\n<html lang="en">\n<head><meta charset="utf-8">'
    '<meta name="pypi:repository-version" content="1.0"><title>{}</title></head>\n'
    "<body>\n{}\n</body>\n</html>\n"
)


@dataclass(frozen=True)
class Wheel:
    file: ReleaseFile

    @property
    def parts(self) -> list[str]:
        """Its name without a variant's label, since ordinary pip passes over a file that has one."""
        return installable_name(self.file.name).removesuffix(".whl").split("-")

    @property
    def name(self) -> str:
        return f"{'-'.join(self.parts)}.whl"

    @property
    def project(self) -> str:
        return canonicalize_name(self.parts[0])

    @property
    def pin(self) -> str:
        return f"{self.project}=={self.parts[1]}"

    @property
    def path(self) -> str:
        """Its place in the site. A new build has a new address, so no cache gives the old one."""
        return f"wheels/{self.file.sha256[:16]}/{self.name}"


@dataclass(frozen=True, kw_only=True)
class Offer:
    """A cell whose wheels are in an index."""

    cell: CellResult
    wheels: list[Wheel]
    index: str
    """Its folder in the site, with a slash at the end."""

    @property
    def title(self) -> str:
        """What its index is for."""
        chip, cann = self.cell.axes.get("chip", ""), self.cell.axes.get("cann", "")
        rest = self.index.split("/")[1].removeprefix(f"cann{cann}").strip("-").removeprefix(chip)
        parts = [chip and f"Ascend {chip.upper()}", cann and f"CANN {cann}", rest.strip("-")]
        return " \u00b7 ".join(filter(None, parts))

    @property
    def platform(self) -> str:
        """The architecture and the Python that its wheels were tested with."""
        tags = (re.fullmatch(r"cp(\d)(\d+)", wheel.parts[-2]) for wheel in self.wheels)
        python = next((".".join(tag.groups()) for tag in tags if tag), self.cell.axes.get("python"))
        return " \u00b7 ".join(
            filter(None, [self.cell.axes.get("arch"), python and f"Python {python}"])
        )

    @property
    def script(self) -> str:
        """The cell's own commands, with its wheels taken from the index and from nowhere else.

        With --index-url, pip would still ask any extra index that the reader has configured.
        The page's script puts the site's address before each relative one.
        """
        pins = {own.name: w.pin for own, w in zip(self.cell.own_wheels, self.wheels, strict=True)}
        wanted = " ".join(f"'{pin}'" for pin in pins.values())
        pins |= {wheel.name: wheel.pin for wheel in self.wheels}
        links = "".join(
            f"  --find-links '{self.index}{project}/index.html' \\\n"
            for project in dict.fromkeys(wheel.project for wheel in self.wheels)
        )
        first = f"pip install --no-index --no-deps --force-reinstall \\\n{links}  {wanted} &&\n"
        before, after = list[str](), list[str]()
        others = None
        for line in self.cell.install:
            words = _pip_arguments(line)
            rest = [word for word in words if word not in pins]
            if rest == words:
                (before if others is None else after).append(line)
            elif others is None:
                others = rest
            elif any(not word.startswith("-") for word in rest):
                after.append(shlex.join(["pip", "install", *rest]))
        second = f"{shlex.join(['pip', 'install', *(others or ())])} {wanted}"
        return "\n".join([*before, first + second, *after])


@dataclass(frozen=True, kw_only=True)
class Indexes:
    offers: dict[str, Offer] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    """Why a passing cell's wheels are in no index, by its id."""
    too_large: list[str] = field(default_factory=list)
    """Those of them for which the site has no room."""

    @property
    def by_index(self) -> dict[str, list[Offer]]:
        found = defaultdict(list)
        for offer in self.offers.values():
            found[offer.index].append(offer)
        return dict(found)


def write_indexes(view: View, site: Path) -> Indexes:
    """Publish the last run's wheels. If they do not all fit, the newest CANN comes first."""
    shown = {cell.id: cell for cell in view.results.cells}
    cells = [_with_its_failure(cell, shown[cell.id]) for cell in view.tonight]
    releases = plan_releases(cells, functools.partial(intact_wheel, view.out))
    cells = [c for c in cells if not (c.is_example or "reference" in (c.target, c.device))]
    cells.sort(key=lambda cell: sort_key("cann", cell.axes.get("cann", "0")), reverse=True)
    refused = {cell.id: releases.refused[cell.id] for cell in cells if cell.id in releases.refused}
    chosen, too_large, sizes = [], [], dict[str, int]()
    for cell in (cell for cell in cells if cell.id in releases.cells):
        wheels = list(map(Wheel, releases.cells[cell.id]))
        more = sizes | {w.path: releases.sources[w.file].stat().st_size for w in wheels}
        if sum(more.values()) > LARGEST_TOTAL:
            too_large.append(cell.id)
            refused[cell.id] = message("collect.no_room", megabytes=LARGEST_TOTAL // 10**6)
            continue
        sizes = more
        chosen.append((cell, wheels))
        for wheel in wheels:
            files.copy(releases.sources[wheel.file], site / wheel.path)
    indexes = Indexes(offers=_place(chosen), refused=refused, too_large=too_large)
    for index, offers in indexes.by_index.items():
        _write_index(site, index, {wheel for offer in offers for wheel in offer.wheels}, view)
    return indexes


def _with_its_failure(tonight: CellResult, shown: CellResult) -> CellResult:
    """A wheel that failed on a card is not cleared by a later run that had no card."""
    has_failed = shown.status in (Status.FAILED, Status.DEGRADED)
    return shown if has_failed and shown.own_wheels == tonight.own_wheels else tonight


def _place(chosen: Sequence[tuple[CellResult, list[Wheel]]]) -> dict[str, Offer]:
    """Where pip could still not tell two files apart, each cell gets an index of its own."""
    rivals: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    names = {cell.id: _index_name(cell, wheels) for cell, wheels in chosen}
    for cell, wheels in chosen:
        for wheel in wheels:
            python, abi, platform = wheel.parts[-3:]
            arch = platform if platform == "any" else cell.axes.get("arch", "")
            rivals[names[cell.id], wheel.project, python, abi, arch][cell.id] = wheel.file.sha256
    names |= {cell: cell for own in rivals.values() if len(set(own.values())) > 1 for cell in own}
    return {
        cell.id: Offer(cell=cell, wheels=wheels, index=f"simple/{names[cell.id]}/")
        for cell, wheels in chosen
    }


def _index_name(cell: CellResult, wheels: Sequence[Wheel]) -> str:
    """It comes from the build's name, so it stays the same whichever other cells ran or passed."""
    cann = f"cann{cell.axes['cann']}" if "cann" in cell.axes else ""
    chip, arch = cell.axes.get("chip", ""), cell.axes.get("arch", "")
    names_its_python = all(wheel.parts[-2] not in ("none", "abi3") for wheel in wheels)
    python = f"py{cell.axes.get('python')}" if names_its_python else ""
    name = "-".join(filter(None, [cann, chip, build_parts(cell, cann, chip, arch, python)]))
    return re.sub(r"[^A-Za-z0-9_.-]", "_", name).strip(".")[:200] or "any"


def _write_index(site: Path, index: str, wheels: Iterable[Wheel], view: View) -> None:
    projects: dict[str, dict[str, Markup]] = defaultdict(dict)
    for wheel in sorted(wheels, key=lambda wheel: wheel.name):
        read = view.inspections.get(wheel.file.sha256)
        python = read and view.redactor.text(read.requires_python or "")
        link = Markup('<a href="../../../{}#sha256={}"{}>{}</a>')
        needs = Markup(' data-requires-python="{}"').format(python) if python else ""
        projects[wheel.project][wheel.path] = link.format(
            quote(wheel.path), wheel.file.sha256, needs, wheel.name
        )
    pages = {f"{index}{project}/": list(links.values()) for project, links in projects.items()}
    pages[index] = [Markup('<a href="{0}/">{0}</a>').format(project) for project in projects]
    for path, links in pages.items():
        files.write_text(
            site / path / "index.html", _PAGE.format(path, Markup("<br>\n").join(links))
        )


def _pip_arguments(line: str) -> list[str]:
    try:
        return shlex.split(line)[2:] if line.startswith("pip install ") else []
    except ValueError:  # A record from elsewhere may hold any text.
        return []
