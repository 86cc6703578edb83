"""CANN's installers: from a folder, a mirror or the vendor, and only under its licence."""

from __future__ import annotations

import re
import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import requests

from harness.catalog.catalog import Installer, bundle_name
from harness.config.document import locate
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.messages import clauses, message
from harness.network.download import NotFoundError, download
from harness.network.settings import describe_failure
from harness.pipeline.stages.context import Caveat, CellContext, Findings
from harness.stops import UnavailableError

_SUMS = "SHA256SUMS"
_HEADERS = {"Referer": "https://www.hiascend.com/"}  # As the vendor's own image builds send.


@dataclass(frozen=True)
class Installers:
    files: dict[str, str]
    """Their names, and their hashes in the store."""


def fetch_installers(cell: CellContext, found: Findings) -> Iterator[Installers | Caveat]:
    cann = cell.build.cann
    if not cann or not cann.installers or not cell.services.engine.abilities.images:
        return
    settings = cell.job.definition.cann
    if not (settings.accept_licence or cell.services.accept_licence):
        raise UnavailableError(
            message("stages.cann_licence"),
        )
    cell.services.engine.require_space(settings.min_free)
    place: str | Path = str(settings.installers).rstrip("/")
    if place and not re.match("https?://", settings.installers):
        place = locate(settings.installers, settings.installers)
    files: dict[str, str] = {}
    for installer in cann.installers:
        outcome = _fetch(cell, installer, place)
        files |= outcome.files
        if not outcome.data["checked"]:
            yield Caveat(message("stages.no_checksum", file=installer.file))
    yield Installers(files)


def _fetch(cell: CellContext, installer: Installer, place: str | Path) -> Outcome:
    name = installer.file
    version: object = None
    # The vendor publishes checksums only for the bundles.
    bundle_sum = None if installer.sha256 else installer.bundle_sha256
    if isinstance(place, Path):
        if (place / name).is_file():
            bundle_sum = None
        elif not bundle_sum or not (place / bundle_name(name)).is_file():
            reason = message("stages.put_installer", name=name, folder=place)
            if installer.url:
                reason = clauses(reason, message("stages.installer_address", url=installer.url))
            raise UnavailableError(reason)
        url: str | None = (place / name).as_uri()
        version = [
            (f.stat().st_size, f.stat().st_mtime_ns)
            for f in (place / name, place / _SUMS)
            if f.exists()
        ]
    else:
        url = f"{place}/{name}" if place else installer.url
    if not url:
        raise UnavailableError(
            message("stages.no_address", name=name),
        )

    def work(step: StageContext) -> Outcome:
        store, network = cell.runner.store, cell.services.network
        expected = installer.sha256 or _listed_sum(cell, place, name)
        headers = None if place else _HEADERS
        if bundle_sum and not expected:
            try:
                bundle = download(step, network, store, bundle_name(url), bundle_sum, headers)
            except NotFoundError as error:
                step.log.say(str(error))
            else:
                unpacked = _unpack(store.blob(bundle), name, step.scratch)
                return Outcome(files={name: store.add(unpacked)}, data={"checked": True})
        sha256 = download(step, network, store, url, expected, headers)
        with store.blob(sha256).open("rb") as file:
            if not file.read(2).startswith((b"#!", b"PK")):
                raise InfrastructureError(message("stages.not_an_installer", url=url))
        return Outcome(files={name: sha256}, data={"checked": bool(expected)})

    return cell.runner.run(name, "download", [url, installer.sha256 or bundle_sum, version], work)


def _unpack(bundle: Path, name: str, folder: Path) -> Path:
    with zipfile.ZipFile(bundle) as archive:
        members = [member for member in archive.namelist() if member.rpartition("/")[2] == name]
        if not members:
            raise InfrastructureError(
                message("stages.not_in_bundle", bundle=bundle_name(name), name=name)
            )
        with archive.open(members[0]) as packed, (folder / name).open("wb") as file:
            shutil.copyfileobj(packed, file)
    return folder / name


def _listed_sum(cell: CellContext, place: str | Path, name: str) -> str | None:
    """From the SHA256SUMS file beside the installers, if there is one."""
    text = ""
    if isinstance(place, Path):
        text = (place / _SUMS).read_text(errors="replace") if (place / _SUMS).is_file() else ""
    elif place:
        try:
            with cell.services.network.session(place) as session:
                response = session.get(
                    f"{place}/{_SUMS}", timeout=60, auth=requests.utils.get_netrc_auth(place)
                )
            if response.status_code not in (403, 404):  # Object stores say 403 for a missing file.
                response.raise_for_status()
                text = response.text
        except requests.RequestException as error:
            raise InfrastructureError(
                message("stages.mirror_silent", mirror=place, cause=describe_failure(error))
            ) from None
    listed = re.search(rf"(?m)([0-9a-fA-F]{{64}}) +\*?(?:\S*/)?{re.escape(name)}\s*$", text)
    return listed[1].lower() if listed else None
