"""`check` on real CPU Paddle, against what the reference device measures."""

import pytest

pytestmark = pytest.mark.docker


def test_the_prediction_for_paddle_equals_the_measured_fallbacks(check, project):
    project.matrix("""
        matrix: {target: reference, arch: x86, paddle: 3.3.1, profile: train}
        probes: [ops, workload]
        targets:
          reference:
            probes:
              ops: {only: add, dtypes: float32}
              workload: {models: [], script: paddle_resnet.py}
        """)
    probed = project.run_one()
    workload = probed["probes"]["workload"]
    assert "its values were not compared" in workload["summary"]
    (cell,) = check("--kernels", "reports", "paddle_resnet.py", code=1)
    assert (cell["id"], cell["evidence"], cell["finished"]) == (probed["id"], "declared", True)
    assert "not an Ascend card" in cell["kernels_from"]
    found = {operator["op"]: operator for operator in cell["operators"]}
    predicted = {op: operator["count"] for op, operator in found.items()}
    measured = {entry["kernel"]: entry["calls"] for entry in workload["implement_first"]}
    assert 0 < predicted.pop("full") <= measured.pop("full")  # Paddle also calls it with no log.
    assert predicted == measured
    assert (predicted["conv2d"], found["conv2d"]["where"]) == (40, "paddle_resnet.py:10")
    assert found["conv2d"]["bytes"] == workload["models"]["script"]["bytes_to_host"]["conv2d"]
    assert predicted["gaussian"] == 1  # For the images, and not for the weights.
