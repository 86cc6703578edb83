"""Stored results: whatever runs, merges or is killed, no evidence and no file of the user's is lost."""

import json
import os
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from memory import PASSED
from records import load, result, save

from harness.catalog.load import load_catalog
from harness.matrix.cells import select
from harness.pipeline import nightly
from harness.pipeline.merge import merge_results
from harness.pipeline.run import run_matrix
from harness.pipeline.session import Options
from harness.plan.plan import make_plan
from harness.report.site.build import write_site
from harness.report.site.view import make_view
from harness.results.storage import read_results

pytestmark = pytest.mark.rules

OLD, NEW = "2025-01-01T00:00:00Z", "2026-01-01T00:00:00Z"


@pytest.mark.parametrize(
    ("held", "merged", "table"),
    [
        (("verified", NEW), ("failed", OLD), "verified"),
        (("verified", NEW), ("error", OLD), "verified"),
        (("verified", OLD), ("not-run", NEW), "verified"),
        (("verified", OLD), ("inspected", NEW), "verified"),
        (("failed", NEW), ("verified", OLD), "failed"),
        (("verified", OLD), ("failed", NEW), "failed"),
        (("traced", NEW), ("verified", OLD), "verified"),
        (("not-run", NEW), ("inspected", OLD), "inspected"),
    ],
)
@pytest.mark.parametrize("together", [False, True])
def test_older_or_weaker_evidence_replaces_nothing(lab, held, merged, table, together):
    log = "cells/t-x86_64/logs/build.log"
    for status, date in (held, merged):
        save(lab.project.path / status / "results.json", result(status, date=date, logs={"b": log}))
        lab.project.write(f"{status}/{log}", status)
    folders = [lab.project.path / status for status, _ in (held, merged)]
    for sources in [folders] if together else [[folder] for folder in folders]:
        changes = merge_results(sources, lab.out, lab.history).changes
    assert load(lab.out / "results.json")["t-x86_64"]["status"] == table
    assert lab.history.baseline().cells[0].status == table
    assert [(root / log).read_text() for root in (lab.out, lab.history.folder)] == [table] * 2
    assert bool(changes.regressions) == (table == "failed" and (together or merged[0] == table))


@pytest.mark.parametrize(
    ("order", "table"),
    [
        # The plugin is broken on day 1 and 2, mended on day 3, and broken again on day 4.
        ((3, 2), "verified"),
        ((3, 4), "degraded"),
        ((4, 3), "degraded"),
        ((1, 3, 4, 2, 3), "degraded"),
    ],
)
def test_a_whole_run_is_as_new_as_its_day_also_when_it_used_the_cache(
    lab, monkeypatch, order, table
):
    for day, status in enumerate(["failed", "failed", "passed", "failed"], 1):
        for module in ("executor.runner", "pipeline.recording"):
            monkeypatch.setattr(f"harness.{module}.now", lambda d=day: f"2026-01-0{d}T00:00:00Z")
        lab.software.probes["ops"] = lambda *_, status=status: {**PASSED, "status": status}
        lab.matrix(ready=f"env: {{STATUS: {status}}}")
        assert lab.one().date[9] == "1131"[day - 1]
        shutil.copytree(lab.out, lab.project.path / f"day{day}")
    for day in order:
        lab.project.cli("merge", "--expect", f"day{day}", "--out", "all")
    for name in ("all/results.json", "all/history/results.json"):
        assert [cell["status"] for cell in load(lab.project.path / name).values()] == [table]


def test_only_the_users_own_retention_removes_runs_in_a_merge(lab):
    save(lab.project.path / "in/results.json", result())
    lab.matrix(more="settings: {keep_runs: 365}")
    lab.run()
    (first,) = lab.history.folder.glob("runs/*Z.json")
    for number in range(100):
        shutil.copy(first, first.with_name(f"20200101T000000.{number:06}Z.json"))
    lab.matrix()
    lab.run()  # Another file that shares the folder, and sets no retention.
    lab.project.cli("merge", "in")
    assert len(lab.history.runs()) == 103
    lab.matrix(more="settings: {keep_runs: 5}")
    lab.project.cli("merge", "in")
    assert len(lab.history.runs()) == 5


def test_logs_artifacts_and_rendered_files_survive_a_night_whole(lab):
    def probe(sandbox, request):
        sandbox.step.log.say("x\n" * 400_000 + "MIDDLE\n" + "x\n" * 400_000)
        sandbox.put(
            {"artifacts/large": bytes(17 << 20), os.fsdecode(b"artifacts/\xbd\xe1.txt"): b"x"}
        )
        return {**PASSED, "summary": os.fsdecode(b"wrote \xbd\xe1.txt"), "speed": float("nan")}

    lab.software.probes["ops"] = probe
    lab.matrix("target: built")
    (cell,) = lab.nightly().results.cells
    assert (cell.probes["ops"]["summary"], cell.left_out) == ("wrote %BD%E1.txt", {})
    assert [Path(name).name for name in cell.artifacts] == ["%BD%E1.txt", "large"]
    for root in (lab.out, lab.history.folder):
        assert "MIDDLE" in (root / cell.logs["probe ops"]).read_text()
        assert (root / cell.artifacts[1]).stat().st_size == 17 << 20
        assert {"build.sh", "install.sh"} < set(os.listdir(root / "cells" / cell.id))
    (lab.out / cell.artifacts[1]).unlink()
    lab.project.cli("merge", "reports", "--out", "copy")
    assert (
        list(load(lab.project.path / "copy/results.json")[cell.id]["left_out"])
        == cell.artifacts[1:]
    )


def test_names_that_are_not_utf8_crash_nothing(project):
    folder = project.path / os.fsdecode(b"\xcf\xee\xc4\xbf")
    folder.mkdir()
    file = folder / os.fsdecode(b"\xbe\xd8\xd5\xf3.yaml")
    file.write_text(
        "matrix: {target: t}\ntargets: {t: {framework: paddle, wheel: w-1-py3-none-any.whl}}"
    )
    project.cli("nightly", "-f", file, "--engine", "local", code=3)
    (cell,) = project.saved().values()
    assert (cell["matrix"], "%CF%EE" in cell["reason"]) == ("%BE%D8%D5%F3.yaml", True)
    project.cli("show", cell["id"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"reason":""', '"reason":"","seconds":NaN', "NaN is not a number that JSON allows"),
        ('"reason":""', '"reason":"","seconds":1e999', "1e999 is not a number"),
        (
            '"probes":{',
            '"probes":{"lifecycle":{"status":"passed","visible":{"one":{}}},',
            "import_seconds",
        ),
    ],
)
def test_what_could_not_be_read_back_is_not_merged(project, old, new, message):
    path = save(project.path / "in.json", result())
    path.write_text(path.read_text().replace(old, new))
    assert message in project.cli("merge", "in.json", code=2).stderr
    assert not (project.path / "reports").exists()


def test_a_users_files_are_not_replaced(lab):
    lab.run()
    for _ in range(2):
        lab.project.cli("report", "--site", "site")
        own = [
            lab.project.write(f"site/{name}", "mine")
            for name in ("badges/ci.svg", "cells/NOTES.md")
        ]
    lab.matrix("target: bare")
    lab.run()
    lab.project.cli("report", "--site", "site")
    assert [path.read_text() for path in own] == ["mine"] * 2
    assert [path.name for path in lab.project.path.glob("site/cells/*.html")] == [
        "bare-x86_64.html"
    ]
    assert not list(lab.project.path.glob(".site*"))
    notes = lab.project.write("docs/support.md", "# Support table\n\nAsk us.")
    assert "left as it is" in lab.project.cli("run", "--out", "docs", code=2).stderr
    assert notes.read_text().endswith("Ask us.")


def test_a_site_with_no_list_of_its_files_is_left_as_it_is(lab):
    lab.run()
    lab.project.write("site/.cann-matrix-site", "")
    page = lab.project.write("site/index.html", "old")
    assert "is not ours" in lab.project.cli("report", "--site", "site", code=2).stderr
    assert page.read_text() == "old"


def test_two_nights_share_a_folder(lab):
    both = threading.Barrier(2, timeout=60)

    def probe(sandbox, request):
        both.wait()
        return {**PASSED, "status": "failed" if "-n_a" in str(sandbox.step.log.path) else "passed"}

    lab.matrix("target: ready, n: [a, b]", ready="env: {N: '${{ n }}'}")
    lab.nightly()
    lab.software.probes["ops"] = probe
    lab.matrix("target: ready, n: [a, b]", ready="env: {M: '${{ n }}'}")
    with ThreadPoolExecutor(2) as pool:
        nights = list(pool.map(lab.nightly, ["n=a", "n=b"]))
    assert [night.gate.exit_code for night in nights] == [1, 0]
    assert [cell["status"] for cell in lab.project.saved().values()] == ["degraded", "verified"]


class Machine:
    """Two matrix files of one name share an output folder, a history and a site."""

    def __init__(self, lab, draw):
        self.lab, self.draw, self.site = lab, draw, lab.out / "site"
        self.possible = {}  # By cell: the statuses that the table may have. None for no result.
        self.text = (lab.project.path / "matrix.yaml").read_text()
        self.archives = []
        lab.software.probes["ops"] = self.probe

    def probe(self, sandbox, request):
        sandbox.step.log.say(f"the probe {self.outcome}")
        return {**PASSED, "status": self.outcome}

    def start(self):
        """Returns the work, and the status that it gives each cell."""
        folder, self.outcome = self.draw.choice("AB"), self.draw.choice(["passed", "failed"])
        block = f"target: ready, n: [{folder}1, {folder}2]"
        text = self.text.replace("target: ready", block).replace("mine-1.0", "../mine-1.0")
        plan = make_plan(self.lab.project.write(f"{folder}/matrix.yaml", text))
        jobs = select(plan.jobs, self.draw.choice([[], [f"n={folder}1"]]))
        options = Options(out=self.lab.out, cache=self.lab.project.cache, fresh=True)
        arguments = plan, jobs, options, self.lab.history
        statuses = {job.id: "verified" if self.outcome == "passed" else "degraded" for job in jobs}
        if self.draw.random() < 0.5:
            return lambda: run_matrix(*arguments, self.lab.backend), statuses
        return lambda: nightly.run_nightly(*arguments, self.site, self.lab.backend), statuses

    def run(self):
        work, statuses = self.start()
        work()
        self.possible |= {cell: {status} for cell, status in statuses.items()}
        copy = self.lab.project.path / f"copy{len(self.archives)}"
        shutil.copytree(self.lab.out, copy, ignore=shutil.ignore_patterns("site", "history"))
        record = json.loads((copy / "results.json").read_text())
        record["cells"] = [{**cell, "date": OLD} for cell in record["cells"]]
        (copy / "results.json").write_text(json.dumps(record))
        self.archives.append(copy)

    def merge(self):
        if self.archives:
            merge_results([self.draw.choice(self.archives)], self.lab.out, self.lab.history)

    def kill(self):
        """The process ends with no clean-up, just before one of its files takes its place."""
        work, statuses = self.start()
        countdown, replace = iter(range(self.draw.randrange(10, 120), -999, -1)), os.replace
        if not (pid := os.fork()):
            try:
                os.replace = lambda *paths: replace(*paths) if next(countdown) > 0 else os._exit(9)
                work()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        for cell, status in statuses.items():
            self.possible[cell] = self.possible.get(cell, {None}) | {status}

    def check(self):
        path = self.lab.out / "results.json"
        table = {cell.id: cell for cell in read_results(path).cells} if path.exists() else {}
        for cell, statuses in self.possible.items():
            assert (table[cell].status if cell in table else None) in statuses
        history = self.lab.history
        for root, cells in (
            (self.lab.out, table.values()),
            (history.folder, history.baseline().cells),
        ):
            assert all((root / name).is_file() for cell in cells for name in cell.logs.values())
        assert all(
            read_results(history.folder / f"runs/{r.id}.results.json.gz") for r in history.runs()
        )
        if (self.site / "index.html").exists():
            pages = {path.stem for path in self.site.glob("cells/*.html")}
            assert pages == load(self.site / "results.json").keys()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_runs_merges_nights_and_kills_loses_nothing(lab, seed, monkeypatch):
    monkeypatch.setattr(nightly, "write_site", write_site)
    machine = Machine(lab, draw := random.Random(seed))
    for _ in range(14):
        draw.choice([machine.run, machine.merge, machine.kill])()
        machine.check()
    machine.run()
    view = make_view(read_results(lab.out / "results.json"), lab.out, lab.history)
    write_site(view, machine.site, load_catalog())
    machine.check()


def test_a_wheel_past_our_limits_gets_no_verdict(lab, monkeypatch):
    monkeypatch.setattr("harness.wheels.limits.MOST_MEMBERS", 1)
    lab.matrix("target: ready")
    (cell,) = lab.nightly().results.cells
    assert (cell.status, "limit" in cell.reason) == ("not-run", True)
