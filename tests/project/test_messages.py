"""Every sentence that reaches the page has a key, and is found again from its English text."""

from __future__ import annotations

import ast
import errno
import functools
import json
import re
import string
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.errors import describe_os_error, suggest
from harness.files import DATA, PACKAGE
from harness.messages import chinese, entries, message
from harness.results.record import TRACE_NOTE

STORED = Path(__file__).parents[1] / "released" / "stored"
RUN_AREAS = ("run.", "stages.", "engines.", "hosts.", "wheels.")
RUN_PACKAGES = {"ascend", "engines", "executor", "network", "plan", "pipeline", "wheels"}
STORED_TEXT = {
    *("Caveat", "Disagreement", "Stop", "HostFaultError", "InfrastructureError"),
    *("OtherWheelError", "SoftwareError", "UnavailableError", "UnsupportedError"),
}


def placeholders(template: str) -> set[str]:
    return {name for _, name, _, _ in string.Formatter().parse(template) if name}


@functools.cache
def calls() -> list[tuple[Path, str, ast.Call]]:
    return [
        (path.relative_to(PACKAGE), node.func.id, node)
        for path in sorted(PACKAGE.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    ]


def message_calls() -> Iterator[tuple[str, ast.Call]]:
    for _, name, call in calls():
        if name == "message" and call.args and isinstance(call.args[0], ast.Constant):
            yield str(call.args[0].value), call


def test_no_key_is_defined_twice() -> None:
    keys = Counter(
        key
        for path in (DATA / "messages").glob("*.yaml")
        for key in re.findall(r"(?m)^([\w.-]+):", path.read_text(encoding="utf-8"))
    )
    assert [key for key, count in keys.items() if count > 1] == []


def test_every_wording_has_the_values_that_its_chinese_needs() -> None:
    assert [
        key
        for key, entry in entries().items()
        for text in (entry.en, *entry.earlier)
        if not placeholders(entry.zh) <= placeholders(text)
    ] == []


def test_the_chinese_of_a_run_loses_no_value() -> None:
    assert [
        key
        for key, entry in entries().items()
        if key.startswith(RUN_AREAS) and placeholders(entry.zh) != placeholders(entry.en)
    ] == []


def test_every_call_names_a_key_and_gives_exactly_its_values() -> None:
    for key, call in message_calls():
        given = {keyword.arg for keyword in call.keywords}
        assert key in entries()
        assert None in given or given == placeholders(entries()[key].en), key


def test_every_message_of_a_run_is_used() -> None:
    used = {key for key, _ in message_calls()}
    assert [key for key in entries() if key.startswith(RUN_AREAS) and key not in used] == []


def test_every_wording_translates_to_its_own_chinese() -> None:
    wrong = []
    for key, entry in entries().items():
        for text in (entry.en, *entry.earlier):
            values = {name: f"<{name}>" for name in placeholders(text)}
            if (found := chinese(text.format(**values))) != entry.zh.format(**values):
                wrong.append((key, found))
    assert wrong == []


def test_no_stop_or_warning_is_a_literal_sentence() -> None:
    literal = [
        f"{path}:{call.lineno}"
        for path, name, call in calls()
        if name in STORED_TEXT and path.parts[0] in RUN_PACKAGES
        for argument in call.args
        for part in (argument.values if isinstance(argument, ast.JoinedStr) else [argument])
        if isinstance(part, ast.Constant) and len(str(part.value).split()) > 1
    ]
    assert literal == []


def test_text_from_the_lower_layers_is_translated() -> None:
    full = describe_os_error(OSError(errno.ENOSPC, "No space left on device"))
    for text in (full, suggest("mian", ["main"]), suggest("x", ["main"]), suggest("x", [])):
        assert chinese(text) != text
    assert message("run.trace_note") == TRACE_NOTE


@pytest.mark.parametrize("part", ["read", "probed"])
def test_what_the_released_commit_stored_is_translated(part: str) -> None:
    cells = json.loads((STORED / part / "results.json").read_text())["cells"]
    texts = {text for cell in cells for text in (cell["reason"], *cell.get("warnings", ())) if text}
    from_the_matrix_file = {"it needs a 910b"}
    assert [text for text in texts - from_the_matrix_file if chinese(text) == text] == []


def test_joined_messages_are_translated_one_by_one() -> None:
    clauses = [
        message("run.trace_note"),
        message("hosts.no_card"),
        "--without-cards builds and links without one",
        message("run.no_trace"),
    ]
    for obstacle in (
        message("engines.other_arch", host="x86_64", arch="aarch64"),
        message("wheels.other_cann", name="a", version="1", built="8.0", cann="9.0"),
    ):
        expected = "\uff1b".join(map(chinese, clauses)) + "\uff1a" + chinese(obstacle)
        assert chinese(f"{'; '.join(clauses)}: {obstacle}") == expected


def test_a_message_inside_another_is_translated() -> None:
    states = [
        message("hosts.card_state", device=0, state=message("hosts.used_by_one")),
        message("hosts.card_state", device=1, state=message("hosts.no_device_file")),
    ]
    why = "\uff1b".join(map(chinese, states))
    assert "process" not in why
    text = message("hosts.none_free", chip="910b", why="; ".join(states))
    assert chinese(text) == entries()["hosts.none_free"].zh.format(chip="910b", why=why)


@pytest.mark.parametrize("text", ["", "{0} {x}", "ld: error: cannot find -lfoo; stop", "x" * 9000])
def test_unknown_text_stays_as_it_is(text: str) -> None:
    assert chinese(text) == text


@pytest.mark.parametrize("unit", ["a: ", "; ", " ", "a; b: ", "build the ", " has in is for ("])
def test_long_and_odd_text_is_fast(unit: str) -> None:
    chinese("load the entries")
    start = time.process_time()
    chinese(unit * (1900 // len(unit)) + ", over the limit of ")
    assert time.process_time() - start < 1
