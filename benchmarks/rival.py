"""cann-matrix beside cibuildwheel: python benchmarks/rival.py [OPTION...].

Both get the same image, source, build script, flag sets, package index and `verify` probe.
"""

import itertools
import json
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import rig

from harness.stages.probe_code import PROBES, probe_code

ROUNDS = 3
BUILDS = list(itertools.product(("3.2.2", "3.3.1"), ("train", "infer")))
MATRIX = """\
matrix: {{target: reference, arch: x86, paddle: [3.2.2, 3.3.1], profile: [train, infer], copy: [a, b]}}
probes: [verify]
targets: {{reference: {{source: source, image: "{image}"}}}}
"""
PYPROJECT = """\
[build-system]
requires = ["paddlepaddle=={paddle}", "packaging", "setuptools", "wheel"]
build-backend = "backend"
backend-path = ["."]

[tool.cibuildwheel]
build = "cp311-manylinux_x86_64"
manylinux-x86_64-image = "{image}"
container-engine = {{name = "docker", create-args = ["--network=host"], disable-host-mount = true}}
build-frontend = "{frontend}"
dependency-versions = "latest"
repair-wheel-command = ""
environment-pass = ["PIP_INDEX_URL", "UV_DEFAULT_INDEX"]
environment = {{FLAGS_use_stride_kernel = "0"}}
test-requires = ["paddlepaddle=={paddle}", "setuptools"]
test-sources = ["{probes}", "request.json"]
test-command = "python -m {probes} request.json record.json | grep 'probe verify passed'"
"""
BACKEND = """\
import os, subprocess

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    subprocess.run(["bash", "recipe/build.sh", "source", "/tmp/build", "/tmp/made"], check=True)
    (name,) = os.listdir("/tmp/made")
    subprocess.run(["mv", "/tmp/made/" + name, wheel_directory], check=True)
    return name
"""
RIVALS = {"cibuildwheel": "build", "cibuildwheel with uv": "build[uv]"}


def ours(folder: Path, image: str, env: dict[str, str]) -> dict[str, float]:
    shutil.copytree(rig.ROOT / "reference", folder / "source")
    (folder / "matrix.yaml").write_text(MATRIX.format(image=image))
    command = [*rig.HARNESS, "run", "--engine=docker", "--pull=never", "--cache=cache"]

    def run(builds: int) -> float:
        seconds, _ = rig.timed(command, folder, env)
        cells = json.loads((folder / "reports/results.json").read_text())["cells"]
        stages = [stage for cell in cells for stage in cell["stages"] if not stage["reused"]]
        assert [cell["status"] for cell in cells] == ["verified"] * 8
        for name in ("build", "probe verify"):
            assert len({stage["key"] for stage in stages if stage["name"] == name}) == builds
        return seconds

    cold = run(4)
    with (folder / "source/kernels.cc").open("a") as file:
        file.write('extern "C" int edited() { return 1; }\n')  # The wheels change too.
    return {"cold": cold, "one file edited": run(4), "nothing changed": run(0)}


def theirs(folder: Path, image: str, env: dict[str, str], frontend: str) -> float:
    """It keeps nothing between calls, so it does the same work in all three cases."""
    seconds = 0.0
    for paddle, profile in BUILDS:
        project = folder / f"{paddle}-{profile}"
        shutil.copytree(rig.ROOT / "reference", project / "source")
        recipe = folder.parent / f"images/reference-x86_64-paddle{paddle}-{profile}"
        shutil.copytree(recipe, project / "recipe")
        for name, code in probe_code("verify", "paddle").items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(code)
        (project / "request.json").write_text(json.dumps(rig.probe_request("verify")))
        (project / "backend.py").write_text(BACKEND)
        settings = PYPROJECT.format(paddle=paddle, image=image, frontend=frontend, probes=PROBES)
        (project / "pyproject.toml").write_text(settings)
        seconds += rig.timed([sys.executable, "-m", "cibuildwheel"], project, env)[0]
        assert len(list(project.glob("wheelhouse/*.whl"))) == 1
    return seconds


def main() -> None:
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        prepared = rig.prepare_image(work / "image", sys.argv[1:])
        render = ["render", "--select=target=reference", f"--out={work / 'images'}"]
        rig.timed([*rig.HARNESS, *render, "-f", rig.ROOT / "matrix.yaml"], work / "image")
        tools = ("packaging", "setuptools", "wheel")
        for paddle in dict(BUILDS):
            rig.download(work / "wheels", f"paddlepaddle=={paddle}", *tools)
        with rig.package_index(work / "wheels") as env:
            for number in range(ROUNDS):
                with rig.unseen(prepared) as image:
                    found = ours(work / f"ours{number}", image, env)
                    for rival, frontend in RIVALS.items():
                        found[rival] = theirs(work / f"{rival}{number}", image, env, frontend)
                print(
                    f"round {number + 1}:", {k: round(v, 1) for k, v in found.items()}, flush=True
                )
                for case, seconds in found.items():
                    times[case].append(seconds)
    for case, seconds in times.items():
        ratios = [
            f"{statistics.median(seconds) / statistics.median(times[rival]):.3f}x {rival}"
            for rival in RIVALS
            if case not in RIVALS
        ]
        print(", ".join([f"{case}: {rig.spread(seconds)}", *ratios]))


if __name__ == "__main__":
    main()
