"""Check this host's Docker engine."""

from __future__ import annotations

import contextlib
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from harness.diagnose.finding import Finding
from harness.engines import threads
from harness.engines.docker.daemon import LABEL, Daemon
from harness.errors import InfrastructureError
from harness.executor.log import Log
from harness.executor.step import StageContext
from harness.redaction.redactor import Redactor

_WITH_PYTHON = (f"{LABEL}/runtime", f"{LABEL}/stage:system-*")


def check_docker(daemon: Daemon) -> Iterator[Finding]:
    place = "" if daemon.machine.is_here else " (remote)"
    yield Finding("Docker", "ok", daemon.machine.description + place)
    remedy = f"{threads.CAUSE}; {threads.REMEDY}."
    try:
        starts = _starts_thread(daemon)
    except InfrastructureError as error:
        yield Finding("containers", "problem", str(error), "See why `docker run` fails here.")
        return
    if starts:
        yield Finding("containers", "ok", "a container can start threads")
    elif starts is False:
        yield Finding("containers", "problem", "a container cannot start a thread", remedy)
    elif threads.may_forbid_threads(daemon.info["ServerVersion"]):
        message = (
            "this engine may stop containers from starting "
            "threads; `cann-matrix run` checks whether it does"
        )
        yield Finding("containers", "warning", message, remedy)


def _starts_thread(daemon: Daemon) -> bool | None:
    """None if the engine has no image of ours with Python. Nothing is pulled or built for this."""
    arch = daemon.machine.arch
    stored = (image for pattern in _WITH_PYTHON for image in daemon.images(pattern))
    image = next((image for image in stored if daemon.image_id(image, arch)), None)
    if not image:
        return None
    printed = bytearray()
    with _step() as step, daemon.container(step, image, arch, network="none", workdir="/") as name:
        code = daemon.execute(
            step, name, ["python3", "-c", threads.START_THREAD], {}, printed.extend
        )
    if code and threads.FAILURE.encode() not in printed:
        return None
    return not code


@contextlib.contextmanager
def _step() -> Iterator[StageContext]:
    with tempfile.TemporaryDirectory() as folder:
        log = Log(Path(folder, "log"), Redactor(), lambda _: None)
        with contextlib.closing(log):
            yield StageContext(
                name="thread check",
                log=log,
                scratch=Path(folder),
                timeout=60,
                timeout_setting="image",
                memory=256 << 20,
                cancel=threading.Event(),
            )
