"""Repair and label the wheels of a folder: python - SETTINGS WHEEL_FOLDER SOURCE"""

from __future__ import annotations

import filecmp
import fnmatch
import glob
import importlib.util
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

REFUSED, UNFIT, HOST_FAULT = 3, 4, 5
CANN_VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME", "ASCEND_OPP_PATH", "ATB_HOME_PATH")
DRIVER = ("libascend_hal.so*", "libdrv*.so*", "libdcmi.so*")  # A builder may have no driver.
LIBRARY = re.compile(r"(?!.*\.cpython-).*\.so(\.\d+)*$")
HOST_TROUBLE = re.compile(
    r"No space left|quota exceeded|Cannot allocate memory|MemoryError|SIGKILL"
)
ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")
MACHINES = {"x86_64": 62, "aarch64": 183}


class StopError(Exception):
    """Its text is the reason to report."""


def run(command: list[Any], folder: Path) -> str:
    """Return what the command prints. If it fails, its last error becomes the reason."""
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = done.stdout.decode(errors="replace")
    if not done.returncode:
        return output
    print(output)
    if done.returncode in (-9, 137):
        raise StopError(f"{command[0]} was ended by SIGKILL")
    lines = output.strip().splitlines() or [f"it exited with {done.returncode} and printed nothing"]
    errors = [n for n, line in enumerate(lines) if re.match(r"\w+Error: |.*: error: ", line)]
    trouble = list(filter(HOST_TROUBLE.search, lines))
    words = " ".join(trouble[:1] or lines[errors[-1] if errors else -1 :])
    raise StopError(re.sub(r'^\w+Error: |^.*?: error: |(?<=")/[^"]*/', "", words))


def new_folder() -> Path:
    return Path(tempfile.mkdtemp())


def unpack(wheel: Path) -> Path:
    tree = new_folder()
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = Path(archive.extract(member, tree))
            path.chmod(0o755 if member.is_dir() or member.external_attr >> 16 & 0o100 else 0o644)
    return tree


def pack(tree: Path, name: str) -> Path:
    out = new_folder()
    run([sys.executable, "-m", "wheel", "pack", "--dest-dir", out, tree], out)
    shutil.rmtree(tree)
    next(out.iterdir()).replace(out / name)
    return out / name


def native_files(wheel: Path) -> list[str]:
    """Operator packages also hold code for the card, which is left as it is."""
    machine = MACHINES[platform.machine()].to_bytes(2, "little")
    with zipfile.ZipFile(wheel) as archive:
        starts = {name: archive.open(name).read(20) for name in archive.namelist()}
    return [name for name, data in starts.items() if (data[:4], data[18:]) == (b"\x7fELF", machine)]


def installed_path(member: str) -> Path:
    return Path(re.sub(r"^[^/]+\.data/(purelib|platlib)/", "", member))


def cann_libraries(roots: list[str]) -> set[str]:
    """CANN's compiler has its own copies of libraries such as libgomp. Those names are the system's."""
    system = [Path("/usr/lib64"), Path(f"/usr/lib/{platform.machine()}-linux-gnu")]
    names = set()
    for folder, _, files in (entry for root in roots for entry in os.walk(root)):
        for name in filter(LIBRARY.match, files):
            own, others = Path(folder, name), [p / name for p in system if (p / name).is_file()]
            if not others or (own.is_file() and filecmp.cmp(own, others[0], shallow=False)):
                names.add(name)
    return names


def package_libraries() -> set[str]:
    from importlib.metadata import distributions

    files = (file for package in distributions() for file in package.files or ())
    return {file.name for file in files if LIBRARY.match(file.name)}


def search_paths(file: Path) -> tuple[list[str], list[str], bool]:
    """The libraries that a file needs, where it looks for them, and whether that is a RUNPATH."""
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.elffile import ELFFile

    with file.open("rb") as opened:
        segments = (s for s in ELFFile(opened).iter_segments() if isinstance(s, DynamicSegment))
        tags: list[Any] = [tag for segment in segments for tag in segment.iter_tags()]
    needed, runpath, rpath = (
        [getattr(tag, kind) for tag in tags if hasattr(tag, kind)]
        for kind in ("needed", "runpath", "rpath")
    )
    return needed, list(filter(None, ":".join(runpath or rpath).split(":"))), not rpath


def connect(wheel: Path, built: Path, every: set[Path]) -> Path:
    """Let each library find the build's other libraries, and give it back its $ORIGIN paths."""
    members, tree, before = native_files(wheel), unpack(wheel), unpack(built)
    own, is_changed = set(map(installed_path, members)), False
    for member in (m for m in members if ".data/" not in installed_path(m).as_posix()):
        here = installed_path(member).parent
        needed, paths, is_runpath = search_paths(tree / member)
        earlier = search_paths(before / member)[1] if (before / member).exists() else []
        added = [path for path in earlier if ORIGIN.match(path) and path not in paths]
        searched = {os.path.normpath(ORIGIN.sub(str(here), path)) for path in paths + added}
        for name in needed:
            copies = [p for p in own if p.name == name] or [p for p in every if p.name == name]
            # Among several copies, the package must choose as it runs.
            if len(copies) == 1 and str(copies[0].parent) not in searched:
                added.append(f"$ORIGIN/{os.path.relpath(copies[0].parent, here)}")
                searched.add(str(copies[0].parent))
        if added:
            print(f"{member} also searches {', '.join(added)}")
            kind = [] if is_runpath else ["--force-rpath"]
            run(["patchelf", *kind, "--set-rpath", ":".join(paths + added), member], tree)
            is_changed = True
    result = pack(tree, wheel.name) if is_changed else wheel
    shutil.rmtree(before)
    return result


def repair_one(wheel: Path, left_out: list[str], settings: dict[str, Any], source: Path) -> Path:
    out, script = new_folder(), settings["command"]
    if script:
        places = {"wheel": wheel, "dest_dir": out, "project": source, "package": source}
        for name, path in places.items():
            script = script.replace(f"{{{name}}}", shlex.quote(str(path)))
        print(run(["bash", "-eo", "pipefail", "-c", script], source))
    else:
        tag = [settings["platform"], "--only-plat"] if settings["platform"] else ["auto"]
        command = [sys.executable, "-m", "auditwheel", "repair", wheel, "-w", out, "--plat", *tag]
        print(run([*command, *(f"--exclude={name}" for name in left_out)], out))
    made = list(out.glob("*.whl"))
    if len(made) != 1:
        raise StopError(f"the repair of {wheel.name} left {len(made)} wheels, not one")
    return made[0]


def repair(wheels: list[Path], settings: dict[str, Any], source: Path) -> list[Path]:
    native = {wheel: native_files(wheel) for wheel in filter(native_files, wheels)}
    if not native:
        return wheels
    places = [os.environ.get("ASCEND_ROOT", "/usr/local/Ascend"), *map(os.getenv, CANN_VARIABLES)]
    roots = sorted({os.path.realpath(place) for place in places if place})
    cann, left_out = cann_libraries(roots), [*DRIVER, *(f"{root}/*" for root in roots)]
    if not settings["command"]:
        if sys.version_info < (3, 9):
            raise StopError(f"Python {platform.python_version()} is too old for auditwheel")
        if not importlib.util.find_spec("auditwheel"):
            raise StopError("auditwheel is not installed")
        built = {Path(member).name for members in native.values() for member in members}
        left_out += map(glob.escape, sorted(cann | package_libraries() | built))
    repaired = {w: repair_one(w, left_out + settings["exclude"], settings, source) for w in native}
    every = set()
    for wheel, result in repaired.items():
        members = native_files(result)
        every |= set(map(installed_path, members))
        for member in sorted(set(members) - set(native[wheel])):
            name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", Path(member).name)
            if name in cann or any(fnmatch.fnmatch(name, form) for form in DRIVER):
                raise StopError(f"the repair copied CANN's {name} into the wheel; exclude it")
    if not settings["command"]:
        repaired = {wheel: connect(result, wheel, every) for wheel, result in repaired.items()}
    return [repaired.get(wheel, wheel) for wheel in wheels]


def add_local(wheels: list[Path], local: str) -> list[Path]:
    """An exact pin of one wheel on another follows it to its new version."""
    from packaging.requirements import Requirement
    from packaging.specifiers import SpecifierSet
    from packaging.utils import canonicalize_name

    def labelled(version: str) -> str:
        is_labelled = version.endswith((f"+{local}", f".{local}")) and "+" in version
        return version if is_labelled else f"{version}{'.' if '+' in version else '+'}{local}"

    def pinned(line: re.Match[str]) -> str:
        wanted = Requirement(line[1])
        old = versions.get(canonicalize_name(wanted.name))
        exact = (s for s in wanted.specifier if s.operator[:2] == "==" and "*" not in s.version)
        if not old or not any(clause.contains(old, prereleases=True) for clause in exact):
            return line[0]
        wanted.specifier = SpecifierSet(f"=={labelled(old)}")
        return f"Requires-Dist: {wanted}"

    names = [wheel.name.split("-") for wheel in wheels]
    versions = {canonicalize_name(name): version for name, version, *_ in names}
    made = []
    for wheel in wheels:
        name, old, rest = wheel.name.split("-", 2)
        tree, new = unpack(wheel), labelled(old)
        (info,) = tree.glob("*.dist-info")
        text = (info / "METADATA").read_bytes().decode(errors="surrogateescape")
        head, *body = re.split(r"(\r?\n\r?\n)", text, maxsplit=1)
        head = re.sub(r"(?mi)^Version:[^\r\n]*", f"Version: {new}", head)
        head = re.sub(r"(?mi)^Requires-Dist: *([^\r\n]*==[^\r\n]*)", pinned, head)
        (info / "METADATA").write_bytes("".join([head, *body]).encode(errors="surrogateescape"))
        for folder in filter(Path.exists, (info, info.with_suffix(".data"))):
            folder.rename(tree / f"{name}-{new}{folder.suffix}")
        made.append(pack(tree, f"{name}-{new}-{rest}"))
    return made


def add_variant(wheel: Path, variant: dict[str, Any]) -> Path:
    """variantlib's own command would write the time of day into the wheel."""
    if not importlib.util.find_spec("variantlib"):
        raise StopError("variantlib is not installed; it needs Python 3.10 or later")
    api, models = map(importlib.import_module, ("variantlib.api", "variantlib.models.variant_info"))
    provider = models.ProviderInfo(requires=[variant["requires"]], plugin_api=variant["plugin"])
    common = models.VariantInfo(namespace_priorities=["ascend"], providers={"ascend": provider})
    properties = list(map(api.VariantProperty.from_str, variant["properties"]))
    description = api.VariantDescription(properties, label=variant["label"])
    tree = unpack(wheel)
    (info,) = tree.glob("*.dist-info")
    (info / "variant.json").write_text(api.make_variant_dist_info(description, common))
    return pack(tree, f"{wheel.stem}-{variant['label']}.whl")


def replace(built: list[Path], finished: list[Path], folder: Path) -> None:
    """No built wheel is removed before every finished one is in the folder."""
    names = [wheel.name for wheel in finished]
    for name in (name for name in names if names.count(name) > 1):
        raise StopError(f"two wheels would be named {name}; remove the older one")
    for wheel in finished:
        wheel.replace(folder / wheel.name)
    for wheel in (wheel for wheel in built if wheel.name not in names):
        wheel.unlink()
    print("Finished:", *names)


def report(error: Exception, code: int) -> int:
    """cann-matrix reads this line."""
    reason = str(error) if isinstance(error, StopError) else f"{type(error).__name__}: {error}"
    code = HOST_FAULT if HOST_TROUBLE.search(reason) else code
    print("release.sh:", "not repaired:" if code == UNFIT else "failed:", *reason.split())
    return code


def main(settings: dict[str, Any], folder: Path, source: Path) -> int:
    """A wheel that auditwheel cannot repair is still labelled, so that it can be tested."""
    built = wheels = sorted(folder.glob("*.whl"))
    code = 0
    try:
        wheels = repair(built, settings, source) if settings["repair"] else built
    except Exception as error:
        code = report(error, REFUSED if settings["command"] else UNFIT)
        if code != UNFIT:
            return code
        print("Change `repair` in the matrix file. docs/wheels.md lists the remedies.")
    try:
        if settings["local"]:
            wheels = add_local(wheels, settings["local"])
        if settings["variant"]:
            wheels = [add_variant(wheel, settings["variant"]) for wheel in wheels]
        replace(built, wheels, folder)
    except Exception as error:
        return report(error, REFUSED)
    return code


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3])))
