"""Live signatures, against a baseline: is a public call gone, or is its signature incompatible?"""

from __future__ import annotations

import importlib
import inspect
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator

from ..adapters import Adapter, Operators
from ..parameters import OPERATOR, UNREADABLE, breaks, parameters, read_baseline
from ..records import artifact, conclude, skipped
from ..sentences import listed, message
from ..worker import Note, Worker

if TYPE_CHECKING:
    from ..schema import ApiRecord, ChangedCall, Options, Request


def run(request: Request, options: Options) -> ApiRecord:
    baseline = (
        read_baseline(json.loads(Path(options["baseline"]).read_bytes()))
        if options["baseline"]
        else {}
    )
    modules = options["modules"] or request["imports"] or [request["framework"]]
    with Worker(request) as worker:
        live = worker.call(survey, options["timeout"], modules=modules, names=list(baseline))
    artifact("api.json").write_text(json.dumps(live, indent=1, sort_keys=True), encoding="utf-8")
    if not baseline:
        summary = message("probe.api.no-baseline", count=len(live))
        return {**skipped(summary), "signatures": len(live)}
    removed = sorted(set(baseline) - set(live))
    differing: dict[str, ChangedCall] = {
        name: {"was": was, "now": live[name], "breaks": breaks(was, live[name])}
        for name, was in baseline.items()
        if name in live
        and UNREADABLE not in (was, live[name])
        and parameters(was) != parameters(live[name])
    }
    broken = [name for name, change in differing.items() if change["breaks"]]
    faults = [
        message(key, names=listed(names, 3))
        for key, names in (("probe.api.removed", removed), ("probe.api.changed", broken))
        if names
    ]
    return {
        **conclude(faults, message("probe.api.compatible", count=len(baseline))),
        "signatures": len(live),
        "compared": len(baseline),
        "removed": removed,
        "changed": differing,
        "added": sorted(set(live) - set(baseline)),
    }


def survey(adapter: Adapter, note: Note, modules: list[str], names: list[str]) -> dict[str, str]:
    """In the worker: the modules' public calls, and each of the named ones that exists."""
    found: dict[str, str] = {}
    for module in modules:
        found.update(_public(module, importlib.import_module(module), set()))
    for name in names:
        if name.startswith(OPERATOR):
            if not isinstance(adapter, Operators) or adapter.has_operator(name[len(OPERATOR) :]):
                found[name] = UNREADABLE
            continue
        thing = _resolve(name)
        if thing is not None:
            found[name] = _signature(thing)
    return found


def _public(name: str, module: Any, seen: set[str]) -> Iterator[tuple[str, str]]:
    seen.add(name)
    exported = getattr(module, "__all__", None)
    for member, thing in sorted(vars(module).items()):
        dotted = f"{name}.{member}"
        if member.startswith("_"):
            continue
        if inspect.ismodule(thing):
            if thing.__name__ == dotted and dotted not in seen:
                yield from _public(dotted, thing, seen)
        elif callable(thing) and (
            member in exported
            if exported is not None
            else getattr(thing, "__module__", None) == name
        ):
            yield dotted, _signature(thing)


def _resolve(name: str) -> Any:
    thing = None
    parts = name.split(".")
    for depth, part in enumerate(parts, 1):
        try:
            thing = (
                getattr(thing, part)
                if depth > 1 and hasattr(thing, part)
                else importlib.import_module(".".join(parts[:depth]))
            )
        except Exception:  # A module may raise anything as it is imported.
            return None
    return thing


def _signature(thing: Any) -> str:
    try:
        return re.sub(r" at 0x[0-9a-f]+", "", str(inspect.signature(thing)))
    except (TypeError, ValueError):
        return UNREADABLE
