"""Each probe against a real defect, compiled into the reference device or added by a user's wheel."""

import json
import shutil

import pytest
from support import Project, outcomes, ran, wheel_bytes

pytestmark = pytest.mark.docker

FAULTS = """
    matrix:
      - {target: reference, arch: x86}
      - {target: kernels, arch: x86, fault: [wrong-add, crash-relu, hang-exp]}
      - {target: runtime, arch: x86, fault: [slow-exit, broken-allreduce]}
    probes: {ops: {timeout: 8s}}
    targets:
      kernels: {extends: reference, probes: {multi-card: off, lifecycle: off, overhead: off, profiler: off}}
      runtime: {extends: reference, probes: {workload: off, overhead: off, profiler: off}}
    """
MATRIX = "matrix: {{target: reference, arch: x86, fault: {}}}\nprobes: {{ops: {{timeout: {}}}}}"


@pytest.fixture(scope="module")
def faulty(tmp_path_factory, cache):
    project = Project(tmp_path_factory.mktemp("faults"), cache)
    project.matrix(FAULTS)
    project.cells = {cell["axes"]["fault"]: cell for cell in project.run(code=1).values()}
    return project


def statuses(cell):
    return {name: record["status"] for name, record in cell["probes"].items()}


@pytest.mark.parametrize(
    ("fault", "failing", "named", "spoilt"),
    [
        # Softmax and layer norm cancel a constant shift, so the losses stay right.
        (
            "wrong-add",
            "ops",
            "ops: wrong: add",
            "add linear logaddexp frac var std normalize cosine_similarity",
        ),
        ("crash-relu", "ops workload", "ops: crash: relu", "relu"),
        ("hang-exp", "ops", "ops: timeout: exp", "exp logaddexp"),
        ("slow-exit", "lifecycle", "lifecycle: a process that only imports", ""),
        (
            "broken-allreduce",
            "multi-card",
            "multi-card: all-reduce on rank 0: element 0 of 4 is 2, not 3",
            "",
        ),
    ],
)
def test_a_defect_is_named_and_nothing_else_changes(faulty, fault, failing, named, spoilt):
    cell, healthy = faulty.cells[fault], faulty.cells["none"]
    assert (cell["status"], cell["reason"][: len(named)]) == ("degraded", named)
    expected = {name: statuses(healthy)[name] for name in cell["probes"]}
    assert statuses(cell) == expected | dict.fromkeys(failing.split(), "failed")
    changed = outcomes(cell).items() ^ outcomes(healthy).items()
    # Only the operator, and those that Paddle builds from it, or whose gradients it sums with it.
    assert {op.removesuffix("_grad") for (op, _), _ in changed} == set(spoilt.split())
    assert {dtype for (op, dtype), _ in changed if op != "logaddexp"} <= {"float32", "float64"}


@pytest.mark.slow
def test_the_healthy_cell_is_the_same_three_times(faulty, project):
    for timeout in ("11s", "12s"):  # Another key, so that the probe runs again.
        project.matrix(MATRIX.format("none", timeout))
        again = project.run_one()
        assert ran(again) == ["probe ops"]
        assert (outcomes(again), statuses(again)) == (
            outcomes(faulty.cells["none"]),
            statuses(faulty.cells["none"]),
        )
    assert set(outcomes(again).values()) == {"native", "fallback"}


def test_native_agrees_with_the_registered_kernels(faulty):
    ops = faulty.cells["none"]["probes"]["ops"]
    registered = {
        (name, dtype) for name, dtypes in ops["registered"]["kernels"].items() for dtype in dtypes
    }
    native = {(case["op"], case["dtype"]) for case in ops["cases"] if case["outcome"] == "native"}
    assert len(registered) == 54
    assert registered <= native
    # Beyond them: Paddle's own views, and operators that it builds from registered kernels.
    assert {op.removesuffix("_grad") for op, _ in native - registered} == {
        "reshape",
        "flatten",
        "linear",
        "outer",
    }
    assert ops["registered"]["not_working"] == []
    broken = faulty.cells["wrong-add"]["probes"]["ops"]["registered"]["not_working"]
    assert {entry["op"] for entry in broken} == {"add"}


def test_a_bad_cases_script_repeats_it(faulty):
    cell = faulty.cells["wrong-add"]
    script = next(case["script"] for case in cell["probes"]["ops"]["cases"] if case["op"] == "add")
    printed = faulty.cli("shell", cell["id"], "-c", f"python - <<'END'\n{script}END").stdout
    on_cpu, on_device = (
        float(part.split("[[")[1].split(",")[0]) for part in printed.split("reference Tensor")
    )
    assert on_device - on_cpu == 0.25


def test_what_the_probes_record(faulty):
    cell = faulty.cells["none"]
    probes = cell["probes"]
    segmentation = probes["workload"]["models"]["segmentation"]
    assert segmentation["losses"] == pytest.approx(segmentation["cpu_losses"], rel=1e-3)
    assert segmentation["losses"][-1] < segmentation["losses"][0]
    assert (segmentation["fell_back"]["conv2d"], segmentation["fell_back"]["bilinear_interp"]) == (
        3,
        1,
    )
    ranked = probes["workload"]["implement_first"]
    costs = [entry["bytes"] + entry["calls"] * 16384 for entry in ranked]
    assert costs == sorted(costs, reverse=True)
    assert segmentation["bytes_to_host"]["bilinear_interp"] == 4 * 16 * 16 * 16 * 4
    assert len(ranked) > 10
    listing = faulty.cli("show", cell["id"], "--all").stdout.partition("implement first  ")[2]
    rows = listing.partition("\n\n")[0].splitlines()[2:]
    assert [row.split()[0] for row in rows] == [entry["kernel"] for entry in ranked]
    assert [(rank["backend"], rank["all_reduce"]) for rank in probes["multi-card"]["ranks"]] == [
        ("xccl", "right")
    ] * 2
    assert probes["lifecycle"]["visible"]["all"]["touched_by_import"] == []
    assert faulty.cells["slow-exit"]["probes"]["lifecycle"]["visible"]["all"][
        "touched_by_import"
    ] == [0, 1]
    (trace,) = [path for path in cell["artifacts"] if path.endswith("trace.json")]
    assert "matmul" in (faulty.path / "reports" / trace).read_text()
    assert "implement first" in faulty.cli("show", cell["id"]).stdout


SLOW_TO = """
import time, paddle
moved = paddle.Tensor.to
def memory_available():
    time.sleep(0.02)
def to(tensor, *args):
    memory_available()
    return moved(tensor, *args)
paddle.Tensor.to = to
paddle.profiler.Profiler.export = lambda *args: None
def renamed(x, *, axis=0): pass
"""


def test_a_slow_memory_query_a_silent_profiler_and_a_changed_call(faulty, project):
    plugin = faulty.path / "reports" / faulty.cells["none"]["wheel"]["path"]
    shutil.unpack_archive(plugin, project.path / "unpacked", "zip")
    library = "paddle_custom_device/libpaddle-reference.so"
    files = {"patches.py": SLOW_TO, library: (project.path / "unpacked" / library).read_bytes()}
    (project.path / "p-1.0-py3-none-any.whl").write_bytes(wheel_bytes("p", files=files))
    project.write(
        "api.json",
        json.dumps(
            {"patches.renamed": "(x, dim=0)", "patches.gone": "()", "patches.to": "(tensor)"}
        ),
    )
    project.matrix("""
        matrix: {target: t, arch: x86}
        targets: {t: {extends: reference, wheel: p-1.0-py3-none-any.whl, imports: patches, probes: {api: {baseline: api.json}}}}
        probes: [overhead, profiler, api]
        """)
    probes = project.run_one(code=1)["probes"]
    assert "queries free memory (memory_available, 1 per call)" in probes["overhead"]["summary"]
    assert "small operator, which is over the limit of 100" in probes["overhead"]["summary"]
    assert probes["profiler"]["summary"] == "trace: the profiler wrote no trace"
    assert probes["api"]["summary"] == "removed: patches.gone; changed: patches.renamed"


@pytest.mark.slow
def test_a_users_own_script_and_suite(project):
    project.write(
        "train.py",
        """
        import paddle
        x = paddle.to_tensor([0.5, 1.0])
        for step in range(3):
            x = paddle.erf(x * x)
            print(f"step {step} loss: {float(x.numpy().sum())}")
        """,
    )
    project.write(
        "check.py", "import os, sys\nsys.exit(os.environ['CANN_MATRIX_DEVICE'] != 'reference')"
    )
    project.write("hang.py", "import time\ntime.sleep(600)")
    project.write("suite/test_it.py", "def test_good(): pass\ndef test_bad(): assert False")
    text = """
        matrix: {target: reference, arch: x86}
        probes: [workload]
        targets:
          reference:
            probes:
              workload: {models: [], script: train.py, max_fallbacks: 2}
              custom: {mine: {script: check.py}, suite: {pytest: suite}, slow: SLOW}
        """
    project.matrix(text.replace("SLOW", "{script: hang.py, timeout: 1s}"))
    probes = project.run_one("--engine", "local", code=1)["probes"]
    assert probes["workload"]["implement_first"] == [
        {"kernel": "erf", "calls": 3, "bytes": 24, "in": ["script"]}
    ]
    assert probes["workload"]["summary"] == (
        "script: 3 calls fell back to the CPU, which is over the limit of 2"
    )
    assert (probes["mine"]["status"], probes["slow"]["status"]) == ("passed", "error")
    assert probes["suite"]["summary"] == "1 of 2 tests failed: test_it::test_bad"
    project.matrix(text.replace("SLOW", "off").replace("max_fallbacks: 2", "max_fallbacks: 3"))
    project.run_one("--engine", "local", code=1)
    project.write("suite/test_it.py", "def test_good(): pass")
    assert ran(project.run_one("--engine", "local")) == ["probe suite"]
