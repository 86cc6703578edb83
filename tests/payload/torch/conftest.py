"""Real CPU torch, from conda-forge: the package index has only a CUDA build of several GB."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT, locked_pip_install

from harness.matrix.probe_options import Probes
from harness.pipeline.stages.payload import PROBES, all_probe_code
from harness.results.record import validate_probe

HERE = Path(__file__).parent
VERSION = "2.13.0"


@pytest.fixture(scope="session")
def torch_env():
    prefix = Path(os.environ.get("CANN_MATRIX_TORCH_ENV") or ROOT / ".nox/torch")
    if not (prefix / "npu/torch_npu").is_dir():
        if not shutil.which("micromamba"):
            pytest.fail("these tests install torch with micromamba; put it on the PATH")
        packages = [f"pytorch-cpu={VERSION}", "python=3.11", "numpy=2.4", "pip"]
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages],
            check=True,
        )
        python, plugin = prefix / "bin/python", f"torch-npu=={VERSION}"
        locked_pip_install(python, prefix, "expecttest", "pyyaml")
        locked_pip_install(python, prefix, "--no-deps", "--target", prefix / "npu", plugin)
    return prefix


@pytest.fixture(scope="session")
def toy(torch_env):
    """The variables under which `import toy` gives the device."""
    library = torch_env / "libtoy.so"
    if not library.exists() or library.stat().st_mtime < (HERE / "backend.cpp").stat().st_mtime:
        lib = torch_env / "lib"
        flags = [
            "-std=c++20",
            "-shared",
            "-fPIC",
            f"-I{torch_env}/include",
            f"-L{lib}",
            f"-Wl,-rpath,{lib}",
        ]
        subprocess.run(
            ["c++", *flags, HERE / "backend.cpp", "-lc10", "-ltorch_cpu", "-o", library], check=True
        )
    return {"TOY_LIBRARY": str(library), "PYTHONPATH": str(HERE)}


@pytest.fixture
def probes(torch_env, tmp_path):
    """Runs the probe package as a container would, and gives the records."""
    for name, code in all_probe_code().items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(code)

    def run(env, wanted, **given):
        records = {}
        for probe in (p for p in Probes.model_construct().chosen() if p.name in wanted):
            verify = records.get("verify", {})
            request = {
                "name": probe.name,
                "module": probe.module,
                "options": probe.options | wanted[probe.name],
                "framework": "torch",
                "device": verify.get("device", ""),
                "device_count": verify.get("device_count"),
                "imports": [],
                "emulated": False,
                "import_timeout": 600,
                "deadline": 3600,
                "budget": 3600,
            }
            (tmp_path / "request.json").write_text(json.dumps(request | given))
            command = [torch_env / "bin/python", "-m", PROBES, "request.json", "record.json"]
            subprocess.run(command, cwd=tmp_path, env={**os.environ, **env}, check=True)
            record = json.loads((tmp_path / "record.json").read_text())
            records[probe.name] = validate_probe(probe.name, record)
        return records

    return run
