"""Check a host, or a pasted npu-smi table. Each finding that is not fine has a remedy."""

from __future__ import annotations

import io
import json
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.advice.diagnose import Diagnosis
from harness.ascend.host import AscendHost, unusable
from harness.ascend.smi import Chip, Report
from harness.catalog.axes import ARCHES
from harness.catalog.catalog import Catalog
from harness.catalog.versions import parse_cann
from harness.engines.docker.daemon import Daemon, NoDaemonError
from harness.files import format_size

_LISTING = (
    "import glob, json, os, sys; print(json.dumps([os.path.basename(p) for d in sys.path "
    "for p in sorted(glob.glob(os.path.join(glob.escape(d), '*.dist-info')))]))"
)
_NAMES = {"910": "first-generation 910", "910b": "910b (A2)"}


@dataclass(frozen=True)
class Finding:
    """`level` is ok, note, warning or problem."""

    check: str
    level: str
    message: str
    remedy: str = ""


def check_cards(report: Report, catalog: Catalog) -> Iterator[Finding]:
    if report.error:
        diagnosis = Diagnosis()
        diagnosis.read(io.BytesIO(report.error.encode()))
        fixes = (cause.fix for cause in diagnosis.causes() if cause.confidence != "harmless")
        remedy = next(
            fixes, "Check the driver on the host; in a container, pass its files and device nodes."
        )
        yield Finding("npu-smi", "problem", report.error, remedy)
    elif not report.chips:
        message = f"the text has {len(report.processes)} process rows, but no chip"
        yield Finding("npu-smi", "warning", message, "Paste the whole output of `npu-smi info`.")
    for chip in report.chips:
        yield _check_chip(chip, report, catalog)
    for family in dict.fromkeys(catalog.reported_family(chip.name) for chip in report.chips):
        if family and (statement := catalog.statement("paddle-npu", {"chip": family})):
            remedy = f"`cann-matrix advise --chip {family}` lists what there is."
            yield Finding("support", "note", f"{statement.reason} ({statement.source})", remedy)


def _check_chip(chip: Chip, report: Report, catalog: Catalog) -> Finding:
    family = catalog.reported_family(chip.name)
    memory = (
        f", {chip.memory_used_mb} of {chip.memory_total_mb} MB in use"
        if chip.memory_total_mb
        else ""
    )
    check = f"NPU {chip.npu} chip {chip.chip}"
    text = (
        f"{chip.name}, family {_NAMES.get(family or '', family or 'unknown')}, "
        f"health {chip.health}{memory}"
    )
    look = f"See `npu-smi info -t health -i {chip.npu}`"
    health = chip.health.lower()
    if health not in ("ok", "warning", "alarm"):
        return Finding(
            check, "problem", text, f"{look}, and use another card until it is reset or repaired."
        )
    if holders := report.holders(chip):
        held = ", ".join(
            f"{p.name or 'a process'} (pid {p.pid}, {p.memory_mb} MB)" for p in holders
        )
        return Finding(
            check, "note", f"{text}; held by {held}", "Use another card, or wait for it."
        )
    if unusable(chip, report, catalog):
        remedy = "Another container probably holds it; look with `npu-smi info` on the host."
        return Finding(check, "note", f"{text}; no process is listed for that memory", remedy)
    if health != "ok":
        usual = family == "310b" and health == "alarm"
        return Finding(
            check,
            "note" if usual else "warning",
            text,
            f"It can still compute{'; working 310B boards often say this' * usual}. {look}.",
        )
    if not family:
        return Finding(
            check, "note", text, "Upgrade cann-matrix, or add the chip to `settings.catalog`."
        )
    return Finding(check, "ok", text)


def check_system(cache: Path) -> Iterator[Finding]:
    arch = ARCHES.get(platform.machine().lower())
    if arch and platform.system() == "Linux":
        yield Finding("architecture", "ok", f"{arch} Linux")
    else:
        yield Finding(
            "architecture",
            "problem",
            f"{platform.machine()} {platform.system()}",
            "CANN needs x86_64 or aarch64 Linux.",
        )
    library, version = platform.libc_ver()
    if library == "glibc" and Version(version) >= Version("2.28"):
        yield Finding("glibc", "ok", version)
    else:
        yield Finding(
            "glibc",
            "warning",
            f"{version or 'absent'}; recent torch-npu wheels need 2.28",
            "Run them in a container.",
        )
    disk = next(folder for folder in (cache.resolve(), *cache.resolve().parents) if folder.exists())
    try:
        daemon = Daemon()
        place = "" if daemon.machine.is_here else " (remote)"
        yield Finding("Docker", "ok", daemon.machine.description + place)
        disk = (
            root
            if daemon.machine.is_here and os.path.exists(root := Path(daemon.info["DockerRootDir"]))
            else disk
        )
    except NoDaemonError as error:
        denied = "ermission" in str(error)
        remedy = (
            "Join the docker group."
            if denied
            else "Start Docker; without it, `run` uses the local engine."
        )
        yield Finding(
            "Docker",
            "warning" if denied else "note",
            f"no daemon answers{' to this user' * denied}",
            remedy,
        )
    other = "aarch64" if arch == "x86_64" else "x86_64"
    handler = Path(f"/proc/sys/fs/binfmt_misc/qemu-{other}")
    if handler.exists() and re.match(r"(?s)enabled.*flags: \w*F", handler.read_text()):
        yield Finding("emulation", "ok", f"{other} containers can run with --emulate")
    else:
        yield Finding(
            "emulation",
            "note",
            f"no {other} emulator is registered",
            "Only --emulate needs one; see docs/engines.md.",
        )
    free = shutil.disk_usage(disk).free
    enough = free >= 30 << 30
    yield Finding(
        "disk",
        "ok" if enough else "warning",
        f"{format_size(free)} free",
        "" if enough else "Free 30 GiB for a CANN image; try `cann-matrix clean`.",
    )


def check_installation(
    host: AscendHost, report: Report | None, catalog: Catalog, python: str
) -> Iterator[Finding]:
    if driver := host.driver_version() or (report and report.driver):
        yield Finding("driver", "ok", driver)
    elif report is None:
        remedy = (
            "On a host with a card, install the driver; in a container, mount it. Without one, "
            "wheels can still be inspected and traced."
        )
        yield Finding(
            "driver", "note", "there is no driver and no npu-smi, so no card was looked for", remedy
        )
    if driver and report is None:
        yield Finding(
            "npu-smi",
            "warning",
            "it is missing, so the cards are unknown",
            "Mount /usr/local/bin/npu-smi, or reinstall the driver.",
        )
    cann = host.cann_version()
    if not cann:
        yield Finding(
            "CANN",
            "note",
            "it is not installed in /usr/local/Ascend",
            "Images bring their own; see `cann-matrix advise`.",
        )
    elif not os.environ.get("ASCEND_HOME_PATH") and not os.environ.get("ASCEND_TOOLKIT_HOME"):
        yield Finding(
            "CANN",
            "warning",
            f"{cann} is installed, but not set up in this shell",
            "source /usr/local/Ascend/ascend-toolkit/set_env.sh",
        )
    else:
        yield Finding("CANN", "ok", cann)
    families = {catalog.reported_family(chip.name) for chip in report.chips} if report else set()
    packages = installed_packages(python)
    if packages is None:
        message = f"{python} could not be run as Python, so no package was checked"
        yield Finding("packages", "problem", message, "Name a Python interpreter with --python.")
    else:
        yield from check_packages(packages, cann, sorted(filter(None, families)), catalog)


def installed_packages(python: str) -> dict[str, str] | None:
    """List that Python's packages, or return None if it cannot be run.

    None is imported: with a plugin present, a bare import can exit the process.
    """
    try:
        listing = subprocess.run(
            [python, "-c", _LISTING], capture_output=True, check=True, timeout=60
        )
        names = [
            name.removesuffix(".dist-info").partition("-") for name in json.loads(listing.stdout)
        ]
    except (OSError, subprocess.SubprocessError, ValueError, TypeError, AttributeError):
        return None
    return {
        canonicalize_name(name): version
        for name, _, version in reversed(names)
        if _parses(Version, version)
    }


def _parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def check_packages(
    have: dict[str, str], cann: str | None, families: list[str], catalog: Catalog
) -> Iterator[Finding]:
    cann = catalog.names.cann(cann) if cann and _parses(parse_cann, cann) else None
    plugins = {
        str(target.package): (product, known)
        for known in catalog.data.frameworks.values()
        for product, target in known.targets.items()
        if target.package
    }
    for plugin, (product, known) in plugins.items():
        framework = str(known.package)
        if plugin not in have:
            if framework in have and families:
                yield Finding(
                    framework,
                    "note",
                    f"{have[framework]} is installed without {plugin}, so it uses the CPU",
                    "See `cann-matrix advise`.",
                )
            continue
        axes = {"plugin": Version(have[plugin]).public, "cann": cann or "0"}
        wanted, found = catalog.framework_version(product, axes), have.get(framework)
        pair = f"{plugin} {have[plugin]}"
        remedy = f"pip install {framework}=={wanted} {known.install_note}".strip()
        if not found or Version(found).base_version != Version(wanted).base_version:
            nightly = wanted == "0.0.0"
            yield Finding(
                plugin,
                "note" if nightly else "problem",
                f"{pair} needs {framework} {wanted}, but {found or 'none'} is installed",
                remedy,
            )
        elif "+cu" in found:
            yield Finding(
                plugin, "problem", f"{pair} is beside a CUDA build, {framework} {found}", remedy
            )
        else:
            yield Finding(plugin, "ok", f"{pair} matches {framework} {found}")
        for statement in filter(
            None, (catalog.statement(product, {**axes, "chip": chip}) for chip in families)
        ):
            yield Finding(
                plugin,
                "problem",
                f"{statement.reason} ({statement.source})",
                "See `cann-matrix advise`.",
            )
        if cann and (pairing := catalog.pairing(product, axes)):
            level = {"recommended": "ok", "compatible": "ok", "unknown": "note"}.get(
                pairing.level, "warning"
            )
            yield Finding(
                plugin,
                level,
                pairing.note,
                "" if level == "ok" else f"See `cann-matrix advise --cann {cann}`.",
            )
    if cann and set(plugins) & set(have):
        yield from _check_cann_requirements(have, cann, catalog)


def _check_cann_requirements(
    have: dict[str, str], cann: str, catalog: Catalog
) -> Iterator[Finding]:
    wanted = {r.name: r for r in map(Requirement, catalog.requirements("", {"cann": cann}))}
    if missing := [name for name in wanted if name not in have]:
        yield Finding(
            "packages",
            "warning",
            f"CANN's operator compiler may need {', '.join(missing)}",
            f"pip install {' '.join(missing)}",
        )
    if "numpy" in have and not wanted["numpy"].specifier.contains(have["numpy"], prereleases=True):
        yield Finding(
            "packages",
            "problem",
            f"CANN {cann} needs {wanted['numpy']}, but {have['numpy']} is installed",
            f"pip install '{wanted['numpy']}'",
        )
