"""Resolve a wheel's libraries with the real loader."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sysconfig
from pathlib import Path
from typing import TYPE_CHECKING

from .. import installation
from ..sentences import listed, message

if TYPE_CHECKING:
    from ..schema import LinkRecord, LinkRun, Options, Request

# The driver brings these, and a host with no card has at most stand-ins for them.
_DRIVER = re.compile(r"lib(ascend_hal|drv\w*|dcmi)\.so")
_EXTENSION = r"\.(cpython-[\w-]+|abi3)\.so$"


def _installed(libraries: list[str]) -> dict[str, Path]:
    site = Path(sysconfig.get_paths()["platlib"])
    names = [re.sub(r"^[^/]+\.data/(purelib|platlib)/", "", name) for name in libraries]
    return {name: site / name for name in names if ".so" in name and (site / name).is_file()}


def check(options: Options) -> LinkRecord:
    """Only libraries that an import loads can fail the check. The others give warnings."""
    site, own = Path(sysconfig.get_paths()["platlib"]), _installed(options["libraries"])
    folders = [
        *(site / name for name in options["library_folders"]),
        *(path.parent for path in own.values()),
    ]
    search = [os.environ.get("LD_LIBRARY_PATH", ""), *map(str, dict.fromkeys(folders))]
    loaded = [path for form in options["preloaded"] for path in site.glob(form)]
    env = {**os.environ, "LC_ALL": "C", "LD_LIBRARY_PATH": os.pathsep.join(filter(None, search))}
    at_import = re.compile("|".join([_EXTENSION, *options["loaded_at_import"]]))
    required = [name for name in own if at_import.search(name)] or list(own)
    found: dict[str, set[str]] = {"libraries": set(), "symbols": set(), "versions": set()}
    warnings = []
    for name, path in own.items():
        problems = _resolve(path, env, set(map(str, own.values())), [])
        if problems["symbols"] and loaded:
            beside = _resolve(path, env, set(map(str, own.values())), loaded)
            problems["symbols"] &= beside["symbols"]
        if name in required:
            for kind in found:
                found[kind] |= problems[kind]
        lacking = sorted(
            problems["others" if name in required else "libraries"]
            or ([] if name in required else problems["symbols"])
        )
        if lacking:
            key = "probe.link.dependency-lacks" if name in required else "probe.link.optional-lacks"
            warnings.append(message(key, library=name, names=listed(lacking)))
    return {
        "checked": list(own),
        "warnings": warnings,
        "missing_libraries": sorted(found["libraries"]),
        "missing_symbols": sorted(found["symbols"]),
        "missing_versions": sorted(found["versions"]),
    }


def _resolve(
    path: Path, env: dict[str, str], own: set[str], beside: list[Path]
) -> dict[str, set[str]]:
    command = ["ldd", "-r", str(path)]
    if (
        beside
    ):  # Through the loader's variables, since ldd is a shell script that would preload too.
        loader = next(
            line.split()[-1]
            for line in Path("/proc/self/maps").read_text().splitlines()
            if re.search(r"/ld-[^/]*\.so", line)
        )
        tracing = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "1", "LD_BIND_NOW": "1"}
        # Bare names are found on the search path; LD_PRELOAD cannot hold a path with a space.
        env = {**env, **tracing, "LD_PRELOAD": " ".join(library.name for library in beside)}
        command = [loader, str(path)]
    text = subprocess.run(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ).stdout.decode(errors="replace")
    if not re.search(r"=>|\(0x|statically linked", text):
        raise RuntimeError(f"the loader could not read {path}: {text.strip()}")
    symbols = re.findall(r"undefined symbol: ([^\s,]+).*\t\((.*)\)", text)
    symbols = [
        (symbol, os.path.normpath(user)) for symbol, user in symbols if not re.match("_?Py", symbol)
    ]
    missing = set(re.findall(r"(\S+) => not found", text))
    without_driver = any(map(_DRIVER.match, missing))
    mine = {symbol for symbol, user in symbols if user in own}
    return {
        "libraries": {name for name in missing if not _DRIVER.match(name)},
        "versions": {
            f"{v} of {Path(lib).name}"
            for lib, v in re.findall(r"(\S+): version [`'](\S+)' not found", text)
        },
        "symbols": {
            s for s in mine if not (without_driver and re.match("(hal|drv|dcmi|dsmi)[A-Z_]", s))
        },
        "others": {
            s
            for s, user in symbols
            if user not in own and "/Ascend/" in user and not without_driver
        },
    }


def run(request: Request, options: Options) -> LinkRun:
    record, operators = check(options), None
    home = os.environ.get("ASCEND_HOME_PATH") or os.environ.get("ASCEND_TOOLKIT_HOME")
    if home:
        functions = installation.installed_functions(Path(home), os.environ)
        own = list(_installed(options["libraries"]).values())
        built_in = installation.operator_packages(Path(home), os.environ)[0]
        record["absent_functions"] = installation.absent_functions(own, functions)
        record["kernel_folders"] = installation.kernel_folders(built_in)
        operators = sorted(functions)
    print(json.dumps(record, indent=1))
    summary = f"{len(record['checked'])} libraries were checked"
    return {"status": "passed", "summary": summary, "link": record, "operators": operators}
