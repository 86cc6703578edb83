"""How a trace is counted, shown and compared."""

import csv
import io
import json
import re

import pytest
from records import result, save

from harness.bisect.symptom import symptoms
from harness.messages import message
from harness.report.pivot import entry
from harness.report.site import exports
from harness.results.comparison import Comparison
from harness.results.diff import NEW_RULES, compare_results, describe_changes
from harness.results.history import History
from harness.results.record import Results

COMPLEX = "RuntimeError: no complex dtype"


def case(op, dtype="float32", outcome="dispatched", calls=("F",), **more):
    direction = "gradient" if op.endswith("_grad") else "forward"
    return dict(op=op, dtype=dtype, direction=direction, outcome=outcome, calls=list(calls), **more)


def refused(op, dtype="bfloat16", function="F"):
    detail = message("probe.limit.chip", chip="310p", dtype=dtype, function=function)
    return case(op, dtype, "rejected", by="cann", detail=detail)


def cell(*cases, chip="910b", cann="8.5.0", rules="a", **more):
    trace = {"framework": "2.9", "soc": chip, "cann": cann, "rules": rules, "cases": list(cases)}
    return result("traced", axes={"cann": cann, "chip": chip}, trace=trace | more)


def chips():
    shared = [case("add", unchecked=["F"]), case("add_grad"), case("t", calls=())]
    strong = [case(op, "bfloat16") for op in ("add", "add_grad", "eq")] + [case("fft"), case("eq")]
    some = message(
        "probe.trace.some-inputs", count=1, total=3, error=refused("eq", function="G")["detail"]
    )
    weak = [refused("add"), refused("eq") | {"detail": some}, case("eq", outcome="fallback")]
    weak += [case("fft", outcome="rejected", by="plugin", detail=COMPLEX)]
    return (
        cell(*shared, *strong, case("fft_grad")),
        cell(*shared, *weak, chip="310p", rules="b"),
    )


def words(text):
    return " ".join(text.split())


def test_views_are_left_out_and_a_rejection_does_not_shrink_the_total():
    assert list(map(entry, chips())) == ["traced 8/8 dispatched", "traced 2/8 dispatched"]
    assert cell(refused("add")).trace.coverage == (0, 1)  # No gradients were traced.


def test_show_the_page_and_the_csv_say_what_was_checked_and_who_rejects(project):
    new = chips()[1]
    new.trace.jit_compile = False
    old = cell(case("add"), rules="")
    save(project.path / "reports/results.json", new, old)
    project.cli("report", "--site", "site")
    shown, shown_old = (words(project.cli("show", c.id, "--all").stdout) for c in (new, old))
    page, page_old = ((project.path / f"site/cells/{c.id}.html").read_text() for c in (new, old))
    for text in (shown, page):
        assert "a function with no rule: 1 of 2" in text
        assert "1 by the plugin, and 2 by CANN" in text
        assert "jit_compile=False" in text
    assert "1 view" in shown
    assert "rejected by CANN, add: the 310p has no bfloat16" in shown
    assert "有 1 个调用了没有规则的函数" in page
    for text in (shown_old, page_old):
        assert "was not held against any limit" in text
        assert "with no rule" not in text
    rows = csv.DictReader(io.StringIO(exports.results_csv([new, old])))
    keys = (
        "dispatched",
        "views",
        "unchecked",
        "rejected by plugin",
        "rejected by cann",
        "jit_compile",
    )
    assert [[row[key] for key in keys] for row in rows] == [
        ["2", "1", "1", "1", "2", "False"],
        ["1", "0", "", "", "", ""],
    ]


def test_diff_of_two_chips_begins_with_the_causes(project):
    save(project.path / "reports/results.json", *chips())
    summary, _, lists = project.cli("diff", "910b", "310p").stdout.partition("\n\n")
    assert summary.splitlines()[2:6] == [
        "  Traced cases that are worse in t-8.5.0-310p: 4 (and 2 of their gradients)",
        "  - 2 (and 1 of their gradients) rejected by CANN: the 310p has no bfloat16",
        f"  - 1 (and 1 of their gradients) rejected by the plugin: {COMPLEX}",
        "  - 1 fallback",
    ]
    assert "dispatched -> rejected: add (bfloat16)" in lists
    trace = json.loads(project.cli("diff", "910b", "310p", "--json").stdout)["trace"]
    assert ([c["cases"] for c in trace["causes"]["new"]], trace["causes"]["old"]) == ([2, 1, 1], [])


@pytest.mark.parametrize("before", [{"rules": ""}, {"rules": "b"}, {"jit_compile": False}])
def test_other_rules_are_no_change_of_a_cell(before):
    old = cell(case("add"), case("eq", outcome="fallback"), **before)
    new = cell(refused("add", "float32"), case("eq"))
    changes = compare_results([old], [new])
    assert (changes.regressions, changes.fixes, symptoms(old, new, None)) == ([], [], [])
    assert describe_changes(changes) == [(NEW_RULES, [new.id])]
    assert len(Comparison(old, new).traced) == 2


def test_a_view_that_gets_worse_is_named_as_one():
    changes = compare_results([cell(case("t", calls=()))], [cell(case("t", outcome="fallback"))])
    assert describe_changes(changes)[0][1][-1].endswith("t float32: view -> fallback")


def test_bisect_along_cann_finds_a_change_but_not_a_rule_that_only_one_release_has():
    good = cell(case("a"), case("b"), case("c", unchecked=["F"]))
    worse = [case("a", outcome="fallback"), refused("b", "float32"), refused("c", "float32")]
    bad = cell(*worse, cann="9.0.0", rules="b")
    assert [symptom.name for symptom in symptoms(good, bad, None)] == ["a", "b"]


def test_a_chart_does_not_join_figures_that_were_counted_differently(project):
    out, history = project.path / "reports", History(project.path / "reports/history")
    for rules in "aaab":
        last = cell(case("add"), case("t", calls=()), rules=rules)
        history.add(Results(cells=[last]), out)
    first = min(history.folder.glob("runs/*Z.json"))
    summary = json.loads(first.read_text())
    summary["cells"][last.id] = {
        "status": "traced",
        "date": last.date,
        "dispatched": 2,
        "traced": 2,
    }
    first.write_text(json.dumps(summary))
    save(out / "results.json", last)
    project.cli("report", "--site", "site")
    page = (project.path / f"site/cells/{last.id}.html").read_text()
    assert [len(line.split()) for line in re.findall('polyline points="(.*?)"', page)] == [2, 1, 1]
    assert "as earlier releases counted" in page
    assert "A line breaks where" in page
    assert "so these traces were not compared" in (project.path / "site/changes.html").read_text()
