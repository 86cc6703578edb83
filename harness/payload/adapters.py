"""What a probe may ask of a framework.

An adapter derives from Adapter, and from the class of each further ability that its framework has.
"""

from __future__ import annotations

import abc
import importlib
import os
from dataclasses import dataclass
from typing import Any, Callable, ContextManager, Iterable, NamedTuple

from .garbage import lasting_objects
from .values import Array


class Fallback(NamedTuple):
    """One call that ran on the CPU in place of the device."""

    kernel: str
    bytes: int = 0
    """What it moved to the host, if the framework tells."""
    dtype: str = ""


def kernels_of(calls: Iterable[Fallback]) -> list[str]:
    return sorted({call.kernel for call in calls})


@dataclass
class Evaluation:
    """An operator's outputs, and the kernels that ran on the CPU in place of the device."""

    outputs: list[Array]
    fell_back: list[str]


class Adapter(abc.ABC):
    """`device` is the device type under test: the expected one, else the first registered."""

    device: str
    imports: list[str]

    def abilities(self) -> list[str]:
        """Override this where an ability depends on the framework's release."""
        return [name for name, ability in ABILITIES.items() if isinstance(self, ability)]

    def own_check(self) -> tuple[bool, str] | None:
        """The result of the framework's own check on one device, if it has such a check."""
        return None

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
    def watch_fallback(self) -> ContextManager[list[Fallback]]:
        """A list that, once the block ends, holds each call that fell back."""


class Inference(Adapter):
    """For a framework that cannot train. `verify` needs either this or Training."""

    @abc.abstractmethod
    def multiply(self, x: Array, weight: Array) -> tuple[Array, str]:
        """x @ weight on the device, and the device type that holds the result."""


class Tensors(Adapter):
    """Tensors that are made, moved and computed one operator at a time."""

    @abc.abstractmethod
    def use(self, device: str) -> None:
        """Make this the device that new work runs on, where the framework has such a notion."""

    @abc.abstractmethod
    def tensor(self, array: Array, device: str, trained: bool = False) -> Any:
        """A tensor with these values; with `trained`, a parameter."""

    @abc.abstractmethod
    def array(self, tensor: Any) -> Array:
        """A tensor's values, once the device has them."""


class Transfers(Tensors):
    @abc.abstractmethod
    def copy(self, tensor: Any, device: str) -> Any:
        """A copy on another device."""

    @abc.abstractmethod
    def move_in_place(self, tensor: Any) -> Any:
        """Ask for a tensor to be moved to the device that it is already on."""


class Training(Tensors):
    modes: tuple[str, ...]

    @abc.abstractmethod
    def train_step(self, mode: str, x: Array, weight: Array) -> tuple[Array, Array, str]:
        """x @ weight, the gradient of its mean, and the device type that holds the result."""

    @abc.abstractmethod
    def layers(self) -> Any:
        """The functions that models.py builds with."""

    @abc.abstractmethod
    def optimiser(self, weights: list[Any]) -> Callable[[Any], None]:
        """A function that takes one Adam step down a loss."""


class Distributed(Adapter):
    @abc.abstractmethod
    def join_group(self) -> str:
        """Join the other ranks, and name the backend."""

    @abc.abstractmethod
    def all_reduce(self, array: Array) -> Array:
        """The sum of every rank's array."""

    @abc.abstractmethod
    def parallel_check(self) -> None:
        """One data-parallel training step. Raises if it fails."""


class Profiling(Tensors):
    @abc.abstractmethod
    def profile(self, work: Callable[[], Any], path: str) -> None:
        """Write a Chrome trace of the work, with the device among the profiler's targets."""


class Operators(Adapter):
    def prepare_comparison(self, jit_compile: bool | None) -> dict[str, bool]:
        """Turn off the modes that trade exactness for speed. Returns the switches as they stand."""
        return {}

    @abc.abstractmethod
    def kernels(self, device: str) -> dict[str, list[str]]:
        """The kernels registered for a device type or for `cpu`, with their dtypes if known."""

    @abc.abstractmethod
    def has_operator(self, name: str) -> bool:
        """Whether the framework or a plugin defines an operator of this name."""

    @abc.abstractmethod
    def operators(self, quick: bool) -> list[str]:
        """The names that `evaluate` takes, the rarest last."""

    @abc.abstractmethod
    def evaluate(self, op: str, dtype: str, gradient: bool, device: str, run_as: str) -> Evaluation:
        """Run the case's inputs, held as dtype `run_as`. Raises when the framework refuses."""

    @abc.abstractmethod
    def script(self, op: str, dtype: str, gradient: bool) -> str:
        """A program that repeats a case with nothing but the framework."""


ABILITIES = {
    ability.__name__.lower(): ability
    for ability in (Inference, Tensors, Transfers, Training, Distributed, Profiling, Operators)
}


def module(framework: str) -> Any:
    """An adapter's module, which does not import its framework until asked.

    It has ADAPTER and import_framework(), and may have WATCH_ENVIRONMENT (the variables that make
    fallback visible) and IMPORT_ONLY (those of them to unset after the import). For Tensors it has
    one_card_environment(device). For Distributed it has rank_environment(device, rank, ports),
    where `ports` has one for each rank and one more.
    """
    return importlib.import_module(f".{framework}.adapter", __package__)


def import_all(framework: str, imports: list[str] | None) -> Any:
    with lasting_objects():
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
    os.environ.update(getattr(module(framework), "WATCH_ENVIRONMENT", {}))
    package = import_all(framework, imports)
    for name in getattr(module(framework), "IMPORT_ONLY", ()):
        os.environ.pop(name, None)
    adapter: Adapter = module(framework).ADAPTER(package, device or "")
    adapter.imports = imports or []
    return adapter


def count_devices(adapter: Adapter, note: object) -> int:
    """In the worker."""
    return adapter.device_count()
