"""What a probe may ask of a framework. Each framework has one adapter."""

from __future__ import annotations

import abc
import importlib
from dataclasses import dataclass
from typing import ContextManager

from ..values import Array


@dataclass
class Evaluation:
    """An operator's outputs, and the kernels that ran on the CPU in place of the device."""

    outputs: list[Array]
    fell_back: list[str]


class Adapter(abc.ABC):
    """`device` is the device type under test: the expected one, else the first registered."""

    device: str
    imports: list[str]
    modes: tuple[str, ...]

    @abc.abstractmethod
    def version(self) -> str:
        """The framework's version."""

    @abc.abstractmethod
    def device_types(self) -> list[str]:
        """The device types that plugins have registered."""

    @abc.abstractmethod
    def device_count(self) -> int:
        """How many devices are visible."""

    @abc.abstractmethod
    def kernels(self, device: str) -> dict[str, list[str]]:
        """The kernels registered for a device type or for `cpu`, with their dtypes if known."""

    @abc.abstractmethod
    def watch_fallback(self) -> ContextManager[list[str]]:
        """A list that, once the block ends, names a kernel for each call that fell back."""

    @abc.abstractmethod
    def train_step(self, mode: str, x: Array, weight: Array) -> tuple[Array, Array, str]:
        """x @ weight, the gradient of its mean, and the device type that holds the result."""

    @abc.abstractmethod
    def own_check(self) -> tuple[bool, str] | None:
        """The verdict of the framework's own check on one device, if it has such a check."""

    @abc.abstractmethod
    def operators(self, quick: bool) -> list[str]:
        """The names that `evaluate` takes."""

    @abc.abstractmethod
    def evaluate(self, op: str, dtype: str, gradient: bool, device: str, run_as: str) -> Evaluation:
        """Run the case's inputs, held as dtype `run_as`. Raises when the framework refuses."""

    @abc.abstractmethod
    def script(self, op: str, dtype: str, gradient: bool) -> str:
        """A program that repeats a case with nothing but the framework."""


def load(framework: str, device: str | None, imports: list[str] | None) -> Adapter:
    """Import the framework, then `imports`. `device` is None when no type in particular is expected."""
    module = importlib.import_module(f".{framework}_adapter", __name__)
    package = module.import_framework()
    for name in imports or ():
        importlib.import_module(name)
    adapter: Adapter = module.ADAPTER(package, device or "")
    adapter.imports = imports or []
    return adapter
