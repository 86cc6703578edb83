"""Every sentence that reaches the page keeps its key, and quoted evidence is never rewritten."""

from __future__ import annotations

import ast
import functools
import html
import json
import pickle
import re
import string
from collections import Counter
from pathlib import Path

import pytest
import yaml
from memory import VERIFIED, native_wheel
from records import result

from harness.catalog.load import load_catalog
from harness.diagnose.signatures import load_signatures
from harness.files import DATA, PACKAGE
from harness.messages import chinese, clauses, entries, labelled, listed, message, pack, unpack
from harness.payload.sentences import ENGLISH
from harness.pipeline import nightly
from harness.redaction.redactor import Redactor
from harness.report.site.build import write_site
from harness.results.record import CellResult
from harness.results.storage import read_results
from harness.stops import SoftwareError, explain, stop_of

STORED = Path(__file__).parents[1] / "released" / "stored"
EVIDENCE = "ValueError: expected 3 values and 2 more"
RUN_PACKAGES = {"ascend", "engines", "executor", "network", "plan", "pipeline", "wheels"}
STORED_TEXT = {
    *("Caveat", "Disagreement", "Stop", "HostFaultError", "InfrastructureError"),
    *("OtherWheelError", "SoftwareError", "UnavailableError", "UnsupportedError"),
}
# The code puts most of these keys together from a status or an outcome.
COMPUTED = {
    *(f"option.{s}" for s in ("verified", "degraded", "built", "traced", "inspected")),
    "probe.more",  # It is used in the file that defines it.
    *(f"probe.ops.{outcome}" for outcome in ("wrong", "crash", "timeout")),
}


def placeholders(template: str) -> set[str]:
    return {name for _, name, _, _ in string.Formatter().parse(template) if name}


@functools.cache
def nodes() -> list[tuple[Path, ast.AST]]:
    paths = (path for path in sorted(PACKAGE.rglob("*.py")) if path.name != "sentences.py")
    return [(p.relative_to(PACKAGE), n) for p in paths for n in ast.walk(ast.parse(p.read_bytes()))]


def calls(*names: str) -> list[tuple[Path, ast.Call]]:
    return [
        (path, node)
        for path, node in nodes()
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in names
    ]


def test_no_key_is_defined_twice() -> None:
    keys = Counter(
        key
        for path in (DATA / "messages").glob("*.yaml")
        for key in re.findall(r"(?m)^([\w.-]+):", path.read_text(encoding="utf-8"))
    )
    assert [key for key, count in keys.items() if count > 1] == []


def test_both_languages_have_the_same_keys_and_values() -> None:
    assert ENGLISH.keys() <= entries().keys()
    assert [key for key, e in entries().items() if placeholders(e.zh) != placeholders(e.en)] == []


def test_every_call_names_a_key_and_gives_exactly_its_values() -> None:
    for path, call in calls("message"):
        if isinstance(call.args[0], ast.Constant):
            key, given = call.args[0].value, {keyword.arg for keyword in call.keywords}
            assert key in (ENGLISH if path.parts[0] == "payload" else entries())
            assert None in given or given == placeholders(entries()[key].en), key


def test_every_key_is_used() -> None:
    written = {node.value for _, node in nodes() if isinstance(node, ast.Constant)}
    assert sorted(entries().keys() - written - COMPUTED) == []


def test_no_stop_or_warning_is_a_literal_sentence() -> None:
    literal = [
        f"{path}:{call.lineno}"
        for path, call in calls(*STORED_TEXT)
        if path.parts[0] in RUN_PACKAGES
        for argument in call.args
        for part in (argument.values if isinstance(argument, ast.JoinedStr) else [argument])
        if isinstance(part, ast.Constant) and len(str(part.value).split()) > 1
    ]
    assert literal == []


def test_every_signature_has_its_chinese() -> None:
    signatures = load_signatures()
    faults = signatures.causes.values()
    fixes = [*(sign.fix for sign in signatures.signs if sign.fix)]
    fixes += [fix for fault in faults for fix in fault.fixes]
    assert [fault.summary for fault in faults if chinese(fault.summary) == fault.summary] == []
    assert [f.text for f in fixes if not f.zh or ("{value}" in f.text) != ("{value}" in f.zh)] == []


def test_the_catalog_has_its_chinese_and_a_users_entry_needs_none(tmp_path: Path) -> None:
    own = [{"reason": "too old", "source": "us"}, {"reason": "too new", "source": "us"}]
    own[1]["reason_zh"] = "太新"
    (tmp_path / "own.yaml").write_text(yaml.safe_dump({"unsupported": own}))
    data = load_catalog(tmp_path / "own.yaml").data
    old, new, *texts = (rule.reason for rule in data.unsupported)
    assert (old, chinese(old), new, chinese(new)) == ("too old", "too old", "too new", "太新")
    texts += [entry.note for entry in (*data.pairs, *data.ready_images) if entry.note]
    assert [text for text in texts if chinese(text) == text] == []


def nested(evidence: str = EVIDENCE) -> str:
    cause = SoftwareError(message("stages.not_installed", error=evidence))
    return clauses(labelled("link", stop_of(cause).reason), "", listed(["a", "b", "c"], 1))


@pytest.mark.parametrize(
    "carry",
    [
        str,
        lambda text: str(OSError(text)),
        lambda text: pickle.loads(pickle.dumps(text)),
        lambda text: unpack(json.loads(json.dumps(pack({"a": [{"b": text}]}))))["a"][0]["b"],
        Redactor(values=["hunter2-hunter2"]).text,
    ],
)
def test_a_message_keeps_its_keys_and_its_evidence(carry) -> None:
    text = carry(nested())
    assert text == f"link: the wheel does not install: {EVIDENCE}; a and 2 more"
    failure = entries()["stages.not_installed"].zh.format(error=EVIDENCE)
    assert chinese(text) == f"link：{failure}；a，另有 2 个"


def test_an_unexpected_error_is_quoted_as_it_is() -> None:
    assert chinese(explain(ValueError("{0} and 2 more"))).endswith("{0} and 2 more")


@pytest.mark.parametrize(
    "form",
    [
        {"key": "of.a.later.release", "values": {}},
        {"key": "stages.not_installed", "values": {}},
        {"key": "stages.not_installed", "values": {"error": "x", "more": "y"}},
        {"key": "stages.not_installed", "values": {"error": ["x"]}},
        {"key": "stages.not_installed", "values": {"error": {"key": "new", "values": {}}}},
        {"key": "stages.not_installed", "values": {"error": 3}},
        {"key": "joined", "values": {"separator": ["x"], "parts": []}},
        {"key": "joined", "values": {"separator": "; ", "parts": {"key": "a", "values": {}}}},
        {"key": "joined", "values": {"separator": "; ", "parts": "ab"}},
        {"key": "translated", "values": {}},
        {"key": ["a"], "values": {}},
        "text",
        None,
    ],
)
def test_a_stored_key_that_does_not_fit_gives_the_stored_english(form) -> None:
    stored = {**result("failed", reason="it broke").model_dump(), "messages": {"it broke": form}}
    cell = Redactor().model(CellResult.model_validate(stored))
    assert chinese(cell.worded(cell.reason)) == "it broke"


def test_a_secret_is_masked_in_the_values_too() -> None:
    cell = Redactor(values=["hunter2-x"]).model(result("failed", reason=nested("hunter2-x")))
    assert "hunter2" not in cell.model_dump_json()
    assert entries()["stages.not_installed"].zh.format(error="****") in chinese(
        cell.worded(cell.reason)
    )


def test_a_value_that_is_a_secret_only_in_its_sentence_is_not_stored() -> None:
    reason = labelled("Authorization", clauses("Bearer abcdef123456", nested()))
    assert "abcdef123456" not in Redactor().model(result("failed", reason=reason)).model_dump_json()


def page_of(lab, **options) -> dict[str, str]:
    """Run the only cell, and return the Chinese of each sentence of its page, by the English."""
    (cell,) = lab.nightly(**options).results.cells
    page = (lab.out / "site" / "cells" / f"{cell.id}.html").read_text(encoding="utf-8")
    pairs = re.findall(r'<span data-zh="([^"]*)">([^<]*)</span>', page)
    return {html.unescape(english): html.unescape(other) for other, english in pairs}


@pytest.fixture
def published(lab, monkeypatch):
    monkeypatch.setattr(nightly, "write_site", write_site)
    return lab


@pytest.mark.rules
def test_a_failed_build_is_chinese_on_the_page_also_from_the_cache(published) -> None:
    published.matrix("target: built", built="offline: true")
    line = f"libascend_hal.so: cannot open shared object file: {EVIDENCE}"
    published.software.build_failure = line
    fresh, cached = page_of(published), page_of(published)
    assert fresh == cached
    assert published.software.calls["build"] == 1
    entry, fault = entries()["stages.build_failed"], load_signatures().causes["driver-not-mounted"]
    assert cached[entry.en.format(code=1, error=line)] == entry.zh.format(code=1, error=line)
    assert cached[fault.summary] == chinese(fault.summary)
    assert cached[fault.fixes[-1].text] == fault.fixes[-1].zh


@pytest.mark.rules
def test_a_warning_about_a_wheel_is_chinese_on_the_page_also_from_the_cache(published) -> None:
    wheel = published.project.path / "mine-1.0-py3-none-any.whl"
    wheel.write_bytes(native_wheel())
    published.matrix(ready=f"wheel: {wheel.name}")
    warning = labelled("inspect", message("wheels.any_platform", arch="x86_64"))
    assert page_of(published)[warning] == page_of(published)[warning] == chinese(warning)


@pytest.mark.rules
def test_a_probes_sentences_are_chinese_on_the_page_also_from_the_cache(published) -> None:
    detail = message("probe.ops.device-stopped", error=EVIDENCE)
    summary = message("probe.ops.crash", names="add")
    cases = [
        {"op": "add", "dtype": "float32", "outcome": "crash", "detail": detail},
        {"op": "mul", "dtype": "float32", "outcome": "unsupported", "detail": EVIDENCE},
    ]
    ops = {"status": "failed", "summary": summary, "cases": cases}
    published.software.probes = {"verify": VERIFIED, "ops": ops}
    expected = {
        f"ops: {summary}": "ops：崩溃：add",
        summary: "崩溃：add",
        detail: f"设备在出现以下错误后停止工作：{EVIDENCE}",
    }
    assert page_of(published) == page_of(published) == expected
    assert published.software.calls["ops"] == 1


@pytest.mark.parametrize("part", ["read", "probed"])
def test_what_an_earlier_release_stored_keeps_its_english(part: str) -> None:
    path = STORED / part / "results.json"
    cells = read_results(path).cells
    reasons = [cell["reason"] for cell in json.loads(path.read_bytes())["cells"]]
    assert any(reasons)
    assert [chinese(cell.worded(cell.reason)) for cell in cells] == reasons
    assert [cell.messages for cell in cells] == [{}] * len(cells)
