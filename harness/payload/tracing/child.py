"""The process in which the script runs: python -m PACKAGE.tracing.child SETTINGS.json."""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import sys
import threading
import traceback
import warnings
from pathlib import Path
from types import TracebackType

from ..failures import SoftwareFault, describe
from ..user_script import run_as_main
from . import guards
from .journal import Journal


def main(settings_file: str) -> None:
    settings = json.loads(Path(settings_file).read_text(encoding="utf-8"))
    terminal = os.dup(2)  # A watcher may take descriptor 2 for the framework's log.
    journal = Journal(settings)
    watcher = importlib.import_module(f"..{settings['framework']}.tracer.script", __package__)
    version = watcher.start(settings)
    faulthandler.enable(terminal)
    journal.start(version)
    guards.install(journal)
    os.chdir(settings["folder"])

    def fail_in_thread(failure: threading.ExceptHookArgs) -> None:
        if failure.exc_value and not isinstance(failure.exc_value, SystemExit):
            _fail(journal, failure.exc_value)

    def show_warning(message: object, kind: type, file: str, line: int, *_: object) -> None:
        """A framework's warning would otherwise name the line of ours that passed the call on."""
        where = journal.line() if str(__package__).partition(".")[0] in file else f"{file}:{line}"
        print(f"{where}: {kind.__name__}: {message}", file=sys.stderr)

    threading.excepthook = fail_in_thread
    warnings.showwarning = show_warning  # type: ignore[assignment]
    try:
        with watcher.watching(journal, settings):
            run_as_main(settings["script"], settings["arguments"])
            threading._shutdown()  # type: ignore[attr-defined]
    except BaseException as error:
        _fail(journal, error)
    journal.end("finished")


def _fail(journal: Journal, error: BaseException) -> None:
    """Print the traceback from the script's first frame on, and end the process."""
    is_exit = isinstance(error, SoftwareFault)
    entries: list[TracebackType] = []
    entry = ((is_exit and error.__cause__) or error).__traceback__
    while entry:
        entries += [entry] if journal.file_name(entry.tb_frame) else []
        entry = entry.tb_next
    if not is_exit:
        traceback.print_exception(type(error), error, entries[0] if entries else None)
    at = f"{journal.file_name(entries[-1].tb_frame)}:{entries[-1].tb_lineno}" if entries else ""
    journal.end("failed", describe(error), at, code=1)


if __name__ == "__main__":
    main(sys.argv[1])
