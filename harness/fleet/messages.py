"""What a run and a worker send to each other: tasks, replies, and files by hash.

Dask holds a task and its result in memory, also on the scheduler. So only small files travel with
them. A host that lacks a larger one asks for it piece by piece.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from harness import __version__, files
from harness.errors import InfrastructureError
from harness.executor.runner import Executor
from harness.pipeline.cell import Handover
from harness.pipeline.session import Options
from harness.pipeline.stages.probe_inputs import ProbeInputs
from harness.pipeline.stages.source import Snapshot
from harness.pipeline.stages.suite_inputs import SuiteFolder
from harness.pipeline.stages.wheel_files import WheelFile
from harness.plan.plan import Job, Plan
from harness.results.record import Results

NAME = "cann-matrix"
IMAGES = "images"
NO_CARDS = "no-cards"
PIECE_TIMEOUT = 120
_PIECE = 8 << 20
_MOST_ATTACHED = 1 << 20

Attached = Mapping[str, bytes | None]
"""Files by hash. One that is too large to attach has None."""


@functools.cache
def release() -> str:
    """Hosts exchange Python objects and stand in for each other, so all must have the same code."""
    paths = [
        *files.PACKAGE.rglob("*.py"),
        *files.DATA.glob("*.sh"),
        files.DATA / "catalog/frameworks.yaml",
    ]
    code = files.digest(sorted(map(files.file_digest, paths)))[:8]
    return "{} ({}) on Python {}.{}".format(__version__, code, *sys.version_info)


@dataclass(frozen=True, kw_only=True)
class WorkerInfo:
    """What a worker advertises."""

    name: str
    address: str = ""
    cache: str
    """Tells its cache from every other, also after a restart."""
    arch: str
    images: bool
    """Whether its engine has images, so that it can build for other hosts and emulate."""
    slots: int
    chips: dict[str, str]
    """Each chip's name in npu-smi, with its family in the worker's catalog."""
    release: str

    @property
    def resources(self) -> set[str]:
        """The worker has one of each for every slot. A task takes one of each that it needs."""
        cards = [f"chip:{family}" for family in self.chips.values()] or [NO_CARDS]
        return {self.release, f"arch:{self.arch}", *cards, *([IMAGES] if self.images else [])}


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    plan: Plan
    options: Options


@dataclass(frozen=True, kw_only=True)
class Task:
    job: Job
    given: Handover
    build_only: bool

    @property
    def files(self) -> set[str]:
        """The hashes of the files that the worker needs."""
        found = self.given.found
        wheels = found.all(WheelFile)
        hashes = {wheel.sha256 for wheel in wheels}
        hashes.update(sha for inputs in found.all(ProbeInputs) for sha in inputs.files.values())
        hashes.update(run.outcome.log for run in self.given.journal.values() if run.outcome.log)
        hashes.update(folder.snapshot.archive for folder in found.all(SuiteFolder))
        if all(wheel.built_with is None for wheel in wheels):
            hashes.update(source.archive for source in found.all(Snapshot))
        return hashes


@dataclass(frozen=True, kw_only=True)
class Reply:
    """Either the cell's result, or what a successful build adds to the task's handover."""

    worker: WorkerInfo
    results: Results | None = None
    built: Handover | None = None
    paths: dict[str, str] = field(default_factory=dict)
    """The hashes of a result's files, by path from the output folder."""
    attached: Attached


def attach(executor: Executor, hashes: Iterable[str]) -> Attached:
    sizes = {sha256: executor.file(sha256).stat().st_size for sha256 in hashes}
    attached, total = {}, 0
    for sha256 in sorted(sizes, key=sizes.__getitem__):
        total += sizes[sha256]
        attached[sha256] = read_piece(executor, sha256, 0) if total <= _MOST_ATTACHED else None
    return attached


def read_piece(executor: Executor, sha256: str, offset: int) -> bytes:
    with executor.file(sha256).open("rb") as file:
        file.seek(offset)
        return file.read(_PIECE)


def store_files(executor: Executor, attached: Attached, ask: Callable[[str, int], bytes]) -> None:
    """Add the files that the cache lacks. `ask` gets a piece from the other host."""
    store = executor.store
    for sha256, content in attached.items():
        if store.is_intact(sha256):
            continue
        with store.scratch() as scratch:
            with (scratch / "file").open("wb") as file:
                file.write(content or b"")
                while content is None and file.write(ask(sha256, file.tell())) == _PIECE:
                    pass
            if store.add(scratch / "file") != sha256:
                raise InfrastructureError("a file was damaged on its way between two hosts")
