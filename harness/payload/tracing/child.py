"""The process in which the script runs: python -m PACKAGE.tracing.child SETTINGS.json."""

from __future__ import annotations

import atexit
import faulthandler
import importlib
import json
import os
import sys
import threading
import traceback
import warnings
from pathlib import Path

from ..failures import SoftwareFault, describe
from ..user_script import run_as_main
from . import caught, guards
from .journal import Journal


def main(settings_file: str) -> None:
    settings = json.loads(Path(settings_file).read_text(encoding="utf-8"))
    terminal = os.dup(2)  # A watcher may take descriptor 2 for the framework's log.
    journal = Journal(settings)
    watcher = importlib.import_module(f"..{settings['framework']}.tracer.script", __package__)
    version = watcher.start(settings)
    faulthandler.enable(terminal)
    journal.start(version)
    guards.install(journal, settings["script"])
    caught.install(journal)
    os.chdir(settings["folder"])

    def show_warning(message: object, kind: type, file: str, line: int, *_: object) -> None:
        """A framework's warning would otherwise name the line of ours that passed the call on."""
        where = journal.line() if str(__package__).partition(".")[0] in file else f"{file}:{line}"
        print(f"{where}: {kind.__name__}: {message}", file=sys.stderr)

    warnings.showwarning = show_warning  # type: ignore[assignment]
    code = 0
    with watcher.watching(journal, settings):
        try:
            run_as_main(settings["script"], settings["arguments"], caught.compile_watched)
        except BaseException as error:
            code = 1
            _note_failure(journal, error)
        # Python ends in this way, after an error too. A handler joins multiprocessing's children.
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
    journal.end("finished", code)


def _note_failure(journal: Journal, error: BaseException) -> None:
    """Print the traceback from the script's first frame on."""
    is_exit = isinstance(error, SoftwareFault)
    journal.settle(
        "failed", describe(error), caught.place(journal, (is_exit and error.__cause__) or error)
    )
    if not is_exit:
        entries = caught.own_entries(journal, error.__traceback__)
        traceback.print_exception(type(error), error, entries[0] if entries else None)


if __name__ == "__main__":
    main(sys.argv[1])
