"""What a probe may ask of a framework. Each framework has one adapter."""

from __future__ import annotations

import abc
import importlib
import os
from dataclasses import dataclass
from typing import Any, Callable, ContextManager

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
    def use(self, device: str) -> None:
        """Make this the device that new work runs on, where the framework has such a notion."""

    @abc.abstractmethod
    def tensor(self, array: Array, device: str, trained: bool = False) -> Any:
        """A tensor with these values; with `trained`, a parameter."""

    @abc.abstractmethod
    def array(self, tensor: Any) -> Array:
        """A tensor's values, once the device has them."""

    @abc.abstractmethod
    def copy(self, tensor: Any, device: str) -> Any:
        """A copy on another device."""

    @abc.abstractmethod
    def layers(self) -> Any:
        """The functions that models.py builds with."""

    @abc.abstractmethod
    def optimiser(self, weights: list[Any]) -> Callable[[Any], None]:
        """A function that takes one Adam step down a loss."""

    @abc.abstractmethod
    def join_group(self) -> str:
        """Join the other ranks, and name the backend."""

    @abc.abstractmethod
    def all_reduce(self, array: Array) -> Array:
        """The sum of every rank's array."""

    @abc.abstractmethod
    def parallel_check(self) -> None:
        """One data-parallel training step. Raises if it fails."""

    @abc.abstractmethod
    def profile(self, work: Callable[[], Any], path: str) -> None:
        """Write a Chrome trace of the work, with the device among the profiler's targets."""

    @abc.abstractmethod
    def has_operator(self, name: str) -> bool:
        """Whether the framework or a plugin defines an operator of this name."""

    @abc.abstractmethod
    def operators(self, quick: bool) -> list[str]:
        """The names that `evaluate` takes."""

    @abc.abstractmethod
    def evaluate(self, op: str, dtype: str, gradient: bool, device: str, run_as: str) -> Evaluation:
        """Run the case's inputs, held as dtype `run_as`. Raises when the framework refuses."""

    @abc.abstractmethod
    def script(self, op: str, dtype: str, gradient: bool) -> str:
        """A program that repeats a case with nothing but the framework."""


def module(framework: str) -> Any:
    """An adapter's module, which does not import its framework until asked.

    It has ADAPTER, WATCH_ENVIRONMENT (what makes fallback visible), import_framework(),
    one_card_environment(device), and rank_environment(device, rank, ports), where
    `ports` has one for each rank and one more.
    """
    return importlib.import_module(f".{framework}_adapter", __name__)


def import_all(framework: str, imports: list[str] | None) -> Any:
    package = module(framework).import_framework()
    for name in imports or ():
        importlib.import_module(name)
    return package


def first_visible_card() -> dict[str, str]:
    """Confines CANN to one of the cards that this process may use."""
    name = "ASCEND_RT_VISIBLE_DEVICES"
    return {name: os.environ.get(name, "0").split(",")[0]}


def load(framework: str, device: str | None, imports: list[str] | None) -> Adapter:
    """`device` is None when no type in particular is expected."""
    watching = module(framework).WATCH_ENVIRONMENT
    os.environ.update(watching)
    package = import_all(framework, imports)
    # With GLOG_vmodule set, Paddle frees a string twice as it exits. A worker never exits that way,
    # but the processes that a user's script starts do.
    os.environ.pop("GLOG_vmodule", None)
    adapter: Adapter = module(framework).ADAPTER(package, device or "")
    adapter.imports = imports or []
    return adapter
