"""Use a cann-matrix as a program would, and write down what it answers.

The tests do this with the released commit and with today's code. `stored/` is the released commit's
answer, for clones that lack it: python tests/released/capture.py FOLDER_OF_THAT_COMMIT
`traced.tar.xz` is from commit 372f729: python tests/released/capture.py FOLDER_OF_THAT_COMMIT traced
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

import standin  # noqa: E402
from support import wheel_bytes  # noqa: E402

COMMIT = "aa5b88a079ca68581f709bffea5babfee389f35e"
CELL = "ready-cann8.5.0-x86_64-910b-py3.11-paddle3.3.1-size_a"
WHEEL = "ready-1.0-py3-none-any.whl"
CALLS = [
    "plan --json",
    "plan --github",
    "render --json --check",
    "render --json",
    "run --json",
    "run --json --select chip=310 --out nothing",
    "run --json --select chip=950",
    "run --json -f absent.yaml",
    "show --json",
    f"show {CELL} --json",
    "merge reports --out merged --expect --json",
    "diff reports merged --json",
    f"diff {WHEEL} {WHEEL} --json",
    f"inspect {WHEEL} --json",
    "report --json --gate --site site --summary summary.md",
    "nightly --json --out night",
    "advise --chip 910b --arch arm --cann 8.5.0 --framework pytorch --json",
    "advise --chip 310 --arch x86 --framework paddlepaddle --json",
    "doctor --npu-smi smi.txt --json",
    "diagnose train.log --framework torch --chip 910b --json",
    "clean --json",
]


def python(code, folder, *arguments):
    """Run Python in a folder, with the cann-matrix that is in `code`."""
    env = {
        **os.environ,
        "PYTHONPATH": str(code),
        "CANN_MATRIX_CACHE": str(folder / "cache"),
        "CANN_MATRIX_HOST_ROOT": str(folder / "no-cards"),
    }
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def call(code, folder, line):
    engine = ["--engine", "local"] if line.startswith(("run", "nightly", "clean")) else []
    done = python(code, folder, "-m", "harness", *line.split(), *engine)
    assert "Traceback" not in done.stderr, done.stderr
    text = done.stdout.replace(str(folder), ".")
    return {"exit": done.returncode, "json": json.loads(text) if text else None}


def make_project(folder):
    shutil.copytree(HERE / "project", folder)
    (folder / WHEEL).write_bytes(wheel_bytes("ready", files={"ready.py": "def f(x): pass"}))
    (folder / "broken-1.0-py3-none-any.whl").write_text("no zip file")
    row = "| 0 910B3 | OK | 90.0 40 0 / 0 |\n| 0 | 0000:C1:00.0 | 0 0 / 0 3400/ 65536 |"
    (folder / "smi.txt").write_text(f"{standin.HEADER}\n{row}\n")
    (folder / "train.log").write_text("ImportError: libhccl.so: cannot open shared object file")
    return folder


def capture(code, folder):
    """The answers, and in `folder` the files that were written."""
    make_project(folder)
    origin = python(code, folder, "-c", "import harness; print(harness.__file__)").stdout
    assert Path(origin.strip()).is_relative_to(code)
    return {
        "calls": {line: call(code, folder, line) for line in CALLS},
        "files": sorted(
            path.relative_to(folder).as_posix()
            for top in ("images", "reports", "site")
            for path in (folder / top).rglob("*")
            if path.is_file() and path.parent.name != "runs"
        ),
    }


PROBED = """
matrix: {target: reference, arch: x86, profile: infer}
probes: {ops: {only: [add, erf], dtypes: float32}, workload: {models: cnn}, api: {modules: paddle.fft}}
targets: {reference: {cmake: {REFERENCE_FAULT: FAULT_TONIGHT}}}
"""


def _probe_two_nights(code, folder):
    """Real probes in real containers: a healthy night, then one with a wrong kernel."""
    folder.mkdir()
    for fault, expected in (("none", 0), ("wrong-add", 1)):
        (folder / "matrix.yaml").write_text(PROBED.replace("FAULT_TONIGHT", fault))
        done = python(code, folder, "-m", "harness", "run", "--engine=docker", "--pull=never")
        assert done.returncode == expected, done.stderr


TRACED = """
matrix:
  - {target: torch-npu, cann: 8.5.0, arch: x86, chip: 310p}
  - {target: vllm-ascend, cann: 8.5.1, arch: x86, chip: 910b}
settings: {trace: {only: [add, fmax, logit], dtypes: float32}}
"""


def _trace(code, folder):
    """The real torch-npu on the recording runtime, alone and below an add-on."""
    folder.mkdir(exist_ok=True)
    (folder / "matrix.yaml").write_text(TRACED)
    done = python(code, folder, "-m", "harness", "run", "--engine=docker", "--pull=never")
    assert done.returncode == 0, done.stderr
    with tarfile.open(HERE / "stored/traced.tar.xz", "w:xz") as archive:
        for path in sorted(folder.glob("reports/**/*.json*")):
            archive.add(path, path.relative_to(folder))


def _store(reports, target):
    """Keep the records, and the headings of the probes' log. Other logs name this host's index."""
    kept = re.compile(r"results\.json|.*Z\.json|.*\.gz|probes\.log")
    for path in (path for path in reports.rglob("*") if kept.fullmatch(path.name)):
        data = path.read_bytes()
        if path.suffix == ".log":
            data = b"".join(re.findall(rb"(?m)^== .*\n", data))
        (target / path.relative_to(reports)).parent.mkdir(parents=True, exist_ok=True)
        (target / path.relative_to(reports)).write_bytes(data)


def _store_the_first_release(code, folder):
    answers = capture(code, folder / "read")
    _probe_two_nights(code, folder / "probed")
    for part in ("read", "probed"):
        shutil.rmtree(HERE / "stored" / part, ignore_errors=True)
        _store(folder / part / "reports", HERE / "stored" / part)
    (HERE / "stored/answers.json").write_text(json.dumps(answers, sort_keys=True) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        store = _trace if sys.argv[2:] == ["traced"] else _store_the_first_release
        store(Path(sys.argv[1]).resolve(), Path(name))
