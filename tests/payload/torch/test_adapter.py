"""The torch adapter, on real torch with a small PrivateUse1 backend, and on the real torch_npu wheel."""

import json
import os
import re
import subprocess

import pytest
import standin

from harness.wheels.elf import read_library

pytestmark = pytest.mark.torch
SET_STATE = "torch_npu.profiler.dynamic_profile.set_state"


def test_native_fallback_and_wrong(probes, toy, torch_env, tmp_path):
    only = ["mul", "sin", "cos", "erf", "nn.functional.conv1d", "special.ndtr"]
    dtypes = ["float32", "float64", "int64"]
    found = probes(toy, {"verify": {}, "ops": {"only": only, "dtypes": dtypes}}, imports=["toy"])
    assert (found["verify"]["status"], found["verify"]["device"]) == ("passed", "toy")
    cases = {(case["op"], case["dtype"]): case for case in found["ops"]["cases"]}
    for (
        dtype
    ) in dtypes:  # The backend warned of erf once, but each dtype falls back, and so does ndtr.
        outcomes = [
            cases[op, dtype]["outcome"] for op in ("mul", "sin", "cos", "erf", "special.ndtr")
        ]
        assert outcomes == ["native", "native", "wrong", "fallback", "fallback"]
        assert "erf" in cases["special.ndtr", dtype]["fell_back"]
    assert cases["mul_grad", "float32"]["outcome"] in ("native", "fallback")
    assert cases["sin_grad", "float32"]["outcome"] == "wrong"
    assert cases["nn.functional.conv1d", "float32"]["outcome"] == "unsupported"
    assert {entry["op"] for entry in found["ops"]["registered"]["not_working"]} == {"cos"}
    script = cases["cos", "float32"]["script"]
    done = subprocess.run(
        [torch_env / "bin/python", "-c", script],
        env={**os.environ, **toy},
        capture_output=True,
        text=True,
        check=True,
    )
    on_cpu, on_toy = (
        float(re.search(rf"{side} tensor\(\[*\s*(-?[\d.]+)", done.stdout)[1])
        for side in ("cpu", "toy")
    )
    assert on_toy - on_cpu == pytest.approx(0.25, abs=1e-3)


def test_the_other_probes(probes, toy):
    wanted = {
        "verify": {},
        "workload": {"models": ["transformer"]},
        "multi-card": {},
        "lifecycle": {},
        "overhead": {},
        "profiler": {},
    }
    found = probes(toy, wanted, imports=["toy"])
    assert {name: record["status"] for name, record in found.items()} == {
        **dict.fromkeys(wanted, "passed"),
        "multi-card": "skipped",
        "profiler": "skipped",
    }
    assert "none from the device" in found["profiler"]["warnings"][0]
    calls = {entry["kernel"]: entry["calls"] for entry in found["workload"]["implement_first"]}
    assert (calls["gelu"], calls["_softmax"], calls["bmm"]) == (1, 1, 6)
    assert found["overhead"]["memory_queries"] == 0


INFERENCE = """
import os, torch
class Model(torch.nn.Module):
    def __init__(self, x):
        super().__init__()
        self.start = torch.tan(x)
    def forward(self, x):
        return [torch.erf(x), *(torch.erfc(x[:2]) for _ in range(3))]
x = torch.ones(1 << 16).to(os.environ["CANN_MATRIX_DEVICE"])
Model(x)(x)
"""


def test_an_inference_script_is_ranked_by_cost_without_construction(probes, toy, tmp_path):
    (tmp_path / "infer.py").write_text(INFERENCE)
    wanted = {"verify": {}, "workload": {"models": [], "script": "infer.py"}}
    record = probes(toy, wanted, imports=["toy"])["workload"]
    assert record["status"] == "passed", record["summary"]
    ranked = record["implement_first"]
    assert [(entry["kernel"], entry["calls"]) for entry in ranked] == [("erf", 1), ("erfc", 3)]
    assert ranked[0]["bytes"] >= 4 << 16


def test_no_backend_fails_verify(probes):
    assert "no device plugin is loaded" in probes({}, {"verify": {}})["verify"]["summary"]


def test_ranks_meet_and_reduce(probes):
    """The toy device has no collectives, so two CPU ranks stand in for cards."""
    record = probes({}, {"multi-card": {}}, device="cpu", device_count=2)["multi-card"]
    assert [(rank["backend"], rank["all_reduce"]) for rank in record["ranks"]] == [
        ("gloo", "right")
    ] * 2
    assert record["status"] == "passed"


@pytest.fixture(scope="session")
def torch_npu(torch_env, tmp_path_factory):
    """Libraries that define what the wheel leaves unresolved, so that it imports with no CANN."""
    folder = tmp_path_factory.mktemp("cann")
    (library,) = torch_env.glob("npu/torch_npu/_C.*.so")
    natives = [library, *library.parent.glob("lib/*.so")]
    wanted = {name for path in natives for name in read_library(path.read_bytes()).needs}
    needs = sorted(name for name in wanted if re.match("lib(hccl|ascend|acl|ge_|graph)", name))
    for name in needs:
        standin.library(folder / name, "")
    env = {"LD_LIBRARY_PATH": f"{folder}:{torch_env}/lib", "LD_PRELOAD": "libtorch_cpu.so"}
    traced = subprocess.run(
        ["ldd", "-r", library], env={**os.environ, **env}, capture_output=True, text=True
    )
    symbols = {
        s
        for s in re.findall(r"undefined symbol: (\w+)", traced.stdout + traced.stderr)
        if not re.match("_?Py", s)
    }
    standin.library(
        folder / "libascendcl.so", "".join(f"long {symbol}() {{ return 0; }}" for symbol in symbols)
    )
    return {
        "LD_LIBRARY_PATH": env["LD_LIBRARY_PATH"],
        "PYTHONPATH": str(torch_env / "npu"),
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
    }


def test_the_api_and_set_state_of_the_real_wheel(probes, torch_npu, tmp_path):
    start = "torch_npu.profiler.dynamic_profile.start"
    baseline = {
        SET_STATE: {"signature": "(state_step: dict)"},
        start: {"signature": "()"},
        "torch_npu.profiler.dynamic_profile.init": {"signature": "(path: str, interval: int = 1)"},
        "torch_npu.profiler.dynamic_profile.pause": {"signature": "()"},
        "func: npu_rms_norm": {
            "signature": "(Tensor self, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)"
        },
        "func: npu_nothing": {"signature": "()"},
        "torch_c_func: c10_npu::getCurrentNPUStream": {"signature": "()", "file": "NPUStream.h"},
        "torch_npu_public_env: TASK_QUEUE_ENABLE": {"mode": "0"},
    }
    (tmp_path / "schema.json").write_text(json.dumps(baseline))
    wanted = {"api": {"baseline": "schema.json"}, "profiler": {"checks": ["init", "set_state"]}}
    found = probes(torch_npu, wanted, device="npu", imports=["torch_npu"])
    api = found["api"]
    assert (api["status"], api["removed"]) == (
        "failed",
        ["func: npu_nothing", "torch_npu.profiler.dynamic_profile.pause"],
    )
    assert {
        name.rpartition(".")[2]: change["breaks"] for name, change in api["changed"].items()
    } == {"start": False, "init": True}
    assert (
        json.loads((tmp_path / "artifacts/api.json").read_text())[SET_STATE] == "(state_step: dict)"
    )
    assert [check["status"] for check in found["profiler"]["checks"]] == ["passed", "passed"]
