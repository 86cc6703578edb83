"""The probes, the signatures and the catalog keep their own English. Each text must have Chinese."""

import ast
import re
import string
from pathlib import Path

import pytest
import yaml

import harness.payload
from harness.diagnose.finding import Finding
from harness.diagnose.ranking import add_mismatches
from harness.diagnose.signatures import load_signatures
from harness.files import DATA
from harness.messages import chinese, entries
from harness.results.record import Cause

PROBES = Path(harness.payload.__file__).parent
# Code, patterns for other programs' output, and lines that go only to a log.
NOT_MESSAGES = re.compile(
    r"\n|^F\.|SIGPROF|\\[wdS(]|\(\?|\|| = |paddle\.|torch\.|for device in|stack, with the innermost"
)


def english(prefix):
    return {entry.en for key, entry in entries().items() if key.startswith(prefix)}


def fixed_parts(template):
    return [part.strip(" :;,()") for part, *_ in string.Formatter().parse(template)]


def names(template):
    return {name for _, name, *_ in string.Formatter().parse(template) if name}


def strings(node):
    """Every string literal, and every fixed part of an f-string, except docstrings."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from strings(child)


@pytest.fixture(scope="module")
def probe_strings():
    paths = [path for path in PROBES.rglob("*.py") if path.parent.name != "check"]
    return {text for path in paths for text in strings(ast.parse(path.read_bytes()))}


def is_written(part, pieces):
    """Whether the probes have this text, whole or as pieces that they join."""
    whole = {piece.strip(" :;,()") for piece in pieces}
    return any(part in piece for piece in pieces) or any(
        any(f" {piece}".endswith(f" {part[: joint.start()]}") for piece in whole)
        and is_written(part[joint.end() :], pieces)
        and any(piece.startswith(part[joint.end() :].split()[0]) for piece in whole)
        for joint in re.finditer(",? ", part)
    )


def test_every_probe_entry_is_in_the_source(probe_strings):
    parts = {part for template in english("probe.") for part in fixed_parts(template)}
    assert [part for part in parts if not is_written(part, probe_strings)] == []


def test_every_sentence_of_the_probes_has_an_entry(probe_strings):
    known = "\n".join(english("probe."))
    parts = {
        part.strip(" :;,()")
        for text in probe_strings
        if not NOT_MESSAGES.search(text)
        for part in re.split(r"\{.*?\}", text)
    }
    assert [part for part in parts if len(part.split()) > 3 and part not in known] == []


def test_every_wording_finds_its_own_entry():
    for key, entry in entries().items():
        if key.startswith(("probe.", "cause.", "catalog.")):
            values = {name: f"<{name}>" for name in names(entry.en)}
            for wording in (entry.en, *entry.earlier):
                assert names(wording) == names(entry.zh), key
                assert chinese(wording.format(**values)) == entry.zh.format(**values), key


@pytest.mark.parametrize(
    "text",
    [
        "no baseline to compare with; 22 signatures are in api.json, which can be one",
        "import 1.6 s, exit 0.6 s, first operator 0.00 s; a bare import touches 0 of 2 cards",
        "the losses match the CPU's; 17 kernels fell back; implement first: full, adam and 14 more",
        "wrong: add; 3/4 native; for example, add float32: 6 of 6 values differ; the first is 1 "
        "where the CPU gives 2",
        'dynamic graph: the process was killed by SIGABRT in f (a.py:1), after it printed "oops"',
        "timed out in import: no answer within 5 s; either it hung or this host is too slow, "
        "so raise the probe's `timeout` to find out which",
        "a process that only imported the framework was killed by SIGSEGV, while it was exiting",
    ],
)
def test_joined_and_stored_summaries_are_translated_whole(text):
    assert not re.search(r"[a-z]{2} [a-z]{2,} |\b(the|and|of)\b", chinese(text)), chinese(text)


def test_the_causes_are_those_of_the_signatures():
    signatures = load_signatures()
    texts = {sign.fix for sign in signatures.signs if sign.fix}
    for fault in signatures.causes.values():
        texts |= {fault.summary, *(fix.text for fix in fault.fixes)}
    ours = english("cause.") - english("cause.versions-")
    assert {template.format(value="{value}") for template in ours} == texts


def test_a_mismatch_of_versions_is_translated_alone_and_after_a_summary():
    name = "cann-version-mismatch"
    summary = load_signatures().causes[name].summary
    known = Cause(cause=name, summary=summary, confidence="likely", evidence=[], lines=[], fix="")
    findings = [Finding("cann", "problem", text, "", name) for text in ("<a>", "<b>")]
    for causes in ([], [known]):
        (cause,) = add_mismatches(causes, findings, crashed=True)
        start = chinese(summary) if causes else ""
        assert chinese(cause.summary) == f"{start}日志中的版本互不配套：<a>; <b>。"


def notes(data):
    if isinstance(data, dict):
        yield from (data[key] for key in ("reason", "note", "install_note") if key in data)
        data = list(data.values())
    for item in data if isinstance(data, list) else ():
        yield from notes(item)


def test_the_catalog_entries_are_those_of_the_catalog():
    files = [yaml.safe_load(path.read_bytes()) for path in (DATA / "catalog").glob("*.yaml")]
    assert english("catalog.") == set(notes(files))
