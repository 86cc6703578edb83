"""The files beside the page."""

import csv
import json
import re
import runpy
from urllib.parse import unquote
from xml.etree import ElementTree

import jsonschema
import yaml
from support import ROOT


def test_every_link_is_relative_and_leads_somewhere(published):
    for page in published.site.rglob("*.html"):
        for link in re.findall(r'(?:href|src)="([^"#?]+)', page.read_text()):
            assert link == "data:," or (page.parent / unquote(link)).resolve().is_relative_to(
                published.site
            )
            assert link == "data:," or (page.parent / unquote(link)).is_file(), (page, link)


def test_every_word_has_both_languages():
    words = {}
    for path in ROOT.glob("templates/site/words/*.yaml"):
        own = yaml.load(path.read_bytes(), yaml.BaseLoader)
        assert not own.keys() & words.keys()
        words |= own
    assert {len(pair) for pair in words.values()} == {2}
    sources = "".join(path.read_text() for path in ROOT.glob("templates/site/*.*"))
    assert set(re.findall(r'\b(?:t|said|fact)\("([a-z][\w.-]+\w)"[,)]', sources)) <= set(words)


def test_results_match_their_schema(published):
    record, schema = (
        json.loads((published.site / name).read_text())
        for name in ("results.json", "results.schema.json")
    )
    jsonschema.validate(record, schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid({"cells": [{"id": "a"}]})


def test_csv_holds_no_formula(published):
    with (published.site / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    assert rows["npu-8.10-x86_64-310p"]["reason"] == rows["ref-a"]["note"] == f"'{published.nasty}"
    assert (rows["npu-8.10-x86_64-910"]["cann"], rows["npu-8.10-x86_64-910"]["native"]) == (
        "8.10",
        "2",
    )


def test_junit_and_the_feed(published):
    suite = ElementTree.parse(published.site / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == [
        "5",
        "1",
        "1",
        "2",
    ]
    assert suite.find("*/failure").text == published.nasty.replace("\x1b", "")
    (title,) = ElementTree.parse(published.site / "feed.xml").findall("{*}entry/{*}title")
    assert title.text == "0 regressions, 0 fixes, 7 first results"


def test_badges(published):
    badge = json.loads((published.site / "badges/npu.json").read_text())
    assert badge == {
        "schemaVersion": 1,
        "label": "npu",
        "message": "2/5 verified",
        "color": "orange",
    }


def test_a_folder_of_other_files_is_not_overwritten(published):
    assert "left as they are" in published.cli("report", "--site", "in", code=2).stderr
    published.cli("report", "--site", "site")


def test_the_first_page_of_a_thousand_cells_is_small(project):
    results = runpy.run_path(ROOT / "benchmarks/page.py")["made_up"](1000, 20)
    project.write("reports/results.json", results.model_dump_json())
    project.cli("report", "--site", "site")
    first = ("index.html", "style.css", "words.js", "page.js", "grid.js")
    assert sum((project.path / "site" / name).stat().st_size for name in first) < 480_000
