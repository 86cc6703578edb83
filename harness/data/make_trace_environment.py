"""In a sandbox: make a Python environment with a CPU framework, from REQUEST.json."""

from __future__ import annotations

import asyncio
import itertools
import json
import re
import shutil
import subprocess
import sys
from datetime import datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

_RATTLER_LOCK = Path(__file__).with_name("rattler.lock")
_PYBIND_ID = re.compile(rb"__pybind11_internals_(v\d+_gcc_libstdcpp_cxxabi10)(\d\d)__")
_COMPANIONS = {"torchvision", "torchaudio"}  # Each is compiled for one build of torch.
_USERS_PACKAGES_FAILED = 3  # The exit code that trace_environment.py looks for.


def pip(python: object, *arguments: object) -> bool:
    command = [python, "-m", "pip", "install", "--no-warn-script-location"]
    return not subprocess.run([*map(str, (*command, *arguments))]).returncode


def pip_install(python: object, *arguments: object, failure: int = 1) -> None:
    """Install within the package lock if that can be done, and otherwise the newest releases."""
    if not pip(python, "--constraint", "limits.txt", *arguments):
        print("Trying again without the package lock", flush=True)
        if not pip(python, *arguments):
            sys.exit(failure)


async def install_conda(prefix: Path, channel: str, choices: list[list[str]], cut_off: str) -> bool:
    """Install the first list of packages that the channel can satisfy. False if there is none.

    Packages from after the `cut_off` date are used only if no list can be satisfied without them.
    """
    setup = prefix / ".setup"  # On the same file system, so that files are linked into place.
    if not setup.exists():
        if not pip(sys.executable, "--no-compile", "--target", setup, "-r", _RATTLER_LOCK):
            sys.exit(1)
        sys.path.insert(0, str(setup))
    import rattler
    from rattler.exceptions import SolverError

    gateway = rattler.Gateway(cache_dir=setup / "index")
    host = rattler.VirtualPackage.detect()
    limits = (datetime.fromisoformat(f"{cut_off}T00:00:00+00:00"), None)
    try:
        for limit, specs in itertools.product(limits, choices):
            try:
                records = await rattler.solve(
                    [channel], specs, gateway, virtual_packages=host, exclude_newer=limit
                )
            except SolverError:
                continue
            print("Installing", *(record.file_name for record in records), flush=True)
            await rattler.install(records, prefix, cache_dir=setup / "cache", show_progress=False)
            return True
    except Exception as error:
        sys.exit(f"error: {channel} did not answer ({error}); check `settings.conda_channel`")
    return False


def python_packages(site: Path) -> dict[str, str]:
    found = distributions(path=[str(site)])
    return {re.sub(r"[-_.]+", "-", own.name).lower(): own.version for own in found if own.name}


def conda_packages(prefix: Path) -> dict[str, str]:
    parts = (path.stem.rsplit("-", 2) for path in prefix.glob("conda-meta/*.json"))
    return {f"conda:{name}": f"{version} {build}" for name, version, build in parts}


def write_limits(lock: str, site: Path) -> None:
    """Leave out the packages that conda has installed, so that pip does not replace them."""
    installed = python_packages(site)
    lines = (line for line in lock.splitlines() if line.partition("<")[0] not in installed)
    Path("limits.txt").write_text("\n".join(lines))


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


def pin(site: Path, package: str) -> list[str]:
    """The options that keep pip from replacing an installed package."""
    Path("pins.txt").write_text(f"{package}=={python_packages(site)[package]}\n")
    return ["--constraint", "pins.txt", "--prefer-binary"]


def needed_companions(python: Path, site: Path, wanted: list[str]) -> set[str]:
    """Those that the user's packages would bring in from the package index."""
    dry = ["--dry-run", "--quiet", "--report", "report.json"]
    pip_install(python, *pin(site, "torch"), *dry, *wanted, failure=_USERS_PACKAGES_FAILED)
    report = json.loads(Path("report.json").read_bytes())
    return _COMPANIONS & {item["metadata"]["name"] for item in report["install"]}


def main(request: dict[str, Any]) -> None:
    prefix, version, channel = Path(request["prefix"]), request["python"], request["channel"]
    python, wanted = prefix / "bin/python", request["wanted"]
    site = prefix / f"lib/python{version}/site-packages"
    write_limits(request["lock"], site)

    def conda(companions: set[str]) -> None:
        more = ["pip", *(f"{name} * cpu*" for name in sorted(companions))]
        choices = [[f"python {version}.*", *specs, *more] for specs in request["conda"] or [[]]]
        if not asyncio.run(install_conda(prefix, channel, choices, request["cut_off"])):
            needs = [
                spec.split(" cpu")[0].removesuffix(" *") for spec in choices[-1] if spec != "pip"
            ]
            print(f"error: {channel} does not have these together: {', '.join(needs)}")
            sys.exit(_USERS_PACKAGES_FAILED if companions else 1)
        write_limits(request["lock"], site)

    named = _COMPANIONS & set(wanted) if request["conda"] else set()
    wanted = [text for text in wanted if text not in named]
    if request["conda"] or version != "{}.{}".format(*sys.version_info):
        conda(named)
    else:
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
    if request["conda"] and wanted and (implied := needed_companions(python, site, wanted)):
        conda(named | implied)
    shutil.rmtree(prefix / ".setup", ignore_errors=True)
    pip_install(python, "--no-compile", "--only-binary=:all:", *request["requirements"])
    if wanted:
        pins = pin(site, request["framework"])
        pip_install(python, *pins, *wanted, failure=_USERS_PACKAGES_FAILED)
    patched = []
    if request["wheel"]:
        if not pip(python, "--no-compile", "--no-deps", "--no-index", request["wheel"]):
            sys.exit(1)
        patched = share_pybind_types(site, "torch_npu")
    packages = dict(sorted((python_packages(site) | conda_packages(prefix)).items()))
    Path("facts").mkdir()
    Path("facts/facts.json").write_text(json.dumps({"patched": patched, "packages": packages}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
