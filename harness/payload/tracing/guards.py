"""Notice what a script does that a check cannot follow: reading input, and starting processes."""

from __future__ import annotations

import io
import multiprocessing.process
import os
import re
import sys
import sysconfig
from typing import Any, NoReturn

from ..user_script import callers
from .journal import Journal

_STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
_RUNS_PYTHON = re.compile(r"python|torchrun|accelerate|deepspeed|\.py\b|\.sh\b")
_DATA_LOADERS = ("/torch/utils/data/", "/paddle/io/")


class _NoInput(io.TextIOBase):
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.buffer = self

    def read(self, size: int | None = -1) -> NoReturn:
        self._journal.end("input")

    readline = read

    def fileno(self) -> int:
        return 0


def is_loading_data() -> bool:
    """Whether a data loader has made this call. Its work stays on the host with any device."""
    files = (frame.f_code.co_filename for frame in callers(sys._getframe()))
    return any(part in file for file in files for part in _DATA_LOADERS)


def install(journal: Journal) -> None:
    sys.stdin = _NoInput(journal)
    os._exit = lambda status: journal.end("", code=status)
    _watch_commands(journal)
    _watch_multiprocessing(journal)


def _watch_commands(journal: Journal) -> None:
    """Libraries start helpers of their own, so only the script's commands and launchers' count."""
    standard = sysconfig.get_paths()["stdlib"]

    def audit(event: str, arguments: Any) -> None:
        if event not in _STARTS or not _RUNS_PYTHON.search(str(arguments[:2])):
            return
        for frame in callers(sys._getframe(1)):
            file = frame.f_code.co_filename
            if journal.file_name(frame) or "/distributed/" in file:
                journal.note_other_process()
            if "site-packages" in file or not file.startswith((standard, "<frozen")):
                return

    sys.addaudithook(audit)


def _watch_multiprocessing(journal: Journal) -> None:
    """A forked process reports itself if it runs an operator. A spawned one cannot."""
    start = multiprocessing.process.BaseProcess.start

    def start_and_note(process: Any) -> None:
        method = process._start_method or multiprocessing.get_start_method()
        if method != "fork" and not is_loading_data():
            journal.note_other_process()
        start(process)

    multiprocessing.process.BaseProcess.start = start_and_note  # type: ignore[assignment]
