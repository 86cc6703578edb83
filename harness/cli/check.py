"""cann-matrix check"""

from __future__ import annotations

import argparse
import os
import platform
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from harness.catalog.axes import canonical
from harness.catalog.catalog import Catalog
from harness.check.answer import exit_code
from harness.check.kernels import Registrations, from_cell, from_checkout
from harness.check.packages import gather_packages
from harness.check.releases import Table, known_traces
from harness.check.sandbox import ScriptTask
from harness.check.script import choose_framework, read_script
from harness.check.text import describe_answers
from harness.check.visible import find_visible
from harness.check.workflow import check_script, plan_check
from harness.cli.options import (
    add_shared,
    out_folder,
    print_json,
    run_options,
    users_catalog,
    value_of,
)
from harness.errors import InputError
from harness.matrix.load import load_settings
from harness.results.record import CellResult
from harness.results.storage import read_results


def _steps(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _variable(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise argparse.ArgumentTypeError(f"{name!r} is not a variable; write NAME=VALUE")
    if not has_value and name not in os.environ:
        raise argparse.ArgumentTypeError(f"{name} is not set here; write {name}=VALUE")
    return name, value if has_value else os.environ[name]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION]... SCRIPT [ARG]..."
    parser.epilog = (
        "exit codes: 0 no operator fell back, 1 an operator fell back "
        "or was rejected, 3 the check could not give an answer"
    )
    add = parser.add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    add("script", type=Path, metavar="SCRIPT", help="a Python script for PyTorch or Paddle")
    add(
        "arguments",
        nargs=argparse.REMAINDER,
        metavar="ARG",
        help="arguments that are passed to the script",
    )
    add("--chip", help="the chip to check for; can be repeated (default: 910b)", **many)
    add("--cann", metavar="VERSION", help="the CANN release (default: the newest recommended one)")
    add(
        "--plugin",
        metavar="VERSION",
        help="the version of torch-npu or paddle-custom-npu (default: the newest recommended one)",
    )
    add(
        "--python",
        metavar="VERSION",
        help="the Python version (default: 3.11, if the plugin supports it)",
    )
    add(
        "--framework",
        choices=("torch", "paddle"),
        help="the script's framework (default: the one that it imports)",
    )
    add(
        "--pip",
        metavar="REQUIREMENT",
        help="install this package for the script; can be repeated",
        **many,
    )
    add(
        "-r",
        "--requirements",
        type=Path,
        metavar="FILE",
        help="install the packages in this requirements file",
        **many,
    )
    add("--steps", type=_steps, metavar="N", help="stop after this many optimizer steps")
    add(
        "--time",
        type=value_of("duration"),
        default="5m",
        help="stop the script after this much time (default: 5m)",
    )
    add(
        "--mount",
        type=Path,
        metavar="PATH",
        help="let the script read this file or folder; can be repeated",
        **many,
    )
    add("--model-cache", action="store_true", help="let the script read your downloaded models")
    add("--online", action="store_true", help="let the script use the network")
    add(
        "--env",
        type=_variable,
        metavar="NAME[=VALUE]",
        help="set an environment variable for the script",
        **many,
    )
    add(
        "--results",
        type=Path,
        metavar="FILE",
        help="a results file with your own traces (default: that of the last run)",
    )
    add(
        "--kernels",
        type=Path,
        metavar="PATH",
        help="for Paddle, read the list of kernels from this plugin source folder or results.json",
    )
    add("--cell", default="", help="for Paddle, use the kernels of this probed cell")
    add("--all", action="store_true", help="list every operator")
    add_shared(parser, "cache", "engine", "pull", "fresh", "json", "verbose")


def execute(args: argparse.Namespace) -> int:
    script = read_script(args.script, args.arguments)
    framework = args.framework or choose_framework(script)
    packages = gather_packages(args.pip, args.requirements)
    known = _known(args, framework)
    catalog = users_catalog(args)
    chips, axes = _axes(args, catalog)
    if isinstance(known, Registrations) and known.id:
        chips = chips[:1]  # The answer is then about that plugin, and no chip.
    plan = plan_check(framework, chips, axes, catalog, load_settings(args.file))
    task = ScriptTask(
        script=script,
        framework=framework,
        visible=find_visible(script.path, args.mount, args.model_cache, args.cache),
        env=dict(args.env),
        steps=args.steps,
        time=args.time,
        online=args.online,
    )
    answers = check_script(plan, task, packages, known, run_options(args))
    if args.json:
        print_json({"script": str(args.script), "cells": [asdict(answer) for answer in answers]})
    else:
        print(f"\n{describe_answers(answers, args.all)}")
    return exit_code(answers)


def _axes(args: argparse.Namespace, catalog: Catalog) -> tuple[list[str], dict[str, str]]:
    def checked(axis: str, value: str) -> str:
        try:
            return (
                str(Version(value)) if axis == "plugin" else canonical(axis, value, catalog.names)
            )
        except InvalidVersion:
            raise InputError(f"--plugin: {value!r} is not a version; write it like 2.9.0") from None
        except ValueError as error:
            raise InputError(f"--{axis}: {error}") from None

    chips = [chip for text in args.chip or ["910b"] for chip in re.split("[,\uff0c]", text)]
    given = {"cann": args.cann, "plugin": args.plugin, "python": args.python}
    axes = {a: checked(a, v) for a, v in {**given, "arch": platform.machine()}.items() if v}
    names = (catalog.names.soc(chip) or checked("chip", chip) for chip in chips)
    return list(dict.fromkeys(names)), axes


def _known(args: argparse.Namespace, framework: str) -> Table | Registrations | None:
    last = out_folder(args) / "results.json"
    if framework == "torch":
        if args.kernels or args.cell:
            raise InputError("--kernels and --cell are for Paddle; leave them out")
        return known_traces(_cells(args.results or last) if args.results or last.exists() else [])
    if args.kernels and args.kernels.is_dir() and not (args.kernels / "results.json").exists():
        return from_checkout(args.kernels)
    if args.kernels or args.results or args.cell:
        place = args.kernels or args.results or last
        return from_cell(_cells(place), args.cell, str(place))
    return None


def _cells(place: Path) -> list[CellResult]:
    return read_results(place / "results.json" if place.is_dir() else place).cells
