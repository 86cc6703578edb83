"""From a card owner's two commands to the comparison on our page. The card's result is made up."""

import json
import re
import socket
import zipfile

import pytest
import standin
import yaml
from records import plugin_cell, result, save, trace
from support import ROOT, Project, parse_command

from harness.ascend.host import AscendHost
from harness.errors import NothingToRunError
from harness.plan.plan import make_plan
from harness.share import archive, card

ID = "torch-npu-cann8.5.0-x86_64-910b"
LOG = f"cells/{ID}/logs/probe-ops.log"
MEASURED = {"add float32": "native", "logit float32": "fallback", "fmax float32": "native"}
TRACED = {"add float32": "dispatched", "logit float32": "dispatched", "fmax float32": "fallback"}
TOKEN = "hf_" + "aB3dE5" * 6


def chosen(project, monkeypatch, name, driver="25.5.0", has_images=True):
    monkeypatch.chdir(project.path)
    root = standin.host(project.path / "host", {0: (name, "OK", 3400)}, driver=driver)
    monkeypatch.setenv("CANN_MATRIX_HOST_ROOT", str(root))
    card.write_card_matrix(AscendHost.here(), has_images)
    (job,) = make_plan(card.FILE).jobs
    return job


@pytest.mark.parametrize(("name", "chip"), [("910B3", "910b"), ("310P3", "310p")])
def test_the_cell_for_a_card_is_one_of_the_default_matrix(project, monkeypatch, name, chip):
    job = chosen(project, monkeypatch, name)
    ours = {one.id: one.axes for one in make_plan(ROOT / "matrix.yaml").jobs}
    assert (job.axes["chip"], job.build.cann.installers) == (chip, ())
    assert ours[job.id] == job.axes


def test_an_old_driver_gets_an_older_cann(project, monkeypatch):
    assert (
        chosen(project, monkeypatch, "910B3", "25.2.0").axes["cann"] == "9.1.0"
    )  # 9.2 needs 25.3.


def test_with_no_docker_the_installed_cann_is_used(project, monkeypatch):
    monkeypatch.setattr(AscendHost, "cann_version", lambda _: "8.3.RC2")
    assert chosen(project, monkeypatch, "910B3", has_images=False).axes["cann"] == "8.3.RC2"


@pytest.mark.parametrize(
    ("name", "more", "words"),
    [
        ("310", {}, "no official image"),
        ("910B3", {"driver": "22.0.0"}, "no official image"),
        ("910B3", {"has_images": False}, "neither Docker nor CANN"),
    ],
)
def test_a_host_that_suits_no_cell_is_told_why(project, monkeypatch, name, more, words):
    with pytest.raises(NothingToRunError, match=words):
        chosen(project, monkeypatch, name, **more)


def test_this_card_needs_a_card_and_no_other_matrix(project):
    project.env = {"CANN_MATRIX_HOST_ROOT": str(project.path / "no cards")}
    assert "no known Ascend chip" in project.cli("run", "--this-card", code=3).stderr
    assert "only one" in project.cli("run", "--this-card", "-f", "mine.yaml", code=2).stderr
    assert list(project.path.iterdir()) == []


def test_this_card_runs_the_owners_file_and_fails_if_it_never_reaches_a_card(project):
    text = "matrix: {target: reference, arch: arm, paddle: 3.2.2, profile: infer}"
    project.write("card.yaml", text)
    project.env = {"PIP_NO_INDEX": "1"}
    done = project.cli("run", "--this-card", "--engine", "local", code=1)
    assert "verified" in done.stdout + done.stderr
    assert "cann-matrix share" not in done.stderr
    assert list(project.saved()) == ["reference-aarch64-paddle3.2.2-infer"]
    assert (project.path / "card.yaml").read_text() == text


@pytest.fixture
def owner(project):
    project.env = {"HOME": "/home/zhangsan", "USER": "zhangsan", "LOGNAME": "zhangsan"}
    host = {"name": "lab-npu-07.corp.example", "arch": "x86_64", "engine": "Docker 24"}
    private = (
        f"zhangsan@lab-npu-07 /data/zhangsan/cache {TOKEN} https://u:pw1234@pypi.corp.test/simple"
    )
    cell = plugin_cell(
        "verified",
        ops=MEASURED,
        device="ascend",
        chips=["910B3"],
        driver="25.5.0",
        host=host,
        warnings=[private],
        logs={"probe ops": LOG},
        matrix_file="../../home/zhangsan/card.yaml",
        wheel={"name": "w.whl", "sha256": "1", "size": 1, "path": f"cells/{ID}/wheels/w.whl"},
        date="2026-02-01T00:00:00Z",
    )
    others = [
        plugin_cell("verified", chip="310p", ops=MEASURED),  # On a stand-in.
        plugin_cell("traced", chip="a3"),
        result(target="secret-project", ops=MEASURED, device="ascend"),
        plugin_cell("verified", chip="910", device="ascend", source_tree={"sha256": "2"}),
    ]
    save(project.path / "reports/results.json", cell, *others)
    project.write(f"reports/{LOG}", f"{private} from {socket.gethostname()}.")
    project.write(f"reports/{cell.wheel.path}", "a wheel")
    project.archive = project.path / "reports/card-results.zip"
    return project


def test_the_owner_sees_all_that_the_archive_holds_and_it_has_no_names(owner):
    printed = " ".join(owner.cli("share").stdout.split())
    with zipfile.ZipFile(owner.archive) as packed:
        contents = {name: packed.read(name).decode() for name in packed.namelist()}
    assert list(contents) == ["results.json", LOG]
    assert [name for name in contents if name not in printed] == []
    assert printed.startswith("Nothing has been sent.")
    assert f"{ID}: verified 2/3 native; 910B3; driver 25.5.0" in printed
    assert "still named: pypi.corp.test." in printed
    assert [cell["id"] for cell in json.loads(contents["results.json"])["cells"]] == [ID]
    for private in ("zhangsan", "lab-npu", TOKEN, "pw1234", "secret-project"):
        assert [name for name, text in contents.items() if private in text] == [], private


def test_a_name_that_is_too_short_to_mask_is_pointed_out(owner):
    owner.env |= {"USER": "li", "LOGNAME": "li"}
    printed = " ".join(owner.cli("share").stdout.split())
    assert re.search(r"too short to mask in the logs: [^.]*\bli\b", printed)


def test_a_cell_that_broke_before_the_card_can_be_sent_but_a_stand_in_cannot(project):
    save(project.path / "reports/results.json", plugin_cell("verified", ops=MEASURED))
    assert "no result from a card" in project.cli("share", code=3).stderr
    save(project.path / "reports/results.json", plugin_cell("error", reason="no image"))
    assert "error; it stopped before the card" in project.cli("share").stdout


def test_an_installation_from_github_gives_the_address_of_the_form(owner, monkeypatch):
    monkeypatch.setattr(archive, "origin", lambda: "git+https://github.com/o/cann-matrix.git@1a2b")
    text = archive.describe_archive(archive.write_archive(owner.path / "reports", ()))
    assert text.endswith("\nhttps://github.com/o/cann-matrix/issues/new?template=card-result.yml")


def test_the_form_has_the_name_and_the_commands_that_we_give():
    form = yaml.safe_load((ROOT / ".github/ISSUE_TEMPLATE" / archive.FORM).read_text("utf-8"))
    lines = re.findall(r"(?m)^cann-matrix (.*)", form["body"][0]["attributes"]["value"])
    assert (form["name"], list(map(parse_command, lines))) == (
        "Result from a card",
        ["run", "share"],
    )


def test_the_merged_result_is_compared_with_the_trace_that_it_replaces_and_with_later_ones(
    owner, tmp_path
):
    owner.cli("share")
    (tmp_path / "ours").mkdir()
    ours = Project(tmp_path / "ours", owner.cache)
    ours.cli(
        "merge", save(tmp_path / "night/results.json", plugin_cell("traced", trace=trace(TRACED)))
    )
    assert "agrees" not in ours.cli("report").stdout
    ours.cli("merge", owner.archive)
    said = " ".join(ours.cli("report").stdout.split())
    assert "in 1 of 3 cases. Faults that only the card found: 1. Only the trace: 1." in said
    assert "****" in (ours.path / "reports" / LOG).read_text()

    ours.matrix("matrix: {target: torch-npu, cann: 8.5.0, arch: x86, chip: 910b}")
    better = trace(TRACED | {"logit float32": "fallback"})
    night = plugin_cell("traced", trace=better, date="2026-03-01T00:00:00Z")
    ours.cli("merge", "--expect", save(tmp_path / "night/results.json", night))
    assert "in 2 of 3 cases" in " ".join(ours.cli("report").stdout.split())


def test_a_bad_archive_is_refused_by_name(project):
    with zipfile.ZipFile(project.path / "other.zip", "w") as packed:
        packed.writestr("notes.txt", "")
    project.write("cut.zip", "PK")
    assert "other.zip has no results.json" in project.cli("merge", "other.zip", code=2).stderr
    for name in ("cut.zip", "absent.zip"):
        assert f"{name} cannot be read" in project.cli("merge", name, code=2).stderr
    assert not (project.path / "reports").exists()
