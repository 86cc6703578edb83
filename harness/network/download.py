"""Download a large file: resumed, retried and checksummed."""

from __future__ import annotations

import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from requests.utils import get_netrc_auth
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from harness import locks
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Store
from harness.files import digest, file_digest, format_size
from harness.messages import message
from harness.network.settings import HostNetwork, describe_failure
from harness.redaction.patterns import hide_secrets
from harness.text import WAITING

_REPORT_EVERY = 2.0


class NotFoundError(InfrastructureError):
    """The server has no such file. Object stores say 403 for that."""


def download(
    step: StageContext,
    network: HostNetwork,
    store: Store,
    url: str,
    sha256: str | None,
    headers: Mapping[str, str] | None = None,
) -> str:
    """The file's hash in the store. What a failed attempt fetched is kept, for this run or the next."""
    key = digest(hide_secrets(url))
    with locks.holding(
        store.lock_file(key),
        f"the download of {Path(urlsplit(url).path).name}",
        timeout=step.timeout,
        say=lambda text: step.log.say(re.sub("^waiting for ", WAITING, text)),
        check=step.check,
        is_optional=True,
    ) as is_held:
        # A holder that has stopped may yet go on writing its part of the file.
        partial = (store.root / "downloads" if is_held else step.scratch) / key
        return _download(step, network, store, url, partial, sha256, headers)


def _download(
    step: StageContext,
    network: HostNetwork,
    store: Store,
    url: str,
    partial: Path,
    sha256: str | None,
    headers: Mapping[str, str] | None,
) -> str:
    if sha256 and store.is_intact(sha256):
        step.log.say(f"The cache already has {hide_secrets(url)}")
        return sha256
    partial.parent.mkdir(parents=True, exist_ok=True)
    if url.startswith("file:"):
        shutil.copyfile(url2pathname(urlsplit(url).path), partial)
        resumed = False
    else:
        resumed = _complete(step, network, url, partial, headers or {})
    if sha256 and (found := file_digest(partial)) != sha256:
        partial.unlink()
        if resumed:  # The part from before may have been of another file.
            return _download(step, network, store, url, partial, sha256, headers)
        raise InfrastructureError(
            message("run.wrong_checksum", url=url, found=found, wanted=sha256)
        )
    stored = store.add(partial)
    for leftover in (partial, partial.with_suffix(".version")):
        leftover.unlink(missing_ok=True)
    return stored


def _complete(
    step: StageContext, network: HostNetwork, url: str, partial: Path, headers: Mapping[str, str]
) -> bool:
    """Returns whether any part was resumed. Only attempts that get no further count as failures."""
    furthest, resumed, cause = _size(partial), False, ""

    @retry(
        retry=retry_if_exception_type(requests.RequestException),
        stop=stop_after_attempt(network.retries + 1),
        wait=wait_exponential(0.5),
        sleep=step.cancel.wait,  # type: ignore[arg-type]
        reraise=True,
    )
    def advance(session: requests.Session) -> bool:
        """Get further into the file, and say whether it is whole."""
        nonlocal furthest, resumed, cause
        step.check()
        resumed |= _size(partial) > 0
        if cause:
            step.log.say(f"Trying again from {format_size(_size(partial))}, after: {cause}")
        try:
            _attempt(step, session, url, partial, headers)
        except requests.RequestException as error:
            cause = describe_failure(error)
            status = error.response.status_code if error.response is not None else 500
            if status < 500 and status not in (408, 416, 429):
                kind = NotFoundError if status in (403, 404) else InfrastructureError
                raise kind(message("run.not_downloaded", url=url, cause=cause)) from None
            if _size(partial) <= furthest:
                raise
            furthest = _size(partial)
            return False
        return True

    with network.session(url, retries=0) as session, suppress(requests.RequestException):
        session.auth = network.login(url) or get_netrc_auth(url)
        while not advance(session):
            step.cancel.wait(0.25)
        return resumed
    raise InfrastructureError(message("run.not_downloaded", url=url, cause=cause))


def _attempt(
    step: StageContext,
    session: requests.Session,
    url: str,
    partial: Path,
    headers: Mapping[str, str],
) -> None:
    have, version = _size(partial), partial.with_suffix(".version")
    asked = {**headers, "Accept-Encoding": "identity"}
    if have:
        asked["Range"] = f"bytes={have}-"
        if version.exists() and (validator := version.read_text()):
            asked["If-Range"] = validator
    with session.get(url, headers=asked, stream=True, timeout=60) as response:
        continues = re.match(rf"bytes {have}-", response.headers.get("Content-Range", ""))
        if response.status_code == 416 or (response.status_code == 206 and not continues):
            partial.unlink(missing_ok=True)
            raise requests.ConnectionError(message("run.cannot_resume"))
        response.raise_for_status()
        have = have if response.status_code == 206 else 0
        version.write_text(
            response.headers.get("ETag") or response.headers.get("Last-Modified", "")
        )
        length = response.headers.get("Content-Length", "")
        total = have + int(length) if length.isdecimal() else None
        if total and shutil.disk_usage(partial.parent).free < total - have:
            raise InfrastructureError(message("run.no_room", size=format_size(total), url=url))
        reported = time.monotonic()
        with partial.open("ab" if have else "wb") as file:
            for chunk in response.iter_content(1 << 16):
                step.check()
                have += file.write(chunk)
                if time.monotonic() - reported > _REPORT_EVERY or have == total:
                    reported = time.monotonic()
                    whole = f" of {format_size(total)} ({100 * have // total}%)" if total else ""
                    step.log.say(f"{Path(urlsplit(url).path).name}: {format_size(have)}{whole}")
        if total and have < total:
            raise requests.ConnectionError(message("run.ended_early"))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
