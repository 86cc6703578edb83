"""`share`: pack the results from a card without the host's names, and say what the archive holds."""

from __future__ import annotations

import re
import shlex
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness import files
from harness.errors import NothingToRunError
from harness.pipeline.output import last_results
from harness.plan.workflows import origin
from harness.redaction.identity import host_names, user_names
from harness.redaction.patterns import MASK, SHORTEST
from harness.redaction.redactor import Redactor
from harness.report.pivot import entry
from harness.report.wrapping import wrap
from harness.results.attachments import copy_files
from harness.results.record import CellResult, Results
from harness.results.storage import json_pieces
from harness.share.card import is_shareable
from harness.text import plural, printable

FORM = "card-result.yml"
_SERVER = re.compile(rb"https?://(?:[^/@\s]*@)?([\w.-]+)")


@dataclass(frozen=True, kw_only=True)
class Archive:
    path: Path
    cells: list[CellResult]
    sizes: dict[str, int]
    servers: list[str]
    """Those that any URL in it names."""
    unmasked: list[str]
    """Names of the user or the host that are too short to mask in a log."""


def write_archive(out: Path, select: Sequence[str]) -> Archive:
    results = last_results(out, select)
    results.keep(list(filter(is_shareable, results.cells)))
    if not results.cells:
        raise NothingToRunError(
            f"{out} has no result from a card for a vendor's wheel; "
            "`cann-matrix run --this-card` makes one, or says why it cannot reach the card"
        )
    path, names = out / "card-results.zip", _private_names(results.cells)
    contents = _contents(results, out, Redactor.of_host(values=names))
    with (
        files.replacing(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name, data in contents.items():
            archive.writestr(name, data)
    servers = {name.decode() for data in contents.values() for name in _SERVER.findall(data)}
    sizes = {name: len(data) for name, data in contents.items()}
    short = sorted(name for name in names if 0 < len(name) < SHORTEST)
    return Archive(
        path=path, cells=results.cells, sizes=sizes, servers=sorted(servers), unmasked=short
    )


def _private_names(cells: Sequence[CellResult]) -> set[str]:
    hosts = host_names(*(cell.host.name for cell in cells if cell.host))
    return {*hosts, *_addresses(), *user_names()}


def _contents(results: Results, out: Path, redactor: Redactor) -> dict[str, bytes]:
    folders = {f"{Path.home()}/", *(f"/{user}/" for user in user_names())} - {"//"}
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary)
        cells = [
            _without_its_host(copy_files(cell, out, copy, wheels=False, redactor=redactor))
            for cell in results.cells
        ]
        paths = sorted(path for path in copy.rglob("*") if path.is_file())
        contents = {path.relative_to(copy).as_posix(): path.read_bytes() for path in paths}
    record = "".join(json_pieces(results.model_copy(update={"cells": cells}), indent=1))
    contents = {"results.json": record.encode(), **contents}
    for folder in sorted(folders, key=len, reverse=True):  # A redactor leaves a record's paths.
        old, new = folder.encode(errors="surrogateescape"), f"/{MASK}/".encode()
        contents = {name: data.replace(old, new) for name, data in contents.items()}
    return contents


def _addresses() -> Iterator[str]:
    for addresses in psutil.net_if_addrs().values():
        found = (one.address.partition("%")[0] for one in addresses)
        yield from (
            address for address in found if not address.startswith(("127.", "::1", "00:00"))
        )


def _without_its_host(cell: CellResult) -> CellResult:
    host = cell.host and cell.host.model_copy(update={"name": MASK})
    stages = [stage.model_copy(update={"host": None}) for stage in cell.stages]
    return cell.model_copy(update={"host": host, "stages": stages})


def describe_archive(archive: Archive) -> str:
    lines = [f"Nothing has been sent. {archive.path} holds these results:", ""]
    for cell in archive.cells:
        card = ", ".join(cell.chips) if cell.device == "ascend" else "it stopped before the card"
        facts = [entry(cell), card, cell.driver and f"driver {cell.driver}"]
        lines.append(wrap(f"{cell.id}: {'; '.join(filter(None, facts))}", "  ", "  "))
    lines += ["", f"It has {plural(len(archive.sizes), 'file')}, and no wheel:", ""]
    for name, size in archive.sizes.items():
        lines.append(f"  {files.format_size(size):>9}  {printable(name)}")
    contents = (
        "The record has the installed packages, the target's variables and flags, and each operator's "
        "outcome. Secrets, your user name, your home folder, and this host's name and addresses are "
        f"masked. These servers are still named: {', '.join(archive.servers) or 'none'}."
    )
    if archive.unmasked:
        contents += (
            f" These names are too short to mask in the logs: {', '.join(archive.unmasked)}."
        )
    sending = (
        "To send it, open an issue in the repository of cann-matrix, choose the form "
        '"Result from a card", and attach the archive. The issue is public.'
    )
    reading = shlex.join(["python3", "-m", "zipfile", "-e", str(archive.path), "FOLDER"])
    lines += [
        "",
        wrap(contents, hanging=""),
        "",
        f"To read it: {reading}",
        wrap(sending, hanging=""),
    ]
    if repository := re.match(r"git\+(https://github\.com/[\w.-]+/[\w.-]+?)(\.git)?@", origin()):
        lines.append(f"{repository[1]}/issues/new?template={FORM}")
    return "\n".join(lines)
