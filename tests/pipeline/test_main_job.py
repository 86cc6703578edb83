"""The default matrix, in real containers with real Paddle."""

import hashlib
import json
import os

import pytest
from support import ROOT, Project, docker, missing_keys, outcomes, ran

from harness.plan.lock import constraints

pytestmark = pytest.mark.docker

X86 = [f"reference-x86_64-paddle{v}-{p}" for v in ("3.2.2", "3.3.1") for p in ("train", "infer")]
TRAIN, INFER = X86[2:]
NEWEST = ("--select", "target=reference", "--select", "arch=x86", "--select", "paddle=3.3.1")


def test_the_x86_cells_are_verified_with_evidence(default_run):
    for name in X86:
        cell = default_run.cells[name]
        assert (cell["status"], cell["device"], cell["emulated"]) == (
            "verified",
            "reference",
            False,
        )
        verify = cell["probes"]["verify"]
        assert verify["version"] == cell["axes"]["paddle"] == cell["packages"]["paddlepaddle"]
        assert (verify["device"], verify["device_count"]) == ("reference", 2)
        assert {"static graph", "dynamic graph"} < {check["name"] for check in verify["checks"]}
        wheel = default_run.path / "reports" / cell["wheel"]["path"]
        assert hashlib.sha256(wheel.read_bytes()).hexdigest() == cell["wheel"]["sha256"]
        assert wheel.stat().st_uid == os.getuid()
        assert "Built target paddle-reference" in default_run.log(cell, "build")
        image = json.loads(docker("inspect", cell["image"]["id"]))[0]
        assert f"cann-matrix/runtime:{name}" in image["RepoTags"]
        assert "cann-matrix" in image["Config"]["Labels"]


def test_a_probed_cell_has_every_key_that_the_release_wrote(default_run):
    (was,) = json.loads((ROOT / "tests/released/stored/probed/results.json").read_text())["cells"]
    # These name what was found, such as models and kernels, and the defect that `was` has.
    found = (
        ".fell_back.",
        ".ops.cases[]",
        ".not_working",
        ".logs.base image",
        ".logs.runtime image",
        ".log",
        ".causes",
    )
    missing = missing_keys(was, default_run.cells[INFER])
    assert [
        key for key in missing if not any(f"{key}.".count(f"{f.rstrip('.')}.") for f in found)
    ] == []


def test_the_other_cells_are_explained(default_run):
    missing = default_run.cells["reference-aarch64-paddle3.3.1-train"]
    assert (missing["status"], missing["device"]) == ("unsupported", "none")
    assert missing["source"].endswith("/paddlepaddle/")
    foreign = default_run.cells["reference-aarch64-paddle3.2.2-train"]
    assert foreign["status"] == "not-run"
    assert "--emulate" in foreign["reason"]


def test_train_covers_more_than_infer(default_run):
    train, infer = (outcomes(default_run.cells[name]) for name in (TRAIN, INFER))
    assert len({op for op, _ in train}) >= 200
    assert {c for c in infer if infer[c] == "native"} < {c for c in train if train[c] == "native"}
    cases = [
        ("add", "float32"),
        ("add", "float64"),
        ("add_grad", "float32"),
        ("add", "int32"),
        ("conv2d", "float32"),
    ]
    assert [train[case] for case in cases] == ["native"] * 3 + ["fallback"] * 2
    assert [infer[case] for case in cases] == ["native"] + ["fallback"] * 4


def test_the_table_is_printed_and_written(default_run):
    ops = default_run.cells[TRAIN]["probes"]["ops"]
    entry = f"verified {ops['counts']['native']}/{len(ops['cases'])} native"
    for text in (default_run.first.stdout, (default_run.path / "reports/support.md").read_text()):
        assert entry in text
        assert "no Ascend hardware" in text
    assert max(map(len, default_run.first.stdout.splitlines())) <= 100
    assert "\x1b" not in default_run.first.stderr
    assert json.loads(default_run.cli("show", TRAIN, "--json").stdout)["probes"]["ops"] == ops
    assert "says nothing about Ascend hardware" in default_run.cli("show", TRAIN).stdout


def test_a_second_run_reuses_every_stage_and_keeps_its_dates(default_run):
    again = default_run.run("--select", "target=reference", "--select", "arch=x86")
    for name in X86:
        assert ran(again[name]) == []
        for key in ("date", "probes", "wheel"):
            assert again[name][key] == default_run.cells[name][key]
    assert set(default_run.saved()) == set(default_run.cells)


@pytest.mark.parametrize(
    ("profile", "probes"),
    [("infer", "probes: [ops]"), pytest.param("train", "", marks=pytest.mark.slow)],
)
def test_the_local_engine_gives_the_same_outcomes(default_run, project, profile, probes):
    project.matrix(f"matrix: {{target: reference, arch: x86, profile: {profile}}}\n{probes}")
    local = project.run_one("--engine", "local")
    assert (local["status"], local["engine"]) == ("verified", "local")
    assert outcomes(local) == outcomes(default_run.cells[local["id"]])
    assert ran(project.run_one("--engine", "local")) == []


def test_a_shell_is_clean_and_offline_and_has_the_wheel(default_run):
    script = "ls; ls /sys/class/net; command -v g++ cmake; pip list; exit 7"
    words = default_run.cli("shell", TRAIN, "-c", script, code=7).stdout.replace("_", "-").split()
    assert {"lo", "cann-matrix-reference"} < set(words)
    assert not {"source", "eth0", "/usr/bin/g++", "/usr/bin/cmake"} & set(words)
    builder = default_run.cli("shell", TRAIN, "--build", "-c", "ls source; cat recipe/flags.cmake")
    assert "kernels.cc" in builder.stdout
    assert 'REFERENCE_PROFILE "train"' in builder.stdout


COLLECTIVES = """
import paddle, paddle.distributed as dist

def main():
    dist.init_parallel_env()
    rank = dist.get_rank()
    total = paddle.to_tensor([rank + 1.0] * 50000)
    dist.all_reduce(total)
    sent = paddle.to_tensor([rank + 5])
    dist.broadcast(sent, 1)
    both = []
    dist.all_gather(both, paddle.to_tensor([rank * 2.0]))
    print('rank', rank, set(total.tolist()), sent.tolist(), [t.item() for t in both], flush=True)

if __name__ == '__main__':
    dist.spawn(main, nprocs=2, backend='xccl')
"""


@pytest.mark.parametrize("cell", [X86[0], TRAIN])
def test_the_reference_collectives_work(default_run, cell):
    script = (
        f"cat > c.py <<'END'\n{COLLECTIVES}\nEND\nPADDLE_DISTRI_BACKEND=xccl "
        "PADDLE_XCCL_BACKEND=reference timeout 200 "
        "python c.py"
    )
    printed = default_run.cli("shell", cell, "-c", script).stdout
    for rank in (0, 1):
        assert f"rank {rank} {{3.0}} [6] [0.0, 2.0]" in printed


def test_every_package_of_the_default_run_is_locked(default_run):
    locked = {line.partition("<")[0] for line in constraints().splitlines()}
    for cell in (default_run.cells[name] for name in X86):
        assert {*cell["packages"], *cell["build_packages"]} - locked == {"paddlepaddle"}
        assert not [warning for warning in cell["warnings"] if "package lock" in warning]


def test_an_installed_copy_does_the_main_job(default_run, installed, tmp_path):
    (tmp_path / "work").mkdir()
    user, command = Project(tmp_path / "work", default_run.cache), [installed]
    user.cli("init", command=command)
    user.cli("run", "--select", "target=reference", command=command)
    cells = user.saved()
    assert [cells[name]["status"] for name in X86] == ["verified"] * 4
    # Equal keys show that the package carries exactly the checkout's templates, plugin and probes.
    assert [s["key"] for s in cells[TRAIN]["stages"]] == [
        s["key"] for s in default_run.cells[TRAIN]["stages"] if s["name"] != "base image"
    ]


@pytest.mark.emulated
def test_an_aarch64_cell_is_verified_under_emulation(project):
    project.matrix(
        "matrix: {target: reference, arch: arm, paddle: 3.2.2, profile: infer}\nprobes: [ops]"
    )
    cell = project.run_one("--emulate")
    assert (cell["status"], cell["emulated"], cell["device"]) == ("verified", True, "reference")
    assert cell["wheel"]["name"].endswith("linux_aarch64.whl")
    assert outcomes(cell)["add", "float32"] == "native"
    assert "(emulated)" in project.cli("show").stdout
