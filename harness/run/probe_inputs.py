"""The request that the probes get, and the user's files that it names."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from harness import files
from harness.config.document import locate
from harness.matrix.probe_options import FILE_OPTIONS
from harness.run.context import EMULATION_SLOWDOWN, CellRun
from harness.run.sources import clean_files


def prepare_request(cell: CellRun) -> tuple[dict[str, Any], dict[str, Path]]:
    """The request, and the files to copy in, by the names that it has for them."""
    target = cell.job.definition
    chosen, copies = chosen_probes(cell)
    slowdown = EMULATION_SLOWDOWN if cell.result.emulated else 1
    probes = {name: {**o, "timeout": o["timeout"] * slowdown} for name, o in chosen.items()}
    request = {
        "framework": target.framework,
        "device": target.device or ("npu" if "chip" in cell.job.axes else ""),
        "imports": target.imports,
        "emulated": cell.result.emulated,
        "import_timeout": probes["verify"]["timeout"],
        "probes": probes,
    }
    return request, copies


def chosen_probes(cell: CellRun) -> tuple[dict[str, dict[str, Any]], dict[str, Path]]:
    """Each probe's options, and the user's files that they name."""
    if parcel := cell.parcel:
        blob = cell.stages.store.blob
        return parcel.probes, {name: blob(sha256) for name, sha256 in parcel.probe_files.items()}
    probes = cell.job.definition.probes.chosen()
    copies: dict[str, Path] = {}
    for name, options in probes.items():
        for key in (key for key in FILE_OPTIONS if options.get(key)):
            path = locate(options[key], options[key])
            options[key] = place = f"user/{name}/{path.name}"
            if path.is_dir():
                inside = clean_files(path, cell.run.own_files)
                copies |= {f"{place}/{n}": path / n for n in inside if (path / n).is_file()}
            else:
                copies[place] = path
    return probes, copies


def fingerprint(copies: dict[str, Path]) -> dict[str, str]:
    return {name: files.file_digest(path) for name, path in copies.items()}


def cards_wanted(request: dict[str, Any]) -> int:
    probes = request["probes"]
    return (
        int(probes["multi-card"]["cards"])
        if "multi-card" in probes
        else 2
        if "lifecycle" in probes
        else 1
    )
