"""What a trace or a check needs to know of a framework.

The half of a tracer that runs in the sandbox is the folder payload/FRAMEWORK/tracer.
"""

from __future__ import annotations

import abc
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from packaging.version import Version

from harness.plan.recipe import Build
from harness.results.record import Inspection


@dataclass(frozen=True)
class Packages:
    """What a user's script needs beside the framework."""

    requirements: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    """Wheels and source archives on this host."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to install the CPU build of a framework."""

    package: str
    """The framework's name on a package index."""
    python: str
    requirements: list[str]
    indexes: tuple[str, ...] = ()
    conda: list[str] = field(default_factory=list)
    """If no index has it: the builds to try from conda-forge, the best first."""
    companions: tuple[str, ...] = ()
    """Packages that are compiled for one build of it, and so must come from conda-forge too."""
    warm_up: tuple[str, ...]
    """Modules to import once, while their compiled files can still be written."""


class Index(Protocol):
    def indexes_with(self, requirement: str, python: str) -> tuple[str, ...] | None:
        """The indexes that it needs beside the host's own, or None if no index has it."""

    def releases(self, requirement: str, python: str) -> list[Version]:
        """The final releases that have wheels on the host's own indexes."""


class Tracer(abc.ABC):
    framework: str
    """Its adapter's name, which is also its folder in the payload."""
    target: str
    """The built-in target whose cells `check` uses."""
    plugin = ""
    """The wheel that runs on the recording runtime. With none, the framework runs on the CPU."""
    imports: tuple[str, ...] = ()
    variables: Mapping[str, str] = {}
    repeat_script: Path
    """For a tracer with a plugin: a program that repeats one case."""

    @abc.abstractmethod
    def recipe(self, build: Build, wheel: Inspection | None, version: str, index: Index) -> Recipe:
        """A tracer with a plugin is given its `wheel`, and any other the framework's `version`."""

    @abc.abstractmethod
    def script_variables(self, cpus: int) -> dict[str, str]:
        """The variables that a user's script gets, beside `variables`."""

    @abc.abstractmethod
    def failed_start(self, error: str, from_conda: bool) -> Exception:
        """What to raise when the import has failed."""
