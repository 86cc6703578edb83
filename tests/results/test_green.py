"""A gate is green only when something was tested and nothing got worse."""

import json
import subprocess

import pytest
from memory import native_wheel
from records import load, result, save
from support import wheel_bytes

from harness.pipeline import nightly
from harness.report.site.build import write_site
from harness.report.terminal import changes_text
from harness.results.diff import compare_results
from harness.results.precedence import strongest

pytestmark = pytest.mark.rules

CELL = "t-x86_64"
GOOD, BAD = ("built", "2026-01-01T00:00:00Z"), ("failed", "2026-01-02T00:00:00Z")
FUTURE = "2099-01-01T00:00:00Z"


@pytest.fixture
def merge(project):
    def call(status, date, *more, code=0):
        save(project.path / "part/results.json", result(status, date=date), *more)
        return project.cli("merge", "part", code=code)

    return call


def gate(project, code, *options):
    return project.cli("report", "--gate", *options, code=code)


def test_a_repeated_merge_closes_no_regression(project, merge):
    elsewhere = result("not-run", axes={"arch": "aarch64"})
    merge(*GOOD, elsewhere)
    for _ in range(2):
        merge(*BAD, elsewhere)
        assert "built -> failed" in gate(project, 1).stdout
    merge("not-run", "2026-01-03T00:00:00Z", elsewhere)
    gate(project, 1)
    merge("failed", "2026-01-04T00:00:00Z", elsewhere)  # Its second night.
    second = gate(project, 1)
    assert "No regressions" in second.stdout
    assert "every cell that was tested has failed" in second.stderr


def test_a_wrong_date_pins_no_cell_and_hides_no_failure(project, merge):
    assert "check the clock" in merge("built", FUTURE).stderr
    merge(*BAD)
    gate(project, 1)
    merge("built", FUTURE)
    gate(project, 1)
    merge("built", "2026-01-03T00:00:00Z")
    gate(project, 0)
    merge("failed", FUTURE)
    gate(project, 1)
    merge("built", "2026-01-04T00:00:00Z")
    assert load(project.path / "reports/results.json")[CELL]["status"] == "built"


def test_dates_are_compared_as_moments():
    earlier = result("built", date="2026-01-02T07:00:00+08:00")
    later = result("failed", date="2026-01-01T23:30:00Z")
    assert strongest([later, earlier]) is later
    assert strongest([later, result("built", date=FUTURE)]) is later


def test_a_refused_merge_changes_nothing(project, merge):
    def stored():
        return {p: p.read_bytes() for p in project.path.glob("reports/**/*.*") if p.is_file()}

    merge(*GOOD)
    before = stored()
    assert "the date of t-x86_64 is 'yesterday'" in merge("failed", "yesterday", code=2).stderr
    assert stored() == before
    (summary,) = project.path.glob("reports/history/runs/*Z.json")
    summary.write_text("")
    before = stored()
    assert "summary is damaged" in merge(*BAD, code=2).stderr
    assert stored() == before


@pytest.mark.parametrize(
    ("cells", "code", "said"),
    [
        ([{"status": "error"}], 4, "ended in an error"),
        ([{"status": "built"}, {"status": "error"}], 4, "ended in an error"),
        ([{"status": "built", "host_fault": True, "reason": "in use"}], 4, "in use"),
        ([{"status": "not-run"}, {"status": "unsupported"}], 3, "no cell was tested"),
        ([{"status": "not-run"}, {"status": "built"}], 0, ""),
        ([{"status": "failed"}, {"status": "built"}], 1, ""),
        ([{"status": "failed", "known_failure": "upstream"}, {"status": "built"}], 0, ""),
        ([{"status": "failed", "known_failure": "upstream"}], 1, "has failed"),
    ],
)
def test_the_gate_needs_a_verdict(project, cells, code, said):
    results = (result(**keys, axes={"n": str(number)}) for number, keys in enumerate(cells))
    project.cli("merge", save(project.path / "part.json", *results))
    assert said in gate(project, code).stderr


def test_the_gate_refuses_a_history_that_it_cannot_compare_with(project, merge):
    merge(*GOOD)
    merge(*BAD)
    assert "has no run" in gate(project, 2, "--history", "histroy").stderr
    for command in (("report", "--gate"), ("merge", "part"), ("merge", "part", "--out", "other")):
        refusal = project.cli(*command, "--history", "reports", code=2)
        assert "this is an output folder" in refusal.stderr
    project.cli("merge", "part", "--out", "new", "--history", "new", code=2)


def test_the_gate_sees_a_failure_that_no_run_has_recorded(project, merge):
    merge(*GOOD)
    save(project.path / "reports/results.json", result(BAD[0], date=BAD[1]))
    assert "built -> failed" in gate(project, 1).stdout


@pytest.mark.parametrize("wanted", ["mine==1.0", "mine"])
@pytest.mark.parametrize("lists_hashes", [True, False])
def test_a_broken_upload_fails_the_next_night(lab, wanted, lists_hashes):
    def upload(content, version="1.0"):
        name = f"mine-{version}-py3-none-linux_x86_64.whl"
        lab.site.pages.pop("/simple/mine/", None)
        lab.site.publish(name, content)
        if not lists_hashes:
            lab.site.pages["/simple/mine/"] = f'<a href="/files/{name}">{name}</a>'.encode()

    lab.matrix("target: ready, python: '3.11'", ready=f"wheel: {wanted}")
    upload(native_wheel())
    assert [lab.nightly().gate.exit_code for _ in range(2)] == [0, 0]
    assert lab.software.calls["verify"] == 1
    upload(b"no zip file", "1.0" if "==" in wanted else "1.1")
    assert lab.nightly().gate.exit_code == 1


def test_a_selected_night_keeps_the_other_cells_on_the_site(lab, monkeypatch):
    monkeypatch.setattr(nightly, "write_site", write_site)
    lab.matrix("target: ready, size: [a, b]")
    lab.nightly()
    lab.nightly("size=b")
    pages = sorted(path.name for path in lab.out.glob("site/cells/*.html"))
    assert pages == ["ready-x86_64-size_a.html", "ready-x86_64-size_b.html"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "a.so"
    subprocess.run(["cc", "-shared", "-x", "c", "/dev/null", "-o", path], check=True)
    return path.read_bytes()


@pytest.mark.parametrize("length", [0, 2, 4, 19, 20, 64, 1000, -100])
def test_a_library_that_is_cut_short_fails_its_cell(lab, library, length):
    files = {"mine/liba.so": library[:length]}
    lab.wheel.write_bytes(wheel_bytes("mine", tag="py3-none-linux_x86_64", files=files))
    cell = lab.one()
    assert (cell.status, "mine/liba.so" in cell.reason) == ("failed", True)


def test_code_for_a_cards_own_processor_is_no_damage(lab, library):
    def status(content):
        files = {"mine/liba.so": content}
        lab.wheel.write_bytes(wheel_bytes("mine", tag="py3-none-linux_x86_64", files=files))
        return lab.one().status

    kernels = library[:18] + b"\x29\x10" + library[20:]
    assert (status(kernels), status(kernels[:1000])) == ("verified", "failed")


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("libb.so", b"INPUT(libb.so.1)", "verified"),
        ("libb.so", b"\x7fELF", "failed"),
        ("_C.cpython-311-x86_64-linux-gnu.so", b"version https://git-lfs", "failed"),
    ],
)
def test_other_files_beside_a_whole_library(lab, name, content, status):
    lab.wheel.write_bytes(native_wheel(**{name: content}))
    assert lab.one().status == status


def test_a_laptops_result_hides_no_failure_on_a_card(project):
    def first(*options):
        arguments = ("--chip=910b", "--arch=x86", "--framework=torch", "--json", *options)
        return json.loads(project.cli("advise", *arguments).stdout)["options"][0]["axes"]

    usual = first()
    cell = {"target": "torch-npu", "axes": usual}
    probes = {"verify": {"status": "failed"}}
    save(project.path / "card.json", result("failed", device="ascend", probes=probes, **cell))
    save(project.path / "laptop.json", result("inspected", date=BAD[1], **cell))
    assert first("--results=card.json", "--results=laptop.json") != usual
    project.cli("merge", "card.json")
    (project.path / "laptop.json").replace(project.path / "reports/results.json")
    assert first() != usual


def test_a_new_package_is_named_and_is_not_blamed_on_the_plugin():
    def cell(status, numpy, sha256="a"):
        wheel = {"name": "w.whl", "sha256": sha256, "size": 1, "path": "w.whl"}
        return [result(status, wheel=wheel, packages={"numpy": numpy})]

    changes = compare_results(cell("verified", "2.0"), cell("failed", "3.0"))
    assert [change.packages for change in changes.regressions] == [["package numpy"]]
    text = changes_text(changes)
    assert text.startswith(
        "Worse after other packages changed; the software under test is the same"
    )
    assert "package numpy: 2.0 -> 3.0" in text
    changes = compare_results(cell("verified", "2.0"), cell("failed", "3.0", sha256="b"))
    assert changes_text(changes).startswith("Regressions\n")
