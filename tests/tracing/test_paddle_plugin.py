"""Our example plugin, built with no CANN and run by the real Paddle on the recording runtime."""

import json
import re
import shutil
import zipfile

import pytest
from support import ROOT, Project, wheel_bytes

pytestmark = pytest.mark.docker

# A missing kernel, a fallback inside a kernel, and a dtype that CANN refuses.
FAULTS = {
    'UNARY(exp, "aclnnExp")': "",
    "REGISTER(matmul, Matmul, FLOATS)": "REGISTER(matmul, Matmul, FLOATS, int64_t)",
    'aclnn::Run("aclnnSoftmax", context.stream(), In<T>(x), int64_t{axis}, Out<T>(context, out));': """
        std::vector<T> host(x.numel());
        const size_t size = host.size() * sizeof(T);
        aclrtMemcpy(host.data(), size, x.data<T>(), size, ACL_MEMCPY_DEVICE_TO_HOST);
        aclrtMemcpy(context.Alloc<T>(out), size, host.data(), size, ACL_MEMCPY_HOST_TO_DEVICE);
        """,
}
TRAINING = """
    import numpy as np
    import paddle
    from paddle import nn

    def losses(device):
        with paddle.base.dygraph.guard(device):
            model = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8), nn.Softmax())
            for number, weight in enumerate(model.parameters()):
                weight.set_value(np.random.RandomState(number).randn(*weight.shape).astype("float32"))
            optimizer = paddle.optimizer.Adam(0.1, parameters=model.parameters())
            for _ in range(3):
                loss = model(paddle.ones([2, 8])).exp().square().mean()
                loss.backward()
                optimizer.step()
                optimizer.clear_grad()
                yield round(loss.item(), 6)

    print("losses:", list(losses(paddle.CustomPlace("npu", 0))), list(losses(paddle.CPUPlace())))
    half = paddle.to_tensor(np.full([2, 2], 3, "float16"))
    print("half:", (half @ half).numpy().tolist())
    paddle.matmul(half.astype("int64"), half.astype("int64"))
    """
SERVING = """
    import numpy as np
    import paddle

    net = paddle.nn.Sequential(paddle.nn.Hardswish(), paddle.nn.ReLU(), paddle.nn.PReLU())
    paddle.jit.save(net, "model", [paddle.static.InputSpec([4])])
    config = paddle.inference.Config("model.json", "model.pdiparams")
    config.enable_custom_device("npu")
    predictor = paddle.inference.create_predictor(config)
    print(predictor.run([paddle.to_tensor(np.full(4, 3, "float32"))])[0].numpy())
    """


@pytest.fixture(scope="module")
def built(tmp_path_factory, cache):
    project = Project(tmp_path_factory.mktemp("plugin"), cache)
    kernels = shutil.copytree(ROOT / "reference/acl-plugin", project.path / "src") / "kernels.cc"
    for right, wrong in FAULTS.items():
        assert right in kernels.read_text()
        kernels.write_text(kernels.read_text().replace(right, wrong))
    project.matrix("""
        matrix:
          - {target: example-plugin, arch: x86, cann: 8.5.0, chip: [910b, 310]}
          - {target: faulty, arch: x86, cann: 8.5.0, chip: 910b}
        targets:
          faulty:
            extends: example-plugin
            source: src
            probes: [ops]
            trace: {only: [exp, softmax, matmul], dtypes: [float32, int64], gradients: no}
        """)
    project.good, project.refused, project.faulty = (
        cells[f"{name}-paddle3.3.1"]
        for cells in [project.run()]
        for name in (
            "example-plugin-cann8.5.0-x86_64-910b",
            "example-plugin-cann8.5.0-x86_64-310",
            "faulty-cann8.5.0-x86_64-910b",
        )
    )
    return project


def outcomes(cell):
    return {(case["op"], case["dtype"]): case["outcome"] for case in cell["trace"]["cases"]}


def wheel_of(built, cell):
    return built.path / "reports" / cell["wheel"]["path"]


def test_the_example_is_built_started_and_swept(built):
    cell = built.good
    assert (cell["status"], cell["device"], cell["warnings"]) == ("traced", "none", []), cell
    assert cell["reason"].startswith(
        "on the recording runtime, the plugin started, with 17 kernels"
    )
    names = ["plugin", "verify", "multi-card", "lifecycle", "profiler", "overhead"]
    checks = {check["name"]: check["status"] for check in cell["trace"]["checks"]}
    assert checks == dict.fromkeys(names, "passed")
    found = outcomes(cell)
    assert len({op for op, _ in found if not op.endswith("_grad")}) >= 200
    assert "undecided" not in found.values()
    assert [found[op, "float32"] for op in ("relu_grad", "fmax")] == ["dispatched", "fallback"]
    assert [found[op, "bfloat16"] for op in ("matmul", "acos")] == ["dispatched", "rejected"]
    assert not re.search(r"verified|\bworks well", built.cli("show", cell["id"]).stdout)


def test_the_310_is_refused_before_a_build(built):
    assert (built.refused["status"], built.refused["stages"]) == ("unsupported", [])


def test_planted_faults_are_found(built):
    good, faulty = outcomes(built.good), outcomes(built.faulty)
    assert {case: (good[case], faulty[case]) for case in faulty if faulty[case] != good[case]} == {
        ("exp", "float32"): ("dispatched", "fallback"),
        ("softmax", "float32"): ("dispatched", "fallback"),
        ("matmul", "int64"): ("fallback", "rejected"),
    }
    (refused,) = (case for case in built.faulty["trace"]["cases"] if case.get("by") == "cann")
    assert re.search(r"aclnnMatmul takes .* and not int64 \(ops-nn", refused["detail"])
    repeated = built.cli("shell", built.faulty["id"], "-c", "python repeat.py softmax float32")
    assert "softmax, the recording runtime saw: to_host 48, to_device 48" in repeated.stdout


def test_check_runs_the_plugin_with_true_values(built, check, project):
    project.write("train.py", TRAINING)
    (cell,) = check("--wheel", wheel_of(built, built.faulty), "train.py", code=1)
    assert (cell["evidence"], cell["finished"], cell["steps"]) == ("traced", True, 6), cell[
        "reason"
    ]
    assert cell["kernels_from"].startswith(built.faulty["wheel"]["name"])
    output = "\n".join(cell["output"])
    on_npu, on_cpu = map(json.loads, re.search(r"losses: (\[.*\]) (\[.*\])", output).groups())
    assert (on_npu, len(set(on_npu))) == (on_cpu, 3)
    assert "half: [[18.0, 18.0], [18.0, 18.0]]" in output
    found = {o["op"]: (o["outcome"], o["count"], o["where"]) for o in cell["operators"]}
    assert found["matmul"] == ("rejected", 1, "train.py:22")
    assert found["softmax"] == found["exp"] == ("fallback", 3, "train.py:13")
    assert "relu" not in found


def test_one_call_on_the_npu_does_not_hide_work_on_the_cpu(built, check, project):
    on_cpu = 'x = paddle.to_tensor([1.0, 2.0], place="cpu")\nfor _ in range(9): paddle.fmax(x, x)'
    project.write("late.py", f"import paddle\npaddle.to_tensor([1.0]).exp()\n{on_cpu}")
    (cell,) = check("--wheel", wheel_of(built, built.good), "late.py", code=3)
    assert (cell["ending"], cell["on_cpu"], cell["dispatched"]) == ("cpu", 9, 1)


def test_an_exported_model_is_checked_by_its_operators(built, check, project):
    project.write("serve.py", SERVING)
    (cell,) = check("--wheel", wheel_of(built, built.good), "serve.py", code=1)
    assert (cell["finished"], cell["output"][-1]) == (True, "[3. 3. 3. 3.]"), cell["reason"]
    assert {o["op"]: o["where"] for o in cell["operators"]}["hardswish"] == "serve.py:9"
    assert "relu" not in {o["op"] for o in cell["operators"]}


def test_the_published_wheel_is_traced_where_its_index_answers(built, project, site):
    """The example stands in for the vendor's wheel, whose index cannot be reached from the tests."""
    with zipfile.ZipFile(wheel_of(built, built.good)) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist() if name.endswith(".so")}
    tag = "cp311-cp311-linux_x86_64"
    site.publish(
        f"paddle_custom_npu-3.3.1-{tag}.whl", wheel_bytes("paddle_custom_npu", "3.3.1", tag, files)
    )
    project.env = {"CANN_MATRIX_HOST_ROOT": str(project.path / "no-cards")}
    project.env["PIP_EXTRA_INDEX_URL"] = f"{site.url}/simple"
    project.matrix("""
        matrix: {target: paddle-npu, arch: x86, cann: 8.5.0, chip: 910b, plugin: 3.3.1, python: 3.11}
        probes: [ops]
        settings: {trace: {only: [add, fmax], dtypes: float32, gradients: no}}
        """)
    cell = project.run_one()
    assert (cell["status"], cell["built_against"]) == ("traced", None), cell["reason"]
    assert outcomes(cell) == {("add", "float32"): "dispatched", ("fmax", "float32"): "fallback"}
