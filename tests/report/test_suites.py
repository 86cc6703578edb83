"""How builds and a project's own tests appear in the tables, the badge, JUnit and the page."""

import functools
import re
from xml.etree import ElementTree

import pytest
from built_wheels import built
from records import result, save

from harness.report.detail import describe_cell
from harness.report.markdown import support_markdown
from harness.report.site import exports
from harness.report.terminal import support_table
from harness.results.diff import compare_results
from harness.results.record import Results


def suite(name, status="passed", device="recording", summary=""):
    return {"name": name, "status": status, "device": device, "summary": summary}


SUITES = [
    suite("import", device="none"),
    suite("test", summary="3 passed"),
    suite("<b>", "not-run", "none", "it needs a card"),
]


@pytest.fixture
def cell(project):
    return functools.partial(built, project.path / "reports")


@pytest.mark.parametrize(
    ("statuses", "text", "colour"),
    [
        ("built built built built", "4/4 built", "blue"),
        ("built built unsupported", "2/2 built", "blue"),
        ("built verified", "2/2 built, 1 verified", "blue"),
        ("verified verified", "2/2 verified", "brightgreen"),
        ("verified not-run", "1/2 verified", "yellow"),
        ("built not-run error", "1/3 built", "yellow"),
        ("built degraded", "1/2 built", "orange"),
        ("failed failed", "0/2 built", "red"),
        ("traced", "0/1 built", "lightgrey"),
        ("unsupported", "unsupported", "lightgrey"),
    ],
)
def test_the_badge_counts_builds(cell, statuses, text, colour):
    cells = [cell(f"c{number}", status=status) for number, status in enumerate(statuses.split())]
    badge = exports.badges(cells)["aclinfo"]
    assert (badge["message"], badge["color"]) == (text, colour)


def test_the_badge_never_calls_a_stand_in_verified(cell):
    badge = exports.badges([cell(status="verified", device="reference")])["aclinfo"]
    assert (badge["message"], badge["color"]) == ("1/1 built", "blue")


def junit(cell):
    """The element in each test case, by the step's name."""
    found = ElementTree.fromstring(exports.junit_xml([cell])).find("testsuite")
    for key, tag in (("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        assert int(found.get(key)) == len(found.findall(tag))
    return {c.get("name").removeprefix(cell.id)[2:]: c[0].tag if len(c) else None for c in found}


def test_junit_has_each_step_that_has_a_result(cell):
    assert junit(cell(link={}, tests=SUITES)) == {
        "": "skipped",
        "build": None,
        "link": None,
        "import": "system-out",
        "test on the recording runtime": "system-out",
        "<b>": "skipped",
    }
    assert junit(cell(names=[])) == {"": "skipped", "build": None}
    assert junit(cell(status="not-run", names=[])) == {"": "skipped"}
    stage = {"name": "build", "key": "", "status": "failed", "reused": False, "date": ""}
    broken = cell(status="failed", names=[], stages=[{**stage, "seconds": 1, "log": None}])
    assert junit(broken) == {"": "failure", "build": "failure"}
    unlinked = cell(status="failed", link={"missing_libraries": ["libx.so"]})
    assert junit(unlinked) == {"": "failure", "build": None, "link": "failure"}
    failing = functools.partial(cell, status="failed", tests=[suite("test", "failed", "card")])
    assert junit(failing()) == {"": "failure", "build": None, "test": "failure"}
    assert junit(failing(known_failure="ours"))["test"] == "skipped"
    toolkit = {"kind": "recording", "cann": "8.5.0", "headers": "torch_npu"}
    assert "build against the recording toolkit" in junit(
        cell(status="traced", built_against=toolkit)
    )


def test_no_text_is_silent_about_a_suite_or_an_unfit_wheel(cell, project):
    names = ["a-1-py3-none-any.whl", "b-1-py3-none-any.whl"]
    made = cell(tests=SUITES, not_for_release="it was not repaired", names=names)
    shown = describe_cell(made, Results(cells=[made]), project.path, False)
    assert made.more_wheels[0].sha256 in shown
    assert "import passed with no device" in shown
    for text in (shown, support_table([made]), support_markdown([made]), exports.junit_xml([made])):
        words = " ".join(text.split())
        assert "test passed on the recording runtime, where no value was computed" in words
        assert "did not run: it needs a card" in words
        assert re.search("not for release:? it was not repaired", words)
    assert "<b>" not in support_markdown([made])


def test_a_run_with_no_card_does_not_fix_a_test_that_failed_on_one(cell):
    old = cell(status="failed", tests=[suite("test", "failed", "card")], image={"id": "1"})
    without_a_card = compare_results([old], [cell(tests=SUITES, image={"id": "1"})])
    assert (without_a_card.fixes, without_a_card.no_evidence) == ([], [old.id])
    assert compare_results([old], [cell(tests=[suite("test", device="card")])]).fixes


def test_only_a_pass_on_a_card_is_green_on_the_page(cell, project):
    checks = [{"name": "start", "status": "passed", "detail": "it starts"}]
    trace = {"framework": "", "tracer": "", "soc": "Ascend910B1", "cases": [], "checks": checks}
    cells = {
        "no card": cell(tests=SUITES, not_for_release="it was not repaired"),
        "card": cell("310p", tests=[suite("test", device="card")]),
        "stand-in": cell("910", tests=[suite("test", device="stand-in")]),
        "trace": result("traced", trace=trace),
        "compiled": cell("a3", names=[]),
    }
    save(project.path / "reports/results.json", *cells.values())
    project.cli("report", "--site", "site")
    pages = {k: (project.path / f"site/cells/{c.id}.html").read_text() for k, c in cells.items()}
    assert [name for name, page in pages.items() if "tag passed" in page] == ["card"]
    assert [k for k, page in pages.items() if "No value was computed" in page] == [
        "no card",
        "trace",
    ]
    verdict = re.search(r'(?s)class="verdict.*?</div>', pages["no card"])[0]
    assert "it was not repaired" in verdict
    assert re.search('&lt;b&gt; <span class="tag not-run">', pages["no card"])
    assert "a stand-in for a card" in pages["stand-in"]
    assert "This target makes no wheel" in pages["compiled"]
    assert "Install it" not in pages["compiled"]
