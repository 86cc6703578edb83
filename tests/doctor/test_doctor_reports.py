"""doctor --report: the mismatches in a pasted environment, and the smallest change."""

import json
import re

import pytest
from support import SHARED, needs_shared

from harness.catalog.load import load_catalog
from harness.catalog.stacks import Installed
from harness.diagnose.environment import read_environment
from harness.diagnose.packages import check_packages
from harness.diagnose.report import check_report

CATALOG = load_catalog()
VLLM = "vllm==0.11.0+empty vllm-ascend==0.11.0 torch==2.7.1+cpu torch-npu==2.7.1"


def mismatches(pins, **facts):
    have = Installed(packages=dict(pin.split("==") for pin in pins.split()), **facts)
    return [finding for finding in check_packages(have, CATALOG) if finding.cause]


@needs_shared
def test_the_public_reports(project):
    folder = SHARED / "samples/field/env"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        found = json.loads(project.cli("doctor", "--report", folder / name, "--json").stdout)
        keys = ("chip", "arch", "driver", "cann", "python", "packages")
        assert [found["environment"][key] for key in keys] == [expected[key] for key in keys]
        causes = [(f["cause"], set(f["between"])) for f in found["findings"] if f["cause"]]
        mismatch = expected["mismatch"]
        is_shown = mismatch and "cannot show" not in mismatch["why"]
        assert causes == ([(mismatch["cause"], set(mismatch["between"]))] if is_shown else [])


@pytest.mark.parametrize(
    ("pins", "facts", "between", "change"),
    [
        ("torch==2.8.0+cpu torch-npu==2.7.1.dev20250724", {}, "torch-npu torch", "install torch==2.7.1`"),
        ("torch==2.8.0 torchvision==0.23.0 torch-npu==2.7.1", {}, "torch-npu torch", "torch-npu==2.8.0.post4`"),
        ("torch==2.7.1 torchvision==0.23.0 torch-npu==2.7.1", {}, "torchvision torch", "torchvision==0.22.1`"),
        ("torch==2.7.1 torch-npu==2.7.1.post8", {"cann": "8.3.RC1"}, "torch-npu cann", "torch-npu==2.7.1`"),
        ("torch==2.9.0 torch-npu==2.9.0", {"cann": "7.0.0"}, "torch-npu cann", "install CANN 8.5.0"),
        ("torch==2.9.0 torch-npu==2.9.0", {"python": "3.9"}, "torch-npu python", "use Python 3.10"),
        ("torch==2.6.0+cu124 torch-npu==2.6.0", {}, "torch-npu torch", "torch==2.6.0+cpu"),
        (f"{VLLM} vllm==0.10.0", {}, "vllm-ascend vllm", "--no-deps vllm==0.11.0`"),
        (f"{VLLM} torch-npu==2.7.1.post2", {}, "vllm-ascend torch-npu", "install torch-npu==2.7.1`"),
        (VLLM, {"cann": "8.1.RC1"}, "vllm-ascend cann", "install CANN 8.3.RC2"),
        (VLLM, {"chip": "910"}, "vllm-ascend chip", "what supports this chip"),
        ("vllm-ascend==0.18.0 triton-ascend==3.2.0rc4", {}, "vllm-ascend triton-ascend", "triton-ascend==3.2.0`"),
        ("triton==3.5.0 triton-ascend==3.2.0", {}, "triton-ascend triton", "pip uninstall triton"),
        ("vllm==0.13.0 vllm-ascend==0.11.0", {"chip": "a3"}, "vllm-ascend vllm", "vllm==0.11.0`"),
        ("vllm-ascend==0.14.0 vllm==0.14.0 torch==2.8.0", {}, "vllm-ascend torch", "torch==2.9.0"),
        ("torch==2.6 torch-npu==2.5.1", {}, "torch-npu torch", "torch==2.5.1`"),
        ("paddle-custom-npu==3.0.0", {"cann": "8.0.RC2"}, "paddle-custom-npu cann", "install CANN 8.0.0"),
        ("paddle-custom-npu==3.1.1", {"chip": "310p"}, "paddle-custom-npu chip", "what supports this chip"),
        ("vllm-ascend==0.10.2rc1 torch-npu==2.7.1rc1", {}, "vllm-ascend torch-npu", "ascend/repos/pypi"),
        ("mindspore==2.7.2", {"cann": "8.3.RC1"}, "mindspore cann", "mindspore==2.7.1`"),
        ("paddlepaddle==3.0.0 paddle-custom-npu==3.2.0", {}, "paddle-custom-npu paddlepaddle", "paddlepaddle==3.2.0`"),
        ("torch==2.1.0", {"cann": "8.0.0", "chip": "950"}, "cann chip", "advise --chip 950"),
    ],
)  # fmt: skip
def test_a_mismatch_is_named_with_its_smallest_change(pins, facts, between, change):
    (found,) = mismatches(pins, **facts)
    assert " ".join(found.between) == between
    assert change in found.remedy


@pytest.mark.parametrize(
    ("pins", "facts"),
    [
        (VLLM, {"cann": "8.3.RC2", "python": "3.11", "chip": "310p"}),
        (f"{VLLM} torch-npu==2.7.1.post1 torchvision==0.22.1", {"cann": "8.3.RC2"}),
        ("vllm-ascend==0.18.0 torch-npu==2.9.0.post1+git4c901a4 triton-ascend==3.2.0.dev20260322", {}),
        ("vllm==0.11.0 vllm-ascend==0.11.0rc1.dev12+gabc1234", {}),
        ("vllm==0.30.0 vllm-ascend==0.30.0rc1 torch==2.10.0 torch-npu==2.10.0.post7", {"cann": "9.2.0"}),
        ("torch==2.8.0 torch-npu==2.8.0", {"cann": "8.3.RC2"}),
        ("torch==2.5.1 torch-npu==2.5.1", {"cann": "8.1.RC1.alpha002"}),
        ("torch==2.4.0 torch-npu==2.4.0", {"cann": "8.0"}),
        ("torch-npu==2.5.1", {}),
        ("torch==2.5 torchvision==0.20.1 torch-npu==2.5.1", {}),
        ("torch==2.1.0 torch-npu==2.1", {"cann": "8.0.RC3", "python": "3.11"}),
        ("vllm==0.9 vllm-ascend==0.9.1 torch-npu==2.5", {}),
        ("vllm==0.9.0 vllm-ascend==0.9.0 torch==2.5.1", {"cann": "8.1.RC1"}),
        ("torch==2.5.1 torch-npu==2.5.1", {"cann": "8.0.0"}),
        ("torch==2.7.1 torch-npu==2.7.1", {"cann": "8.2.RC2"}),
        ("mindspore==2.6.0", {"cann": "8.1.RC1"}),
        ("paddlepaddle==0.0.0 paddle-custom-npu==0.0.0", {}),
    ],
)  # fmt: skip
def test_no_false_alarm(pins, facts):
    assert mismatches(pins, **facts) == []


def test_every_documented_stack_is_clean_and_is_what_a_broken_one_is_mended_to():
    for pair in (pair for pair in CATALOG.data.pairs if pair.cann and pair.plugin and pair.python):
        packages, facts = CATALOG.packages(pair), {"cann": pair.cann, "python": pair.python[0]}
        pins = " ".join(f"{name}=={version}" for name, version in packages.items())
        assert mismatches(pins, **facts) == [], pins
        if "torch" in packages:
            broken = f"{pins} torch==2.13.0"
            (remedy,) = {finding.remedy for finding in mismatches(broken, **facts)}
            mended = " ".join([broken, *re.findall(r"[\w-]+==[\w.+]+", remedy)])
            assert mismatches(mended, **facts) == [], remedy


def test_a_preview_that_the_add_on_asks_for_gets_no_advice_against_it():
    have = Installed(packages={"vllm-ascend": "0.10.2rc1", "torch-npu": "2.7.1.dev20250724"})
    assert {finding.level for finding in check_packages(have, CATALOG)} == {"ok"}


def test_a_build_of_cann_is_checked_as_its_release():
    found = read_environment("CANN: 9.1.0.B050\ndriver: 24.1.0", CATALOG)
    assert [finding.cause for finding in check_report(found, CATALOG)] == ["driver-too-old"]


def test_a_report_in_text_with_an_old_driver(project):
    report = (
        "- **CANN**: 9.1.0\n- driver: 24.1.0\n```\ntorch  2.9.0\ntorch_npu  2.10.0.post4\n```\n"
    )
    project.write("issue.md", report)
    text = " ".join(project.cli("doctor", "--report", "issue.md", code=1).stdout.split())
    assert "recognised: driver 24.1.0, CANN 9.1.0, torch 2.9.0, torch-npu 2.10.0.post4" in text
    assert "driver 24.1.0 is too old for CANN 9.1.0" in text
    assert "install driver 26.0.RC1 or later" in text


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "is empty"), ("it does not work", "names no version"), ("x" * (5 << 20), "over 4 MiB")],
    ids=["empty", "prose", "large"],
)
def test_text_that_is_no_report(project, content, message):
    project.write("paste", content)
    assert message in project.cli("doctor", "--report", "paste", code=2).stderr


@pytest.mark.parametrize(
    ("log", "first", "confidence"),
    [
        (
            "ImportError: x.so: undefined symbol: _ZN2at4_ops3add",
            "framework-plugin-mismatch",
            "likely",
        ),
        (
            "Traceback (most recent call last):\nValueError: odd",
            "framework-plugin-mismatch",
            "possible",
        ),
        (
            "RuntimeError: Cannot re-initialize NPU in forked subprocess",
            "fork-after-init",
            "likely",
        ),
    ],
)
def test_diagnose_uses_the_versions_in_a_log(project, log, first, confidence):
    project.write("run.log", f"Package  Version\ntorch  2.8.0\ntorch-npu  2.7.1\n\n{log}\n")
    causes = json.loads(project.cli("diagnose", "run.log", "--json").stdout)["causes"]
    assert (causes[0]["cause"], causes[0]["confidence"]) == (first, confidence)
    assert "torch-npu 2.7.1 needs torch 2.7.1, but 2.8.0" in causes[-1]["summary"]
    assert "pip install torch==2.7.1" in causes[-1]["fix"]
