"""In a sandbox: make a Python environment with a CPU framework, from REQUEST.json."""

from __future__ import annotations

import asyncio
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

_RATTLER = "py-rattler>=0.30,<0.31"
_PYBIND_ID = re.compile(rb"__pybind11_internals_(v\d+_gcc_libstdcpp_cxxabi10)(\d\d)__")
_COMPANIONS = {"torchvision", "torchaudio"}  # Each is compiled for one build of torch.
_USERS_PACKAGES_FAILED = 3  # The exit code that stages/trace_environment.py looks for.


def pip_install(python: object, *arguments: object, failure: int = 1) -> None:
    command = [python, "-m", "pip", "install", "--no-warn-script-location"]
    if subprocess.run([*map(str, (*command, *arguments))]).returncode:
        sys.exit(failure)


async def install_conda(prefix: Path, channel: str, choices: list[list[str]]) -> bool:
    """Install the first list of packages that the channel can satisfy. False if there is none."""
    setup = prefix / ".setup"  # On the same file system, so that files are linked into place.
    if not setup.exists():
        pip_install(sys.executable, "--no-compile", "--target", setup, _RATTLER)
        sys.path.insert(0, str(setup))
    import rattler
    from rattler.exceptions import SolverError

    gateway = rattler.Gateway(cache_dir=setup / "index")
    host = rattler.VirtualPackage.detect()
    try:
        for specs in choices:
            try:
                records = await rattler.solve([channel], specs, gateway, virtual_packages=host)
            except SolverError:
                continue
            print("Installing", *(record.file_name for record in records), flush=True)
            await rattler.install(records, prefix, cache_dir=setup / "cache", show_progress=False)
            return True
    except Exception as error:
        sys.exit(f"error: {channel} did not answer ({error}); check `settings.conda_channel`")
    return False


def share_pybind_types(packages: Path, plugin: str) -> list[str]:
    """Let the plugin see torch's Python classes, though another GCC compiled it.

    pybind11 2 shares classes only between libraries whose id, which ends in the compiler's ABI
    number, is the same. The numbers from 1000 to 1099 are compatible. Returns the files changed.
    """
    own = _PYBIND_ID.search((packages / "torch/lib/libtorch_python.so").read_bytes())
    changed = []
    for path in sorted((packages / plugin).rglob("*.so")) if own else ():
        code = path.read_bytes()
        found = _PYBIND_ID.search(code)
        if own and found and found[1] == own[1] and found[2] != own[2]:
            path.write_bytes(code.replace(found[1] + found[2], own[1] + own[2]))
            changed.append(path.name)
    return changed


def pin(python: Path, package: str) -> list[str]:
    """The options that keep pip from replacing an installed package."""
    program = f"import importlib.metadata as m; print(m.version({package!r}))"
    version = subprocess.check_output([python, "-c", program], text=True).strip()
    Path("pins.txt").write_text(f"{package}=={version}\n")
    return ["--constraint", "pins.txt", "--prefer-binary"]


def needed_companions(python: Path, wanted: list[str]) -> set[str]:
    """Those that the user's packages would bring in from the package index."""
    dry = ["--dry-run", "--quiet", "--report", "report.json", "--prefer-binary"]
    pip_install(python, *pin(python, "torch"), *dry, *wanted, failure=_USERS_PACKAGES_FAILED)
    report = json.loads(Path("report.json").read_bytes())
    return _COMPANIONS & {item["metadata"]["name"] for item in report["install"]}


def main(request: dict[str, Any]) -> None:
    prefix, version, channel = Path(request["prefix"]), request["python"], request["channel"]
    python, wanted = prefix / "bin/python", request["wanted"]

    def conda(companions: set[str]) -> None:
        more = ["pip", *(f"{name} * cpu*" for name in sorted(companions))]
        choices = [[f"python {version}.*", *specs, *more] for specs in request["conda"] or [[]]]
        if not asyncio.run(install_conda(prefix, channel, choices)):
            needs = [
                spec.split(" cpu")[0].removesuffix(" *") for spec in choices[-1] if spec != "pip"
            ]
            print(f"error: {channel} does not have these together: {', '.join(needs)}")
            sys.exit(_USERS_PACKAGES_FAILED if companions else 1)

    named = _COMPANIONS & set(wanted) if request["conda"] else set()
    wanted = [text for text in wanted if text not in named]
    if request["conda"] or version != "{}.{}".format(*sys.version_info):
        conda(named)
    else:
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
    if request["conda"] and wanted and (implied := needed_companions(python, wanted)):
        conda(named | implied)
    shutil.rmtree(prefix / ".setup", ignore_errors=True)
    pip_install(python, "--no-compile", "--only-binary=:all:", *request["requirements"])
    if wanted:
        pins = pin(python, request["framework"])
        pip_install(python, *pins, *wanted, failure=_USERS_PACKAGES_FAILED)
    patched = []
    if request["wheel"]:
        pip_install(python, "--no-compile", "--no-deps", "--no-index", request["wheel"])
        patched = share_pybind_types(prefix / f"lib/python{version}/site-packages", "torch_npu")
    Path("facts").mkdir()
    Path("facts/facts.json").write_text(json.dumps({"patched": patched}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
