"""In a sandbox: make a Python environment with CPU torch and the plugin, from REQUEST.json."""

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


def pip_install(python: object, *arguments: object) -> None:
    command = [python, "-m", "pip", "install", "--no-compile", "--no-warn-script-location"]
    if subprocess.run([*map(str, (*command, *arguments))]).returncode:
        sys.exit(1)


async def install_conda(prefix: Path, channel: str, choices: list[list[str]]) -> None:
    """Install the first list of packages that the channel can satisfy."""
    setup = prefix / ".setup"  # On the same file system, so that files are linked into place.
    pip_install(sys.executable, "--target", setup, _RATTLER)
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
            shutil.rmtree(setup)
            return
    except Exception as error:
        sys.exit(f"error: {channel} did not answer ({error}); check `settings.conda_channel`")
    sys.exit(f"error: {channel} has no {' with '.join(reversed(choices[-1][:2]))}")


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


def main(request: dict[str, Any]) -> None:
    prefix, version = Path(request["prefix"]), request["python"]
    choices = [[f"python {version}.*", *specs, "pip"] for specs in request["conda"] or [[]]]
    if request["conda"] or version != "{}.{}".format(*sys.version_info):
        asyncio.run(install_conda(prefix, request["channel"], choices))
    else:
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
    python = prefix / "bin/python"
    pip_install(python, "--only-binary=:all:", *request["requirements"])
    pip_install(python, "--no-deps", "--no-index", request["wheel"])
    packages = prefix / f"lib/python{version}/site-packages"
    facts = {"patched": share_pybind_types(packages, request["plugin"])}
    Path("facts").mkdir()
    Path("facts/facts.json").write_text(json.dumps(facts))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
