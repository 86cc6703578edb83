"""Trace several chips after one import: python -m PACKAGE.tracing.chips REQUEST.json CHIPS.json

This process imports the framework and makes the inputs of the cases. Each chip then gets a copy of
it, which runs the usual probe. Chip N leaves records/N.json, and records/N.log unless it is the first.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import json
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .. import adapters
from ..__main__ import main as run_probe
from ..garbage import lasting_objects
from .events import library
from .forked import fork

if TYPE_CHECKING:
    from ..schema import Request


def _prepare(request: Request) -> None:
    """Do the work that is the same for every chip. Exits if a copy would differ from a new process."""
    threads, options = _count_threads(), request["options"]
    signal.alarm(int(request["import_timeout"]) + 1)
    cases = importlib.import_module(f"..{options['cases']}", __package__)
    with cases.importing():
        adapters.load(request["framework"], request["device"], request["imports"])
    signal.alarm(0)
    with lasting_objects():
        cases.prepare(options)
    if ctypes.c_int.in_dll(library(), "recording_has_named_soc").value:
        sys.exit("trace: the import asks for the chip's name, so it cannot be shared")
    if _count_threads() > threads:
        sys.exit("trace: the import starts threads, so it cannot be shared")


def _count_threads() -> int:
    return len(os.listdir("/proc/self/task"))


def _trace(request_file: Path, number: int, variables: dict[str, str]) -> None:
    record, home = Path(f"records/{number}.json").resolve(), Path(f"chips/{number}").resolve()
    home.mkdir(parents=True, exist_ok=True)
    os.chdir(home)
    os.environ.update(variables, HOME=str(home))
    if number:
        with record.with_suffix(".log").open("wb") as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
    run_probe(str(request_file), str(record))


def main(request_file: Path, chips_file: Path) -> None:
    """The second file has the `variables` of each chip, and how many chips to run `at_once`."""
    chips = json.loads(chips_file.read_bytes())
    _prepare(json.loads(request_file.read_bytes()))
    Path("records").mkdir()
    running: set[int] = set()
    for number, variables in enumerate(chips["variables"]):
        while len(running) >= chips["at_once"]:
            running.discard(os.wait()[0])
        running.add(fork(functools.partial(_trace, request_file, number, variables)))
    while running:
        running.discard(os.wait()[0])
    os._exit(0)  # Taking the framework apart would take a second.


if __name__ == "__main__":
    main(*(Path(name).resolve() for name in sys.argv[1:]))
