"""Tables and the results record."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from harness.errors import InputError
from harness.pipeline.output import OutputFolder
from harness.report.markdown import support_markdown
from harness.report.terminal import support_table
from harness.results.ownership import MatrixFile
from harness.results.record import CellResult, exit_code
from harness.results.status import Status
from harness.results.storage import read_results


def cell(status="verified", target="t", reason="", matrix="m.yaml", **axes):
    identity = re.sub(r"[^\w.-]", "_", "-".join([target, *axes.values()]), flags=re.ASCII)[:200]
    return CellResult(
        id=identity, target=target, axes=axes, status=status, reason=reason, matrix=matrix
    )


def test_the_table_pivots_and_keeps_versions_as_typed():
    cells = [
        cell("verified", cann="8.10", chip="910", arch="x86_64"),
        cell("built", cann="8.10", chip="310p", arch="x86_64"),
        cell("failed", cann="8.9", chip="910", arch="x86_64", reason="it broke"),
        cell("verified", arch="x86_64"),
    ]
    assert support_table(cells) == (
        "t (arch x86_64)\n\n"
        "cann    910       310p\n"
        "------  --------  ------\n"
        "8.9     failed    -\n"
        "8.10    verified  built\n\n"
        "failed, t-8.9-910-x86_64: it broke\n\n"
        "t: no Ascend hardware involved\n\n"
        "x86_64\n"
        "--------\n"
        "verified\n\n"
        "4 cells: 2 verified, 1 built, 1 failed"
    )


TEXT = st.text("ab 矩|<\x1b", min_size=1, max_size=130)


@given(
    st.lists(
        st.tuples(st.sampled_from("310 310p 310b 910 910b a3 950".split()), TEXT, TEXT), min_size=1
    )
)
def test_the_table_fits_100_columns(rows):
    cells = [cell("unsupported", reason=b, chip=chip, one=a, two=b) for chip, a, b in rows]
    for made in cells:
        made.emulated = True
    text = support_table(cells)
    assert max(map(cell_len, text.splitlines())) <= 100
    assert text.count("unsupported (emulated)") == len(set(rows))
    assert "\x1b" not in text


@pytest.mark.parametrize(
    "text", ["a|b", "<script>x</script>", "[a](http://b) ![c](d)", "*a* _b_ `c` \\", "&lt; ~~a~~"]
)
def test_text_stays_text_in_markdown(text):
    markdown = support_markdown(
        [cell(reason=text, arch="x86_64", n=text), cell(arch="x86_64", n="z")]
    )
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(markdown)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert [text] in [[child.content for child in children] for children in inline]
    assert sum(token.type == "td_open" for token in tokens) == 4
    assert {child.type for children in inline for child in children} == {
        "text",
        "strong_open",
        "strong_close",
    }


@pytest.mark.parametrize(
    ("statuses", "code"),
    [
        ("verified not-run unsupported", 0),
        ("inspected", 0),
        ("verified failed", 1),
        ("degraded", 1),
        ("not-run unsupported", 3),
        ("verified failed error", 4),
    ],
)
def test_exit_codes(statuses, code):
    assert exit_code([cell(status) for status in statuses.split()]) == code


def test_a_run_replaces_its_own_cells_and_keeps_the_rest(tmp_path):
    first = [cell(n="1"), cell(n="2"), cell(n="gone"), cell(n="other", matrix="other.yaml")]
    OutputFolder(
        tmp_path, MatrixFile.of(tmp_path / "m.yaml", tmp_path, [c.id for c in first])
    ).save(first, {})
    record = json.loads((tmp_path / "results.json").read_text())
    record["cells"][0]["from_a_later_release"] = [1]
    (tmp_path / "results.json").write_text(json.dumps(record))
    OutputFolder(tmp_path, MatrixFile.of(tmp_path / "m.yaml", tmp_path, ["t-1", "t-2"])).save(
        [cell("failed", n="2")], {}
    )
    cells = read_results(tmp_path / "results.json").cells
    assert [(c.id, c.status) for c in cells] == [
        ("t-1", "verified"),
        ("t-2", Status.FAILED),
        ("t-other", "verified"),
    ]
    assert cells[0].from_a_later_release == [1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": 1,\n"cells": [', r"results.json:2: not valid JSON"),
        ('{"format": 2, "cells": []}', "upgrade"),
        ("[]", "not a results file"),
        ('{"format": 1, "cells": [{"id": "a"}]}', "damaged at cells.0.target"),
    ],
)
def test_a_damaged_record_is_refused_and_left_alone(tmp_path, content, message):
    (tmp_path / "results.json").write_text(content)
    with pytest.raises(InputError, match=message):
        OutputFolder(tmp_path, MatrixFile.of(tmp_path / "m.yaml", tmp_path, []))
    assert (tmp_path / "results.json").read_text() == content
