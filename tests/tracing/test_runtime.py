"""The recording runtime, its exports, and the rule that turns its record into an outcome."""

import ctypes
import subprocess

import pytest
from support import wheel_bytes

from harness.files import PACKAGE
from harness.payload.tracing.events import Event, Observation, judge, reconcile
from harness.tracing.exports import exports_source, named_functions

NAMED = {"aclnnAdd", "aclnnAddGetWorkspaceSize", "aclnnNewGetWorkspaceSize", "aclrtNewWait"}
NAMED |= {"aclStftGetWorkspaceSize", "aclrtGetNewThing", "aclGetCompileopt"}
LINKED = {"aclInit", "aclrtGetLinkedThing", "aclrtMalloc", "aclGetCompileoptSize"}


def seen(text="", error="", doubt=""):
    events = [Event(*f"{line} 4".split()[:2], "op") for line in text.split(", ") if line]
    return Observation(events, error, doubt)


@pytest.mark.parametrize(
    ("observations", "outcome"),
    [
        ([seen()], "dispatched"),
        ([seen("to_device, call Add")], "dispatched"),
        ([seen("call Max, read, to_device, call Bincount")], "dispatched"),
        ([seen("to_host, call CTCLoss")], "dispatched"),
        ([seen("to_host"), seen("to_device")], "dispatched"),
        ([seen("to_host, to_device")], "fallback"),
        ([seen("call Cast, to_host, to_device, call Mul")], "fallback"),
        ([seen("announced")], "fallback"),
        ([seen("call Add"), seen("to_host, to_device")], "fallback"),
        ([seen(error="only float32 is supported"), seen("to_host, to_device")], "rejected"),
        ([seen("read", "index out of range", "no values")], "undecided"),
        ([seen("read", "index out of range", "no values"), seen("to_host, to_device")], "fallback"),
        ([seen(error="GetOpApiFuncAddr failed")], "undecided"),
        ([seen(error="can not cast format when output is input")], "undecided"),
        ([seen(error="aclnnNew or aclnnNewGetWorkspaceSize not in libopapi.so")], "undecided"),
        ([seen("gap aclrtGetLinkedThing, call Add")], "undecided"),
        ([seen("gap aclrtGetLinkedThing", "only float32 is supported")], "undecided"),
    ],
)
def test_outcomes(observations, outcome):
    assert judge(observations, real_operators=False)["outcome"] == outcome


@pytest.mark.parametrize(
    ("earlier", "plain", "real", "outcome"),
    [
        ("", seen("to_host, call CTCLoss"), seen("to_host, to_device"), "dispatched"),
        ("", seen("to_host, to_device"), seen("call Add"), "fallback"),
        ("", seen(), seen("announced"), "fallback"),
        ("", seen(error="refused"), seen("call Add"), "rejected"),
        ("", seen("call Min, read", "weights are negative"), seen("call Min, read"), "dispatched"),
        ("call Add", seen("read"), seen("read, to_host, to_device"), "fallback"),
    ],
)
def test_real_values_count_only_where_the_plain_run_read_false_ones(earlier, plain, real, outcome):
    chosen = reconcile(seen(earlier).events, plain, real)
    assert judge([chosen], real_operators=False)["outcome"] == outcome


def test_a_rejection_says_if_other_inputs_were_accepted():
    refused = seen(error="no channels_last")
    assert judge([seen(), refused, seen()], False)["detail"] == "1 of 3 inputs: no channels_last"
    assert judge([refused, refused], False)["detail"] == "no channels_last"


def test_an_operator_that_a_real_cann_lacks_is_rejected():
    missing = seen(error="aclnnNew or aclnnNewGetWorkspaceSize not in libopapi.so")
    assert judge([missing], real_operators=True)["outcome"] == "rejected"


def compiled(folder, available=None):
    (folder / "exports.c").write_text(exports_source(NAMED, LINKED, available))
    sources = PACKAGE / "tracing/runtime"
    options = ["-shared", "-fPIC", "-pthread", "-Wall", "-Werror", f"-I{sources}", "-o", "r.so"]
    subprocess.run(["cc", *options, sources / "runtime.c", "exports.c"], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "r.so"))
    library.recording_take.restype = library.aclrtGetSocName.restype = ctypes.c_char_p
    return library


def test_names_are_found_in_a_wheels_native_code(tmp_path):
    code = b"\0aclnnAdd\0failed to call aclrtNewWait\0acl_thread\0aclFoo bar\0HcclSend\0"
    (tmp_path / "w.whl").write_bytes(wheel_bytes("w", files={"a.so": code, "b.py": b"aclnnB\0"}))
    assert named_functions(tmp_path / "w.whl", ["a.so"]) == {"aclnnAdd", "aclrtNewWait", "HcclSend"}


def test_the_exports_follow_the_wheel_and_leave_each_chip_its_default_path(tmp_path):
    library = compiled(tmp_path)
    absent = {"aclrtGetNewThing", "aclGetCompileopt", "aclGetCompileoptSize"}
    assert {name for name in NAMED | LINKED if not hasattr(library, name)} == absent
    for name in ("aclnnNew", "aclStft", "aclrtNewWait", "aclrtGetLinkedThing"):
        assert getattr(library, name)() == 0
    library.aclopCompileAndExecute(b"Add")
    assert library.recording_take().decode().splitlines() == [
        "call aclnnNew",
        "call aclStft",
        "gap aclrtGetLinkedThing",
        "call Add",
    ]
    assert library.recording_take() == b""


def test_with_a_real_cann_only_its_operators_are_exported(tmp_path):
    library = compiled(tmp_path, ["aclnnAdd", "aclnnSub"])
    names = ("aclnnAdd", "aclnnNew", "aclnnNewGetWorkspaceSize", "aclStft", "aclInit")
    assert [name for name in names if hasattr(library, name)] == ["aclnnAdd", "aclInit"]


def test_the_runtime_reports_its_chip_and_records_copies(tmp_path, monkeypatch):
    monkeypatch.setenv("RECORDING_SOC", "Ascend310P3")
    library, block, size = compiled(tmp_path), ctypes.c_void_p(), ctypes.c_size_t
    assert library.aclrtGetSocName() == b"Ascend310P3"
    assert library.aclrtGetDevice(ctypes.byref(ctypes.c_int())) == 107002
    assert library.aclrtMalloc(ctypes.byref(block), size(64), 0) == 0
    back = ctypes.create_string_buffer(64)
    library.aclrtMemcpy(block, size(64), b"abc", size(3), 1)
    library.aclrtMemcpyAsync(back, size(64), block, size(5), 2, None)
    assert back.raw[:5] == b"abc\0\0"
    assert library.recording_take() == b"to_device 3\nto_host 5\n"
