"""The probes on Paddle 2.6.2 with the reference plugin, and on Python 3.7.

The package index has no Paddle between 1.8.5 and 2.6.2, and 2.6.2 needs Python 3.8. So Python 3.7
runs the probes with Paddle 1.8.5, which they refuse, and with the toy framework.
"""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from support import ROOT, locked_pip_install

from harness.matrix.probe_options import Probes
from harness.payload.paddle.op_table import OPERATORS
from harness.pipeline.stages.payload import PROBES, all_probe_code
from harness.results.record import validate_probe

pytestmark = pytest.mark.slow
CHOSEN = {probe.name: probe for probe in Probes.model_construct().chosen()}
TIMEOUT = 900
# What `import paddle` needs in 1.8.5. Its own list has a build of OpenCV that needs libGL.
NEEDED_BY_1_8 = """
    astor decorator funcsigs gast==0.3.3 nltk numpy objgraph opencv-python-headless pillow prettytable
    protobuf<3.21 pyyaml rarfile requests scipy six
""".split()
# Importing this takes from Paddle 2.6 what the adapter must do without in earlier releases.
EARLIER = """
import paddle
del paddle.Tensor.to
del paddle.base.core._get_registered_phi_kernels
del paddle.utils.install_check.train_for_run_parallel
"""


def call(*command, **options):
    return subprocess.run(command, check=True, timeout=TIMEOUT, **options)


def install(python, *pip_commands):
    """A Python from conda-forge with these packages. It is kept for the next run."""
    prefix = ROOT / f".nox/old-paddle-{python}"
    stamp = prefix / "installed.json"
    if not stamp.exists() or stamp.read_text() != json.dumps(pip_commands):
        if not shutil.which("micromamba"):
            pytest.fail("these tests install Python with micromamba; put it on the PATH")
        shutil.rmtree(prefix, ignore_errors=True)
        packages = (f"python={python}", "pip")
        call("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages)
        for arguments in pip_commands:
            locked_pip_install(prefix / "bin/python", prefix, *arguments)
        stamp.write_text(json.dumps(pip_commands))
    return prefix


def build_plugin(prefix, fault):
    """Builds the reference plugin, and returns the variables under which Paddle loads it."""
    build, cmake = prefix / f"plugin-{fault}", prefix / "bin/cmake"
    settings = {
        "PYTHON": prefix / "bin/python",
        "CMAKE_INSTALL_PREFIX": build,
        "REFERENCE_FAULT": fault,
    }
    call(cmake, "-S", ROOT / "reference", "-B", build, *(f"-D{k}={v}" for k, v in settings.items()))
    call(cmake, "--build", build, "--target", "install", "--parallel", "2")
    return {
        "CUSTOM_DEVICE_ROOT": str(build / "paddle_custom_device"),
        "FLAGS_use_stride_kernel": "0",
        "REFERENCE_NODES": "reference-card",
    }


@dataclass(frozen=True)
class Sandbox:
    """Runs the probe package in a folder, as a container would."""

    prefix: Path
    folder: Path
    env: dict = field(default_factory=dict)
    framework: str = "paddle"
    device: str = "reference"
    imports: tuple = ()

    def python(self, *arguments):
        env = {**os.environ, **self.env}
        command = [self.prefix / "bin/python", *arguments]
        return call(*command, cwd=self.folder, env=env, stdout=subprocess.PIPE, text=True).stdout

    def probe(self, name, **options):
        request = {
            "name": name,
            "module": CHOSEN[name].module,
            "options": CHOSEN[name].options | options,
            "framework": self.framework,
            "device": self.device,
            "device_count": None,
            "imports": self.imports,
            "emulated": False,
            "import_timeout": 120,
            "deadline": TIMEOUT - 60,
            "budget": TIMEOUT - 60,
            "arithmetic": {},
        }
        (self.folder / "request.json").write_text(json.dumps(request))
        print(self.python("-m", PROBES, "request.json", "record.json"))
        return validate_probe(name, json.loads((self.folder / "record.json").read_text()))


@pytest.fixture
def folder(tmp_path):
    for name, code in all_probe_code().items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(code)
    return tmp_path


@pytest.fixture(scope="module")
def python38():
    return install("3.8", ["paddlepaddle==2.6.2", "cmake"])


@pytest.fixture(scope="module")
def plugin(python38):
    return build_plugin(python38, "none")


@pytest.fixture
def paddle26(python38, plugin, folder):
    return Sandbox(python38, folder, plugin)


@pytest.fixture
def python37(folder):
    return Sandbox(install("3.7", NEEDED_BY_1_8, ["--no-deps", "paddlepaddle==1.8.5"]), folder)


def details(record):
    return {check["name"]: check["detail"] for check in record["checks"]}


def by_case(record):
    return {(case["op"], case["dtype"]): case for case in record["cases"]}


def test_verify_names_the_fallbacks_of_both_graphs(paddle26):
    record = paddle26.probe("verify")
    assert (record["status"], record["version"]) == ("passed", "2.6.2")
    assert (record["device"], record["device_count"], record["kernels"]) == ("reference", 2, 29)
    assert "transfers" in record["abilities"]
    found = details(record)
    assert found["dynamic graph"].endswith("CPU: full, mean, mean_grad")
    assert found["static graph"].endswith("CPU: fill_any_like, reduce_mean, reduce_mean_grad")
    assert found["own check"] == "run_check() ran on reference"


def test_verify_fails_with_no_plugin(python38, folder):
    record = Sandbox(python38, folder).probe("verify")
    assert record["status"] == "failed"
    assert "no device plugin is loaded" in record["summary"]


def test_every_operator(paddle26):
    record = paddle26.probe("ops")
    cases = by_case(record)
    assert record["status"] == "passed"
    assert set(OPERATORS) - {op for op, _ in cases} == {"copysign"}  # It is new in Paddle 3.
    for op in set(record["registered"]["kernels"]) - {"memcpy_d2h", "memcpy_h2d"}:
        assert [cases[op, dtype]["outcome"] for dtype in ("float32", "float64")] == ["native"] * 2
    for op, dtype in (("erf", "float32"), ("group_norm", "float32"), ("add", "int64")):
        assert (cases[op, dtype]["outcome"], cases[op, dtype]["fell_back"]) == ("fallback", [op])
    # Paddle 2.6 raises an error when this gradient falls back.
    refused = {op for (op, _), case in cases.items() if case["outcome"] == "unsupported"}
    assert refused == {"einsum_grad"}


def test_a_wrong_kernel_is_found_and_its_script_repeats_it(python38, folder):
    faulty = Sandbox(python38, folder, build_plugin(python38, "wrong-add"))
    record = faulty.probe("ops", only=["add", "subtract"], dtypes=["float32"], gradients=False)
    outcomes = {case["op"]: case["outcome"] for case in record["cases"]}
    assert (record["status"], outcomes) == ("failed", {"add": "wrong", "subtract": "native"})
    script = by_case(record)["add", "float32"]["script"]
    error = faulty.python("-c", script + "print((out.numpy() - x.numpy() - v.numpy()).mean())")
    assert float(error.split()[-1]) == 0.25


def test_a_gradient_script_seeds_every_output(paddle26):
    load = f"from {PROBES} import adapters; adapter = adapters.load('paddle', 'reference', [])"
    run = "exec(adapter.script('unstack', 'float32', True)); print(out[0].tolist(), flush=True)"
    printed = paddle26.python("-c", f"{load}; {run}; import os; os._exit(0)")
    assert json.loads(printed.splitlines()[-1]) == [[1, 2, 3, 4]] * 3


def test_workload_counts_the_fallbacks_of_a_legacy_operator_too(paddle26):
    script = "import paddle\nprint('loss:', paddle._legacy_C_ops.erf(paddle.to_tensor(1.0)).item())"
    (paddle26.folder / "legacy.py").write_text(script)
    record = paddle26.probe("workload", script="legacy.py")
    models = record["models"]
    assert record["status"] == "passed"
    for name in ("cnn", "segmentation", "transformer"):
        assert models[name]["losses"] == pytest.approx(models[name]["cpu_losses"], rel=1e-4)
        assert models[name]["losses"][-1] < models[name]["losses"][0]
    assert models["cnn"]["fell_back"]["conv2d"] == 2
    assert models["script"]["losses"] == pytest.approx([0.8427], abs=1e-4)
    assert models["script"]["fell_back"] == {"erf": 1}


def test_two_ranks_agree(paddle26):
    record = paddle26.probe("multi-card", timeout=120)
    assert record["status"] == "passed"
    assert [(r["backend"], r["all_reduce"]) for r in record["ranks"]] == [("xccl", "right")] * 2


def test_an_import_touches_no_card(paddle26):
    record = paddle26.probe("lifecycle", nodes="reference-card", max_exit_per_card=30)
    assert (record["status"], record["cards"]) == ("passed", 2)
    assert [times["touched_by_import"] for times in record["visible"].values()] == [[], []]


def test_a_move_in_place_queries_no_memory(paddle26):
    record = paddle26.probe("overhead")
    assert (record["status"], record["memory_queries"]) == ("passed", 0)


def test_the_trace_has_the_kernels_of_the_device(paddle26):
    assert paddle26.probe("profiler")["status"] == "passed"
    events = json.loads((paddle26.folder / "artifacts/trace.json").read_text())["traceEvents"]
    kernels = [e["name"] for e in events if (e.get("ph"), e.get("cat")) == ("X", "Kernel")]
    assert [name.split("[")[0] for name in kernels] == ["matmul"] * 3


def test_api_notices_a_call_that_is_gone(paddle26):
    assert paddle26.probe("api")["status"] == "skipped"
    shutil.copy(paddle26.folder / "artifacts/api.json", paddle26.folder / "baseline.json")
    assert paddle26.probe("api", baseline="baseline.json")["status"] == "passed"
    (paddle26.folder / "less.py").write_text("import paddle\ndel paddle.kron")
    less = replace(paddle26, imports=("less",))
    record = less.probe("api", baseline="baseline.json", modules=["paddle"])
    assert (record["status"], "paddle.kron" in record["summary"]) == ("failed", True)


def test_the_paths_for_earlier_releases(paddle26):
    (paddle26.folder / "earlier.py").write_text(EARLIER)
    earlier = replace(paddle26, imports=("earlier",))
    record = earlier.probe("verify")
    lacking = [name for name, probe in CHOSEN.items() if set(probe.needs) - {*record["abilities"]}]
    assert (record["status"], lacking) == ("passed", ["overhead"])
    kernels = earlier.probe("ops", only=["relu"])["registered"]["kernels"]
    assert kernels["relu"] == kernels["elementwise_add"] == ["float32", "float64"]
    assert earlier.probe("multi-card", timeout=120)["status"] == "passed"


def test_paddle_1_is_refused_as_too_old(python37):
    record = python37.probe("verify")
    assert record["status"] == "failed"
    assert record["summary"] == "import: the probes need Paddle 2.3 or newer, but this is 1.8.5"


def test_the_oldest_table_of_kernels_is_read(python37):
    program = f"""
import json, types, paddle.fluid
from {PROBES}.paddle.adapter import PaddleAdapter
built_in = types.SimpleNamespace(built_in=True, core=paddle.fluid.core)
print(json.dumps(PaddleAdapter.kernels(built_in, "cpu")["cast"]))
"""
    dtypes = json.loads(python37.python("-c", program))
    assert dtypes == ["bool", "float16", "float32", "float64", "int32", "int64", "uint8"]


def test_python_3_7_imports_every_probe(python37):
    modules = [f"probes.{probe.module}" for probe in CHOSEN.values()]
    modules += ["probes.custom", "paddle.adapter", "torch.adapter"]
    imports = "".join(f"import {PROBES}.{module}\n" for module in modules)
    assert python37.python("-c", imports + "import sys; print(sys.version[:4])") == "3.7.\n"


def test_python_3_7_finds_a_wrong_operator(python37):
    (python37.folder / PROBES / "toy").mkdir(exist_ok=True)
    shutil.copy(ROOT / "tests/payload/toy_adapter.py", python37.folder / PROBES / "toy/adapter.py")
    framework = "def compute(op, result):\n    return result + (op == 'exp')"
    (python37.folder / "toy_framework.py").write_text(framework)
    toy = replace(python37, framework="toy", device="toy")
    assert toy.probe("verify")["status"] == "passed"
    record = toy.probe("ops", dtypes=["float32"], gradients=False)
    outcomes = {case["op"]: case["outcome"] for case in record["cases"]}
    assert outcomes == {"add": "native", "exp": "wrong", "relu": "native"}
