"""Three nights from real runs: healthy, a defect introduced, a shard lost."""

import json

import pytest

pytestmark = pytest.mark.docker

OLD, NEW = (f"reference-x86_64-paddle{version}-infer" for version in ("3.2.2", "3.3.1"))
MATRIX = """
matrix: {target: reference, arch: x86, paddle: [3.2.2, 3.3.1], profile: infer}
probes: [ops]
targets:
  reference:
    probes: {ops: {only: [add, subtract], dtypes: float32, gradients: no}}
    cmake: [{when: {paddle: 3.3.1}, set: {REFERENCE_FAULT: FAULT_TONIGHT}}]
"""


def test_three_nights(project):
    def page(name):
        return (project.path / "reports/site" / name).read_text()

    project.matrix(MATRIX.replace("FAULT_TONIGHT", "none"))
    assert json.loads(project.cli("nightly", "--json").stdout)["added"] == [OLD, NEW]
    assert page("index.html").count('class="tile verified"') == 2

    project.matrix(MATRIX.replace("FAULT_TONIGHT", "wrong-add"))
    changes = json.loads(project.cli("nightly", "--json", code=1).stdout)
    assert [(c["cell"], c["op"] or c["probe"], c["new"]) for c in changes["regressions"]] == [
        (NEW, None, "degraded"),
        (NEW, "ops", "failed"),
        (NEW, "add", "wrong"),
    ]
    assert set(changes["inputs"][NEW]) == {"cmake REFERENCE_FAULT", "wheel"}
    assert [attempt["status"] for attempt in project.saved()[NEW]["attempts"]] == ["degraded"]
    assert "add float32" in page("changes.html")
    assert "add float32: native -&gt; wrong" in page("feed.xml")
    first, second = sorted(project.path.glob("reports/history/runs/*.gz"))
    assert (
        f"{NEW}: add float32: native -> wrong" in project.cli("diff", first, second, code=1).stdout
    )

    # The workflow's own steps, with the healthy cell's shard never coming back.
    lost, kept = json.loads(project.cli("plan", "--github").stdout)["include"]
    assert (lost["runner"], lost["cells"]) == (["ubuntu-24.04"], 1)
    project.cli("run", "--shard", kept["shard"], "--out", "shard", code=1)
    project.cli("merge", "--expect", "shard/results.json")
    project.cli("report", "--site", "reports/site", "--summary", "summary.md", "--gate", code=4)
    assert project.saved()[OLD]["status"] == "error"
    assert 'class="verdict verified"' in page(f"cells/{OLD}.html")
    assert "its shard was lost" in page(f"cells/{OLD}.html")
    assert "Built target" in page(f"cells/{OLD}/logs/build.log.txt")
    assert f"so the last result stands\n\n- {OLD}" in (project.path / "summary.md").read_text()


@pytest.mark.slow
def test_known_failures_and_flaky_passes(project, tmp_path):
    known = "known_failures: {when: {paddle: 3.3.1}, reason: upstream 12, probes: PROBE}"
    only = ("--select", "paddle=3.3.1")
    project.matrix(MATRIX.replace("FAULT_TONIGHT", "wrong-add") + known.replace("PROBE", "ops"))
    assert project.run_one(*only)["known_failure"] == "upstream 12"
    project.matrix(
        MATRIX.replace("FAULT_TONIGHT", "wrong-add") + known.replace("PROBE", "workload")
    )
    assert project.run_one(*only, code=1)["known_failure"] is None
    project.matrix(MATRIX.replace("FAULT_TONIGHT", "none") + known.replace("PROBE", "ops"))
    assert project.run_one(*only)["unexpected_pass"]
    assert "Declared as known failures, but passing" in project.cli("report").stdout

    project.write(
        "once.py",
        f"import os\nif not os.path.exists({str(tmp_path / 'ran')!r}):\n  "
        f"os.mkdir({str(tmp_path / 'ran')!r}); exit(1)",
    )
    project.matrix("""
        matrix: {target: reference, arch: x86, profile: infer}
        probes: [verify]
        targets: {reference: {probes: {custom: {once: {script: once.py}}}}}
        """)
    cell = project.run_one("--engine", "local", "--retries", "2")
    assert (cell["status"], cell["flaky"], len(cell["attempts"])) == ("verified", True, 1)
    assert project.run_one("--engine", "local")["flaky"]
