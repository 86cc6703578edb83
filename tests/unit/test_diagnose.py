"""From logs to causes."""

import io
import json
import textwrap
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, needs_shared

from harness.advice.diagnose import Diagnosis, context_facts
from harness.advice.signatures import load_signatures

# Written from how the tools word each kind of fault.
LOGS = [
    (
        "container-cannot-start-threads",
        "OpenBLAS blas_thread_init: pthread_create failed for thread 1 of 64: Operation not permitted",
    ),
    ("container-cannot-start-threads", "RuntimeError: can't start new thread"),
    (
        "cann-env-not-sourced",
        "OSError: libatb.so: cannot open shared object file: No such file or directory",
    ),
    (
        "cann-env-not-sourced",
        "./main: error while loading shared libraries: libacl_op_compiler.so: 无法打开共享对象文件",
    ),
    (
        "cann-env-not-sourced",
        "EC0010: Failed to import Python module [ModuleNotFoundError: "
        "No module named 'tbe'.]\nerror code is 500001",
    ),
    (
        "driver-not-mounted",
        "ImportError: libdrvdsmi_host.so: "
        "cannot open shared object file\nPlease check that the cann package is installed.",
    ),
    (
        "device-busy",
        "RuntimeError: NPU out of memory. Tried to allocate 2.00 MiB (NPU 3; 29.50 GiB "
        "total capacity; 900.00 MiB already allocated; 0 bytes free; "
        "1.00 GiB reserved in total by PyTorch)",
    ),
    (
        "out-of-device-memory",
        "RuntimeError: NPU out of memory. Tried to allocate 40.00 GiB (NPU 3; 29.50 GiB "
        "total capacity; 1.00 GiB already allocated; 28.00 GiB free; "
        "1.00 GiB reserved in total by PyTorch)\nERR02200 DIST call hccl api failed",
    ),
    ("unsupported-chip", "RuntimeError: Unsupported soc version: Ascend310"),
    (
        "wrong-soc-target",
        "CMake Error: Auto-detect ascend soc type failed, please specify manually",
    ),
    (
        "kernels-package-missing",
        "call aclnnInplaceZero failed, detail:EZ9999: Parse dynamic kernel config fail.",
    ),
    (
        "framework-plugin-mismatch",
        "ImportError: /x/libpaddle-custom-npu.so: undefined symbol: _ZNK3phi11DenseTensor4dataEv",
    ),
    (
        "cann-version-mismatch",
        "ImportError: /x/torch_npu/lib/libtorch_npu.so: undefined symbol: "
        "aclrtGetStreamOverflowSwitch",
    ),
    ("cann-version-mismatch", "a.cc:3:1: 错误：‘aclrtNewCall’在此作用域中尚未声明"),
    ("wrong-architecture", "exec /bin/bash: exec format error"),
    (
        "no-wheel-for-python",
        "ERROR: Package 'torch-npu' requires a different Python: 3.7.5 not in '>=3.9'",
    ),
    (
        "glibc-too-old",
        "ImportError: /usr/lib64/libstdc++.so.6: version `GLIBCXX_3.4.29' not "
        "found\nRuntimeError: Failed to load the backend extension",
    ),
    (
        "static-tls",
        "ImportError: /x/scikit_learn.libs/libgomp-d22c30c5.so.1.0.0: "
        "cannot allocate memory in static TLS block",
    ),
    (
        "missing-python-dependency",
        "ModuleNotFoundError: No module named 'scipy'\nACL stream synchronize failed, "
        "error code:500001",
    ),
    (
        "numpy2",
        "AttributeError: `np.float_` was removed in the NumPy 2.0 "
        "release.\nAclSetCompileopt error code is 500001",
    ),
    (
        "op-unsupported-dtype",
        "EZ1001: self not implemented for DT_DOUBLE, should be in dtype support list [DT_FLOAT,].",
    ),
    (
        "hccl-init",
        "EI0006: Getting socket times out. Reason: "
        "1. The remote does not initiate a connect request.",
    ),
    (
        "compiler-oom",
        "c++: 致命错误：已杀死 signal terminated program cc1plus\nmake: *** [all] 错误 2",
    ),
    (
        "cpu-fallback",
        "missing npu kernel: erf, expected_kernel_key:(npu, float32), fallbacking to CPU one!",
    ),
    (
        "benign-warning",
        "UserWarning: We will fallback into legacy dygraph on NPU/XPU/MLU/IPU/ROCM devices.",
    ),
]
CLEAN = [
    "",
    "Collecting torch-npu\nSuccessfully installed numpy-2.0.2 "
    "torch-npu-2.9.0\ntensor([[2.]], device='npu:0')",
    "source /usr/local/Ascend/ascend-toolkit/set_env.sh\nexport "
    "SOC_VERSION=Ascend910B1\nHCCL init done\nstep 500001 loss 0.207001",
    "Traceback (most recent call last):\nImportError: libGL.so.1: "
    "cannot open shared object file: No such file or directory",
    "ModuleNotFoundError: No module named 'cv2'",
    "Retrying (Retry(total=4)) after connection broken\nERROR: "
    "No matching distribution found for torch-npu",
    "We will fallback into legacy dygraph on NPU\nTraceback (most recent call "
    "last):\nKeyError: 'x'",
    "average over 1500001 samples, error 0.01",
]
NOISE = "INFO step 12 loss 0.5\n"
FORMS = {
    "plain": lambda text: text.encode(),
    "gbk": lambda text: text.encode("gbk", "replace"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "ranked": lambda text: textwrap.indent(
        text, "\x1b[1;36m(Worker pid=7)\x1b[0m [rank3]: "
    ).encode(),
    "coloured": lambda text: text.replace(" ", " \x1b[31m").encode(),
    "wrapped": lambda text: "\n".join(
        line[n : n + 37] for line in text.split("\n") for n in range(0, len(line), 37)
    ).encode(),
    "stamped": lambda text: textwrap.indent(text, "2026-01-02T03:04:05.123Z #17 107.9 ").encode(),
}


def causes(data, *context):
    diagnosis = Diagnosis(context_facts(*context) if context else ())
    diagnosis.read(io.BytesIO(data))
    return diagnosis.causes()


@needs_shared
@pytest.mark.parametrize("form", FORMS)
def test_every_public_sample(form):
    folder = SHARED / "samples/logs"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        found = [cause.cause for cause in causes(FORMS[form]((folder / name).read_text()))]
        assert expected["cause"] in found[: 3 if name[:2] in ("23", "28") else 1], (name, found)


@given(
    st.sampled_from(LOGS),
    st.sampled_from(sorted(FORMS)),
    st.sampled_from([0, 5, 5955, 5957, 12000]),
)
def test_a_fault_is_found_in_any_form_and_place(log, form, noise):
    assert causes(FORMS[form](NOISE * noise + log[1] + "\n" + NOISE))[0].cause == log[0]


@pytest.mark.parametrize(("cause", "text"), LOGS, ids=range(len(LOGS)))
def test_each_kind_with_its_line(cause, text):
    best = causes((NOISE * 9000 + text).encode())[0]
    assert (best.cause, best.lines[0], best.evidence[0][:30]) == (
        cause,
        9001,
        text.split("\n")[0][:30],
    )


def test_the_examples_cover_every_cause_and_each_sign_has_a_keyword():
    assert {cause for cause, _ in LOGS} == set(load_signatures().causes)
    assert min(len(word) for sign in load_signatures().signs for word in sign.keywords) >= 3


@pytest.mark.parametrize("text", CLEAN, ids=range(len(CLEAN)))
def test_unknown_is_not_guessed(text):
    assert causes(text.encode()) == []


@given(st.binary(max_size=300))
def test_any_bytes_are_survivable(data):
    assert causes(b"x" + data + b"\nexec format error\n")[0].cause == "wrong-architecture"


def test_a_fatal_error_outranks_an_earlier_warning():
    log = b"WARNING: libc.so.6: version `GLIBC_2.32' not found\nRuntimeError: NPU out of memory."
    assert [cause.cause for cause in causes(log)] == ["out-of-device-memory", "glibc-too-old"]


def test_context_settles_what_the_log_cannot(project):
    project.write("log", "ResourceExhaustedError: Not enough available NPU memory.")
    for chip, cause in (("Ascend310", "unsupported-chip"), ("910", "out-of-device-memory")):
        done = project.cli("diagnose", "log", "--chip", chip, "--framework", "paddle", "--json")
        assert json.loads(done.stdout)["causes"][0]["cause"] == cause


def test_memory_does_not_grow_with_the_log():
    stream = io.BytesIO(b"x" * 20_000_000 + b" exec format error")
    diagnosis = Diagnosis()
    tracemalloc.start()
    diagnosis.read(stream)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert diagnosis.causes()[0].evidence[0].endswith("xxx exec format error")
    assert peak < 4_000_000
