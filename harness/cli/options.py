"""The kinds of value that options take, and the options that several commands share."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import platformdirs
from click import option
from click.core import ParameterSource
from click.shell_completion import CompletionItem

from harness.errors import HarnessError, suggest

if TYPE_CHECKING:
    from harness.pipeline.session import Options
    from harness.plan.plan import Job, Plan

T = TypeVar("T")
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
flag = functools.partial(option, is_flag=True)
repeated = functools.partial(option, multiple=True)


@dataclass(eq=False)
class Value(click.ParamType):  # type: ignore[type-arg]  # Older releases of click are not generic.
    """A kind of value. `parse` raises ValueError with the remedy, and `known` gives completions."""

    name: str
    parse: Callable[[str], Any] = str
    known: Callable[[Mapping[str, Any]], Iterable[str]] | None = None
    """It is given the options that have been typed so far. Without it, FILE and DIR are completed."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parse(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        if self.name in ("file", "dir", "path"):
            return [CompletionItem(incomplete, type="dir" if self.name == "dir" else "file")]
        with contextlib.suppress(HarnessError, OSError):  # The command itself will report it.
            known = self.known(ctx.params) if self.known else ()
            return [CompletionItem(value) for value in known if value.startswith(incomplete)]
        return []


def whole(lowest: int, highest: int | None = None) -> Value:
    def parse(text: str) -> int:
        if text.isdecimal() and lowest <= int(text) <= (highest or int(text)):
            return int(text)
        limits = f"from {lowest} to {highest}" if highest else f"above {lowest - 1}"
        raise ValueError(f"{text!r} is not a whole number {limits}")

    return Value("n", parse)


def named(aliases: Callable[[], Mapping[str, str]]) -> Value:
    """A name or one of its aliases, which are read from the catalog only when they are needed."""

    def parse(text: str) -> str:
        if text.lower() not in (names := aliases()):
            raise ValueError(f"unknown name {text!r}; {suggest(text, names)}")
        return names[text.lower()]

    return Value("name", parse, lambda _: dict.fromkeys(aliases().values()))


def _quantity(kind: str, text: str) -> Any:
    """Read a size or a duration, as it is written in the matrix file."""
    from harness.config import fields

    return getattr(fields, kind)(text)


def _card_memory(text: str) -> int:
    """A label is always in gigabytes, so a plain number is too."""
    try:
        return int(_quantity("size", f"{text}g" if text.strip().isdecimal() else text))
    except ValueError:
        raise ValueError(f"{text!r} is not the size on a card's label; write it like 32g") from None


def _labels(_: object) -> Iterable[str]:
    from harness.catalog.load import load_catalog
    from harness.catalog.memory import format_label

    chips = load_catalog().data.chips.values()
    return map(format_label, sorted({card.label for chip in chips for card in chip.cards}))


def _chips(_: object) -> Iterable[str]:
    from harness.catalog.names import built_in_names

    return built_in_names().chips


def _releases(_: object) -> Iterable[str]:
    from harness.catalog.load import load_catalog

    return [str(release.cann) for release in load_catalog().data.releases]


FILE, DIR, PATH = (
    Value(name, lambda text: Path(os.path.expanduser(text))) for name in ("file", "dir", "path")
)
SIZE, DURATION = (Value(kind, functools.partial(_quantity, kind)) for kind in ("size", "duration"))
CHIP, CANN = Value("chip", known=_chips), Value("version", known=_releases)
CARD_MEMORY = Value("size", _card_memory, _labels)

# Each is known by the name of the parameter that it fills.
_SHARED: dict[str, Decorator] = {
    "file": option("-f", "--file", type=FILE, default="matrix.yaml", help="The matrix file."),
    "select": repeated(
        "--select",
        metavar="AXIS=VALUE",
        help="Use only the cells that match; can be repeated. AXIS may also be target or id, "
        "and VALUE may be a range.",
    ),
    "at": option(
        "--at",
        metavar="COMMIT|AXIS=VALUE",
        help="Use this commit of the source, or this value of an axis, in place of the cell's own.",
    ),
    "out": option("--out", type=DIR, default="reports", help="The output folder."),
    "history": option(
        "--history", type=DIR, help="The history of runs. By default it is in the output folder."
    ),
    "retries": option(
        "--retries",
        type=whole(0, 5),
        default=0,
        help="Retry a failed cell up to N times. If it then passes, it is marked as flaky.",
    ),
    "require": option(
        "--require",
        type=click.Choice(["inspected", "traced", "built", "degraded", "verified"]),
        help="Exit with 1 unless every selected cell that is not unsupported got at least this far.",
    ),
    "wheel_dir": option(
        "--wheel-dir",
        type=DIR,
        help="Collect the wheels that passing cells built, under distinct names, with SHA256SUMS.",
    ),
    "cache": option(
        "--cache",
        type=DIR,
        default=platformdirs.user_cache_dir("cann-matrix"),
        envvar="CANN_MATRIX_CACHE",
        show_envvar=True,
        help="The cache folder.",
    ),
    "cache_size": option(
        "--cache-size",
        type=SIZE,
        default="50g",
        envvar="CANN_MATRIX_CACHE_SIZE",
        show_envvar=True,
        help="The size limit for the cache and its volumes.",
    ),
    "engine": option(
        "--engine",
        type=click.Choice(["auto", "docker", "local"]),
        default="auto",
        help="Where stages run. auto uses Docker, or local if no Docker daemon answers.",
    ),
    "pull": option(
        "--pull",
        type=click.Choice(["missing", "always", "never"]),
        default="missing",
        help="When to pull a base image from its registry.",
    ),
    "jobs": option(
        "--jobs",
        type=whole(1, 1024),
        help="How many stages run at once. The default is one for each core, up to 8.",
    ),
    "fresh": flag("--fresh", help="Reuse nothing, and resolve package versions again."),
    "emulate": flag("--emulate", help="Also run cells of another architecture, under emulation."),
    "without_cards": flag("--without-cards", help="Also build for chips that this host lacks."),
    "accept_licence": flag(
        "--accept-cann-licence",
        "--accept-cann-license",
        "accept_licence",
        envvar="CANN_MATRIX_ACCEPT_LICENCE",
        show_envvar=True,
        help="Accept Huawei's licence, so that CANN can be downloaded and installed.",
    ),
    "trace": flag(
        "--no-trace",
        "trace",
        callback=lambda _context, _option, is_given: not is_given,
        help="Do not trace torch-npu where there is no card.",
    ),
    "verbose": flag("-v", "--verbose", help="Print the output of each stage while it runs."),
    "as_json": flag("--json", "as_json", help="Print JSON on stdout."),
}
# What every command takes that runs stages, and what is added for a cell with CANN.
ENGINE = ("cache", "cache_size", "engine", "pull", "jobs", "fresh", "emulate", "verbose")
CARDS = ("without_cards", "accept_licence")


def together(*options: Decorator) -> Decorator:
    """Join several options into one decorator."""
    return lambda command: functools.reduce(lambda inner, add: add(inner), options[::-1], command)


def shared(*names: str) -> Decorator:
    return together(*(_SHARED[name] for name in names))


def is_typed(name: str) -> bool:
    """Whether the user gave this option, even with its default value."""
    return click.get_current_context().get_parameter_source(name) == ParameterSource.COMMANDLINE


def fill(request: type[T], given: Mapping[str, Any]) -> T:
    """Make a dataclass from the options that have the names of its fields."""
    names = {field.name for field in fields(request)}  # type: ignore[arg-type]
    return request(**{name: value for name, value in given.items() if name in names})


def run_options(given: Mapping[str, Any]) -> Options:
    """A command with no --out works in a temporary folder, which replaces the one given here."""
    from harness.pipeline.session import Options

    # These ask for builds, which a plain run makes only for the chips that the host has.
    builds = given.get("require") == "built" or given.get("wheel_dir")
    return fill(Options, {"out": Path(), **given, **({"without_cards": True} if builds else {})})


def load_selection(file: Path, selectors: Iterable[str]) -> tuple[Plan, list[Job]]:
    from harness.matrix.cells import select
    from harness.plan.plan import make_plan

    plan = make_plan(file)
    for warning in plan.warnings:
        tell(warning)
    return plan, select(plan.jobs, selectors)


def tell(text: str) -> None:
    """Print what is not the command's answer."""
    print(text, file=sys.stderr, flush=True)


def print_json(value: Any, compact: bool = False) -> None:
    """Indenting is several times slower. GitHub Actions would take `##[` for a command."""
    print(json.dumps(value, indent=None if compact else 1).replace("##[", r"#\u0023["))
