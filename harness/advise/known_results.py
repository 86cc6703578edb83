"""Read the results that `advise` is given, from a file or a published site."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

import requests

from harness.errors import InfrastructureError, InputError
from harness.network.settings import describe_failure, read_host_network
from harness.redaction.patterns import hide_secrets
from harness.results.record import CellResult
from harness.results.storage import read_results


def read_known_results(place: str) -> list[CellResult]:
    if not re.match("https?://", place):
        return read_results(
            Path(place, "results.json") if Path(place).is_dir() else Path(place)
        ).cells
    url = (
        place
        if place.endswith(".json")
        else f"{re.sub(r'(/index[.]html|/)?([?#].*)?$', '', place, count=1)}/results.json"
    )
    try:
        with read_host_network().session(url) as session:
            response = session.get(url, timeout=60)
        response.raise_for_status()
    except requests.RequestException as error:
        raise InfrastructureError(
            hide_secrets(f"{url} could not be fetched ({describe_failure(error)})")
        ) from None
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "results.json")).write_bytes(response.content)
        try:
            return read_results(path).cells
        except InputError as error:
            raise InputError(str(error).replace(str(path), hide_secrets(url))) from None
