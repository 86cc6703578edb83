"""CANN's installers: from a folder, a mirror or the vendor, and only under its licence."""

from __future__ import annotations

import re
from pathlib import Path

import requests

from harness.catalog.catalog import Installer
from harness.config.document import locate
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.network.download import download
from harness.network.settings import describe_failure
from harness.results.status import Status, Stop
from harness.run.context import CellRun

_SUMS = "SHA256SUMS"
_HEADERS = {"Referer": "https://www.hiascend.com/"}  # As the vendor's own image builds send.


def fetch_installers(cell: CellRun, installers: tuple[Installer, ...]) -> dict[str, str]:
    """Their names and hashes in the store."""
    settings = cell.job.definition.cann
    if not (settings.accept_licence or cell.run.accept_licence):
        raise Stop(
            Status.NOT_RUN,
            "CANN has to be installed, under Huawei's licence; read it at hiascend.com, "
            "then pass --accept-cann-licence",
        )
    cell.run.engine.require_space(settings.min_free)
    place: str | Path = str(settings.installers).rstrip("/")
    if place and not re.match("https?://", settings.installers):
        place = locate(settings.installers, settings.installers)
    found: dict[str, str] = {}
    for installer in installers:
        outcome = _fetch(cell, installer, place)
        found |= outcome.files
        if not outcome.data["checked"]:
            cell.result.warnings.append(
                f"no checksum is known for {installer.file}; its hash is in `installers`"
            )
    cell.result.installers = found
    return found


def _fetch(cell: CellRun, installer: Installer, place: str | Path) -> Outcome:
    name = installer.file
    version: object = None
    if isinstance(place, Path):
        if not (place / name).is_file():
            origin = f"; it is at {installer.url}" if installer.url else ""
            raise Stop(Status.NOT_RUN, f"put the installer {name} in {place}{origin}")
        url: str | None = (place / name).as_uri()
        version = [
            (f.stat().st_size, f.stat().st_mtime_ns)
            for f in (place / name, place / _SUMS)
            if f.exists()
        ]
    else:
        url = f"{place}/{name}" if place else installer.url
    if not url:
        raise Stop(
            Status.NOT_RUN,
            f"no address is known for {name}; put it in a folder, "
            "and name that in `cann.installers`",
        )

    def work(step: StageContext) -> Outcome:
        store = cell.stages.store
        expected = installer.sha256 or _listed_sum(cell, place, name)
        sha256 = download(step, cell.run.network, store, url, expected, None if place else _HEADERS)
        with store.blob(sha256).open("rb") as file:
            if not file.read(2).startswith((b"#!", b"PK")):
                raise InfrastructureError(
                    f"{url} is not an installer; it may be a login or error page"
                )
        return Outcome(files={name: sha256}, data={"checked": bool(expected)})

    return cell.stages.run(name, "download", [url, installer.sha256, version], work)


def _listed_sum(cell: CellRun, place: str | Path, name: str) -> str | None:
    """From the SHA256SUMS file beside the installers, if there is one."""
    text = ""
    if isinstance(place, Path):
        text = (place / _SUMS).read_text(errors="replace") if (place / _SUMS).is_file() else ""
    elif place:
        try:
            with cell.run.network.session(place) as session:
                response = session.get(
                    f"{place}/{_SUMS}", timeout=60, auth=requests.utils.get_netrc_auth(place)
                )
            if response.status_code not in (403, 404):  # Object stores say 403 for a missing file.
                response.raise_for_status()
                text = response.text
        except requests.RequestException as error:
            raise InfrastructureError(
                f"the mirror {place} did not answer ({describe_failure(error)})"
            ) from None
    listed = re.search(rf"(?m)([0-9a-fA-F]{{64}}) +\*?(?:\S*/)?{re.escape(name)}\s*$", text)
    return listed[1].lower() if listed else None
