"""The real probes as programs, on a toy framework: whose fault is an exception or a timeout?"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import standin

from harness.matrix.probe_options import Custom, Probes
from harness.messages import chinese, unpack
from harness.pipeline.stages.payload import PROBES, probe_code
from harness.results.record import validate_probe

FRAMEWORK = """
import ctypes, os, time
FAULT = os.environ.get("TOY", "")
if FAULT == "slow-import":
    time.sleep(600)
if FAULT == "bad-import":
    None.load()
broken = False
def compute(op, result):
    global broken
    if f"break-{op}" in FAULT:
        broken = True
    if f"ruin-{op}" in FAULT:
        open("ruined", "w").close()
    if broken or os.path.exists("ruined"):
        raise RuntimeError("the stream has stopped")
    if f"raise-{op}" in FAULT:
        {}["kernel"]
    if f"words-{op}" in FAULT:
        os.write(2, b"free(): corrupted unsorted chunks\\n")
    if f"abort-{op}" in FAULT:
        os.abort()
    if f"stall-{op}" in FAULT:
        ctypes.PyDLL(os.environ["TOY_LIBRARY"]).wait_for_the_card()
    if f"hang-{op}" in FAULT:
        time.sleep(600)
    return result + (f"wrong-{op}" in FAULT)
"""
FORWARD = {"dtypes": ["float32"], "gradients": False}


@pytest.fixture
def probe(tmp_path_factory):
    def run(name, fault="", files=(), **options):
        limits = {"deadline": 600, "import_timeout": 600, "budget": 600, "emulated": False}
        limits = {key: options.pop(key, value) for key, value in limits.items()}
        folder = tmp_path_factory.mktemp("probe")
        every = [
            *Probes.model_construct().chosen(),
            Custom.model_construct().choose("own", "custom"),
        ]
        chosen = next(probe for probe in every if probe.name == name)
        request = {
            "name": name,
            "module": chosen.module,
            "options": chosen.options | options,
            "framework": "toy",
            "device": "toy",
            "device_count": 1,
            "imports": [],
            **limits,
        }
        for path, code in {
            **probe_code(chosen.module, "toy"),
            f"{PROBES}/toy/adapter.py": (Path(__file__).parent / "toy_adapter.py").read_bytes(),
            "toy_framework.py": FRAMEWORK.encode(),
            "request.json": json.dumps(request).encode(),
            **{name: text.encode() for name, text in dict(files).items()},
        }.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(code)
        env = {**os.environ, "TOY": fault, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-m", PROBES, "request.json", "record.json"]
        subprocess.run(command, cwd=folder, env=env, check=True)
        record = validate_probe(name, unpack(json.loads((folder / "record.json").read_text())))
        assert chinese(record["summary"]) != record["summary"], "it has lost its key"
        return record

    return run


def outcomes(record):
    return [case["outcome"] for case in record["cases"]]


def test_a_framework_that_cannot_train_is_verified_by_inference(probe):
    record = probe("verify")
    assert (record["status"], record["checks"][-1]["name"]) == ("passed", "inference")
    assert record["abilities"] == ["inference", "tensors", "transfers", "operators"]


@pytest.mark.parametrize(
    ("name", "fault", "status", "summary"),
    [
        ("verify", "wrong-matmul", "failed", "inference: 6 of 6 values differ"),
        ("verify", "raise-matmul", "failed", "inference: KeyError: 'kernel'"),
        ("verify", "bad-import", "failed", "import: AttributeError"),
        ("overhead", "", "error", "the probe itself broke (AttributeError"),
        ("overhead", "our-raise", "error", "the probe itself broke (RuntimeError"),
    ],
)
def test_an_exception_is_a_verdict_only_if_it_is_the_softwares(probe, name, fault, status, summary):
    record = probe(name, fault)
    assert (record["status"], record["summary"][: len(summary)]) == (status, summary)


def test_a_bug_in_the_supervisor_is_an_error(probe):
    assert probe("verify", min_kernels="many")["status"] == "error"


def test_a_bug_in_mid_sweep_keeps_the_finished_cases(probe):
    record = probe("ops", "our-bug", **FORWARD)
    assert (record["status"], outcomes(record)) == ("error", ["native"])


@pytest.mark.parametrize(
    ("fault", "status", "expected", "said"),
    [
        ("raise-exp", "passed", ["native", "unsupported", "native"], "2/3 native"),
        ("break-exp", "failed", ["native", "crash", "native"], "crash: exp; 2/3 native"),
        ("ruin-exp", "failed", ["native", "crash"], "the device does not work in a new process"),
    ],
)
def test_a_lasting_device_error_is_blamed_on_its_operator(probe, fault, status, expected, said):
    record = probe("ops", fault, **FORWARD)
    assert (record["status"], outcomes(record)) == (status, expected)
    assert said in record["summary"]


def test_a_sweep_stops_at_its_budget_and_the_next_continues(probe):
    first = probe("ops", "wrong-add", budget=0, min_native=100, **FORWARD)
    assert (outcomes(first), first["remaining"]) == (["wrong"], ["exp", "relu"])
    assert first["summary"].startswith("wrong: add; 0/1 native in the first 1 of 3 operators; ")
    second = probe("ops", budget=0, files={"earlier.json": json.dumps(first)}, **FORWARD)
    assert (second["status"], outcomes(second)) == ("failed", ["wrong", "native"])
    last = probe("ops", files={"earlier.json": json.dumps(second)}, **FORWARD)
    assert (last["summary"], last["remaining"], last["warnings"]) == ("3/3 native", [], [])


def test_a_sweep_of_nothing_is_no_verdict(probe):
    assert probe("ops", only=["absent"])["status"] == "error"


def test_timeouts(probe):
    """Side by side, since each waits for its time limit."""
    script = {"files": {"own.py": "import time; time.sleep(600)"}, "script": "own.py"}
    calls = {
        "import": lambda: probe("verify", "slow-import", import_timeout=0.5),
        "short": lambda: probe("ops", "hang-exp", timeout=2, **FORWARD),
        "cpu": lambda: probe("ops", "slow-cpu", timeout=5, **FORWARD),
        "emulated": lambda: probe("ops", "hang-exp", timeout=5, emulated=True, **FORWARD),
        "script": lambda: probe("own", timeout=0.5, **script),
        "hang": lambda: probe("ops", "hang-exp", timeout=5, **FORWARD),
    }
    with ThreadPoolExecutor(len(calls)) as pool:
        records = dict(zip(calls, pool.map(lambda call: call(), calls.values()), strict=True))
    assert all(record["timed_out"] for record in records.values())
    hang = records.pop("hang")
    assert (hang["status"], outcomes(hang)) == ("failed", ["native", "timeout", "native"])
    for name, record in records.items():
        assert (record["status"], "this host is too slow" in record["summary"]) == (
            "error",
            True,
        ), name


def test_a_deadline_keeps_the_finished_cases_and_their_faults(probe):
    with ThreadPoolExecutor() as pool:
        healthy, wrong = pool.map(
            lambda fault: probe("ops", fault, deadline=6, **FORWARD),
            ("hang-relu", "wrong-add hang-relu"),
        )
    assert (healthy["status"], outcomes(healthy)) == ("error", ["native", "native"])
    assert "stopped after 2 cases: the probe reached its deadline" in healthy["summary"]
    assert (wrong["status"], outcomes(wrong)) == ("failed", ["wrong", "native"])
    assert (wrong["unfinished"], wrong["cases"][0]["script"]) == (True, "# add")


SKIPPED = "import pytest\n@pytest.mark.skip\ndef test_skipped(): assert 0\n"
ABSENT = "import pytest\npytest.importorskip('absent')\ndef test_it(): assert 0\n"


@pytest.mark.parametrize(
    ("tests", "status", "said"),
    [
        ([SKIPPED, ABSENT], "failed", "no test passed; 2 of 2 tests were skipped"),
        ([""], "failed", "pytest exited with status 5 after 0 tests"),
        ([ABSENT, "def test_good(): pass"], "passed", "1 of 2 tests were skipped"),
    ],
)
def test_skipped_tests_are_never_silent(probe, tests, status, said):
    files = {f"suite/test_{number}.py": text for number, text in enumerate(tests)}
    record = probe("own", files=files, pytest="suite")
    assert record["status"] == status
    assert any(text.startswith(said) for text in (record["summary"], *record["warnings"]))


def test_a_crash_has_the_allocators_last_words(probe):
    record = probe("verify", "words-matmul abort-matmul")
    assert "SIGABRT in compute (" in record["summary"]
    assert 'after it printed "free(): corrupted unsorted chunks"' in record["summary"]
    assert record["excerpt"][0] == "free(): corrupted unsorted chunks"


def test_a_process_that_hangs_after_a_fatal_error_is_not_waited_for(probe, tmp_path, monkeypatch):
    code = "int pause(); int wait_for_the_card() { return pause() + 1; }"
    monkeypatch.setenv("TOY_LIBRARY", str(standin.library(tmp_path / "libtoy.so", code)))
    record = probe("verify", "words-matmul stall-matmul", timeout=3600, deadline=3600)
    assert (record["status"], record["timed_out"]) == ("failed", False)
    assert 'printed "free(): corrupted unsorted chunks" and then hung' in record["summary"]
    assert "called by wait_for_the_card (libtoy.so), from compute (" in record["summary"]
    assert "The native stack, with the innermost call first:" in record["excerpt"]


def test_a_users_script_that_hangs_shows_where(probe):
    script = {"own.py": "import time\ndef wait(): time.sleep(600)\nwait()"}
    record = probe("own", files=script, script="own.py", timeout=3)
    assert (record["status"], "own.py:2)" in record["summary"]) == ("error", True)


def test_verify_only_loads_the_device_when_it_is_off(probe):
    record = probe("verify", "wrong-matmul", computes=False)
    assert (record["status"], record["usable"], record["device"]) == ("skipped", True, "toy")
    assert probe("verify", "bad-import", computes=False)["status"] == "failed"
