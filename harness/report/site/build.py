"""Write the static site. It needs no server, and asks for nothing outside its folder."""

from __future__ import annotations

import functools
import itertools
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import jinja2
import yaml
from markupsafe import Markup

from harness import files
from harness.advise.options import further_steps
from harness.catalog.axes import sort_key
from harness.catalog.catalog import Catalog
from harness.catalog.memory import format_label
from harness.decoding import TEXT_LOADER
from harness.locks import say_on_stderr
from harness.messages import bilingual, chinese, listed
from harness.report.markdown import support_markdown
from harness.report.models import model_tables, sizes_of
from harness.report.site import charts, exports
from harness.report.site.answers import Answers, writing_answers
from harness.report.site.cell_page import publish_cell
from harness.report.site.folder import replacing_site
from harness.report.site.operators import operator_files
from harness.report.site.pip_index import Indexes, write_indexes
from harness.report.site.tables import ascend_tables, other_tables
from harness.report.site.view import View
from harness.results.diff import short
from harness.results.record import CellResult, Inspection, Results
from harness.results.status import Status
from harness.results.storage import write_results
from harness.text import now
from harness.wheels.compare import compare_wheels

_TEMPLATES = files.BUNDLED / "templates" / "site"
_FILTERS = ("target", "arch", "chip", "cann", "status")
_LONGEST_REASON = 240
_NAMED_TARGETS = 3


def write_site(
    view: View, site: Path, catalog: Catalog, title: str = "", pip_index: bool = True
) -> None:
    with (
        replacing_site(site) as folder,
        writing_answers(folder, view.results.cells, catalog) as answers,
    ):
        indexes = write_indexes(view, folder) if pip_index else Indexes()
        _write_files(view, folder, catalog, title, indexes, answers)
    if cells := indexes.too_large:
        say_on_stderr(f"warning: no pip index has {listed(cells, 3)}: {indexes.refused[cells[0]]}")


def _write_files(
    view: View, site: Path, catalog: Catalog, title: str, indexes: Indexes, answers: Answers | None
) -> None:
    cells, written = view.results.cells, now()
    words = {
        key: pair
        for path in sorted(_TEMPLATES.glob("words/*.yaml"))
        for key, pair in yaml.load(path.read_bytes(), TEXT_LOADER).items()
    }
    if title:
        words["title"] = [title, title]
    elif not answers:
        targets = list(dict.fromkeys(cell.target for cell in cells))
        names = ", ".join(targets[:_NAMED_TARGETS]) + ("\u2026" if targets[_NAMED_TARGETS:] else "")
        words["title"] = [text.format(names=names) for text in words["title.own"]]
    jinja = _environment(words, view, written)
    jinja.globals["indexes"] = indexes
    pages = {
        "index.html": _index(cells, catalog, answers),
        "operators.html": {},
        "changes.html": {
            "releases": _release_changes(view.results.wheels),
            "charts": _overall_charts(view),
        },
    }
    if tables := model_tables(cells):
        pages["models.html"] = {"tables": tables}
        files.write_text(site / "models.csv", exports.models_csv(cells))
    jinja.globals["has_models"] = bool(tables)
    texts = {
        name: jinja.get_template(name).render(root="", page=name, **values)
        for name, values in pages.items()
    }
    for cell in cells:
        page = jinja.get_template("cell.html").render(
            root="../",
            page="",
            option=answers.recipes.get(cell.id) if answers else None,
            **publish_cell(cell, view, site),
        )
        files.write_text(site / f"cells/{cell.id}.html", page)
    write_results(view.results, site / "results.json")
    texts |= {
        path.name: path.read_text(encoding="utf-8")
        for path in _TEMPLATES.iterdir()
        if path.suffix in (".css", ".js")
    }
    texts |= {
        f"badges/{name}.json": json.dumps(badge) for name, badge in exports.badges(cells).items()
    }
    texts |= {
        # Scripts, not JSON: a page opened from a file may not fetch.
        "words.js": f"const WORDS = {json.dumps(words, ensure_ascii=False)};\n",
        **operator_files(cells, view.results.wheels),
        "results.schema.json": json.dumps(Results.model_json_schema(), indent=1),
        "results.csv": exports.results_csv(cells),
        "support.md": support_markdown(cells),
        "junit.xml": exports.junit_xml(view.tonight),
        "feed.xml": exports.atom_feed(view.runs, written, words["title"][0]),
    }
    for name, text in texts.items():
        files.write_text(site / name, text)


def _environment(words: dict[str, list[str]], view: View, written: str) -> jinja2.Environment:
    def translated(key: str) -> Markup:
        """English, which the page's script swaps for Chinese. Other text stays as it is."""
        key = str(key)
        return (
            Markup('<span data-t="{}">{}</span>').format(key, words[key][0])
            if key in words
            else Markup.escape(key)
        )

    def sentence(text: str, cell: CellResult | None = None) -> Markup:
        """One of our messages, with its Chinese beside it. `cell` is the record that holds it."""
        if (other := chinese(cell.worded(str(text)) if cell else str(text))) == text:
            return Markup.escape(text)
        return Markup('<span data-zh="{}">{}</span>').format(other, text)

    def age(cell: CellResult) -> int | None:
        try:
            return (date.fromisoformat(written[:10]) - date.fromisoformat(cell.date[:10])).days
        except ValueError:
            return None

    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.filters.update(short=short, card_label=format_label)
    jinja.globals.update(
        t=translated,
        say=sentence,
        words=words,
        further_steps=further_steps,
        sizes_of=sizes_of,
        age=age,
        stale=view.stale,
        agreements=view.agreements,
        runs=view.runs,
        written=written,
        pages={cell.id for cell in view.results.cells},
        statuses=list(Status),
        geometry=charts,
    )
    return jinja


def _index(
    cells: Sequence[CellResult], catalog: Catalog, answers: Answers | None
) -> dict[str, Any]:
    tables, others = ascend_tables(cells, catalog), other_tables(cells, catalog)
    rows = [{**cell.axes, "target": cell.target, "status": cell.status.value} for cell in cells]
    choices = {
        name: sorted(
            {row[name] for row in rows if name in row},
            key=functools.partial(sort_key, name),
            reverse=name == "cann",
        )
        for name in _FILTERS
    }
    tiles = (tile for table in (*tables, *others) for row in table.rows for tile in row.tiles)
    reasons = dict.fromkeys(tile.reason for tile in tiles if tile and tile.reason)
    return {
        "answers": answers,
        "chips": catalog.data.chips,
        "tables": tables,
        "others": others,
        "choices": choices,
        "on_cards": any(cell.is_from_a_card for cell in cells),
        "reasons": {reason: number for number, reason in enumerate(reasons)},
        "reason_texts": [
            [text[:_LONGEST_REASON] for text in dict.fromkeys(bilingual(reason))]
            for reason in reasons
        ],
    }


def _overall_charts(view: View) -> list[charts.Chart]:
    """By target, so that the reference device is never averaged with a card."""
    dates = [run.date for run in view.runs]
    coverage: dict[str, list[float | None]] = {}
    timings: dict[str, list[float | None]] = {}
    for target in dict.fromkeys(cell.target for cell in view.results.cells):
        ids = [cell.id for cell in view.results.cells if cell.target == target]
        runs = [[p for p in map(run.cells.get, ids) if p and p.total] for run in view.runs]
        coverage[target] = [
            100 * sum(p.native or 0 for p in ps) / sum(p.total or 0 for p in ps) if ps else None
            for ps in runs
        ]
        timings[target] = [
            sum(p.seconds.get("probes", 0) for p in ps) / len(ps) if ps else None for ps in runs
        ]
    drawn = (
        charts.chart("chart.coverage", dates, coverage, "%"),
        charts.chart("chart.probes", dates, timings, " s"),
    )
    return list(filter(None, drawn)) if len(dates) > 1 else []


def _release_changes(wheels: Mapping[str, Inspection]) -> list[dict[str, Any]]:
    """From each release of a distribution to its next, newest first. One wheel stands for each."""
    releases: dict[str, dict[str, Inspection]] = defaultdict(dict)
    for wheel in sorted(
        wheels.values(), key=lambda wheel: (wheel.arch == "x86_64", wheel.filename)
    ):
        releases[wheel.name][wheel.version] = wheel
    return [
        {"title": f"{name} {old} \u2192 {new}", **compare_wheels(found[old], found[new])}
        for name, found in sorted(releases.items())
        for new, old in itertools.pairwise(
            sorted(found, key=lambda v: sort_key("plugin", v), reverse=True)
        )
    ]
