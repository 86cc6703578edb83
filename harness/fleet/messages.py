"""What a run and a worker say to each other."""

from __future__ import annotations

import functools
import sys
from dataclasses import dataclass

from harness import __version__, files
from harness.plan.plan import Job, Plan
from harness.results.record import CellResult, Inspection
from harness.run.parcel import Built, Parcel
from harness.workflows.session import Options

NAME = "cann-matrix"
CHUNK = 8 << 20


@functools.cache
def release() -> str:
    """Hosts exchange Python objects and stand in for each other, so all must have the same code."""
    paths = [*files.PACKAGE.rglob("*.py"), *files.DATA.glob("*.sh")]
    code = files.digest(sorted(map(files.file_digest, paths)))[:8]
    return "{} ({}) on Python {}.{}".format(__version__, code, *sys.version_info)


@dataclass(frozen=True, kw_only=True)
class WorkerInfo:
    """What a worker advertises."""

    name: str
    cache: str
    """Tells its cache from every other, also after a restart."""
    arch: str
    engine: str
    slots: int
    chips: tuple[str, ...]
    """As npu-smi names them, since the run's catalog may know more than the worker's."""
    release: str


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    plan: Plan
    options: Options
    verbose: bool


@dataclass(frozen=True, kw_only=True)
class Task:
    job: Job
    parcel: Parcel
    build_only: bool


@dataclass(frozen=True, kw_only=True)
class Reply:
    result: CellResult
    files: dict[str, str]
    """Hashes, by path from the output folder."""
    inspection: Inspection | None
    built: Built | None
