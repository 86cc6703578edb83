"""Rules that are valid YAML, but that would do nothing or not what was meant."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from harness.catalog.axes import compile_test
from harness.catalog.names import Names
from harness.config.conditions import PLACEHOLDER, is_range
from harness.config.document import Text
from harness.config.fields import shown
from harness.config.problems import Problems
from harness.errors import closest, suggest
from harness.matrix.cells import Cell
from harness.matrix.model import RULE_KEYS, Target
from harness.matrix.targets import rules

_CLOSED_AXES = ("arch", "chip")  # A slip in these is an unknown value, and is reported as that.


def check_rules(
    targets: Mapping[str, Target], cells: Sequence[Cell], names: Names, problems: Problems
) -> None:
    taken: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in cells:
        for axis, value in {"target": cell.target, **cell.axes}.items():
            taken[axis][value] = None
    for name in taken["target"]:
        target = targets[name]
        _check_effects(target, problems)
        for word in (word for rule in target.make for word in rule.add):
            _check_make(word, problems)
        for axis, patterns in (item for rule in rules(target) for item in rule.when.items()):
            is_declared = axis in target.axes and target.axes[axis].values
            if axis in taken and axis not in _CLOSED_AXES and not is_declared:
                for pattern in patterns:
                    _check_value(axis, pattern, list(taken[axis]), names, problems)


def check_build_keys(written: Any, targets: Mapping[str, Target], problems: Problems) -> None:
    """Keys that the target's way to its wheel leaves unused. It may inherit such keys freely."""
    for name, own in _mapping(_mapping(written).get("targets")).items():
        if name not in targets:
            continue
        target, build = targets[name], _mapping(_mapping(own).get("build"))
        unused = [key for key in _mapping(own) if key in ("repair", "label")]
        if target.wheel:
            for key in (*unused, *(key for key in build if key == "before")):
                text = f"{key}: target {shown(name)} has a ready `wheel`, which is used as it is"
                problems.error(key, f"{text}; remove this key, or give a `source`")
        elif not target.build.wheel:
            for key in unused:
                text = f"{key}: target {shown(name)} has `wheel: false`, so it builds no wheel"
                problems.error(key, f"{text}; remove one of the two")
            if target.build.tool == "pip" and "wheel" in build:
                remedy = "remove `wheel: false`, or build with cmake or a `command`"
                problems.error(build["wheel"], f"build: pip always builds a wheel; {remedy}")


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _check_effects(target: Target, problems: Problems) -> None:
    for key in (key for key in RULE_KEYS if key != "unsupported"):
        for rule in getattr(target, key):
            if rule.when and rule.model_fields_set <= {"when", "for_"}:
                action = next(name for name in type(rule).model_fields if name != "when")
                problems.error(
                    next(iter(rule.when)),
                    f"{key}: this rule has `when` but no `{action}`, so it does nothing; "
                    f"if `{action}` is on the next line, remove the dash before it",
                )


def _check_value(
    axis: str, pattern: str, values: list[str], names: Names, problems: Problems
) -> None:
    is_users = isinstance(pattern, Text) and pattern.file == problems.file
    if not is_users or is_range(pattern) or any(map(compile_test(axis, [pattern], names), values)):
        return
    text = f"when: no cell has {axis}: {shown(pattern)}, so this value never matches"
    guess = closest(pattern, values)
    if "," in pattern:
        problems.error(pattern, f"{text}; write a list as [a, b]")
    elif guess and abs(len(guess) - len(pattern)) < 2 and not re.search(r"\d", pattern):
        remedy = f"did you mean {guess!r}? If not, list the values of {axis} in the target's `axes`"
        problems.error(pattern, f"{text}; {remedy}")
    else:
        problems.warn(pattern, f"{text}; {suggest(pattern, values)}")


def _check_make(argument: str, problems: Problems) -> None:
    """`CFLAGS=-O2 -g` is one argument. Anything else with a space is probably several."""
    first, *others = PLACEHOLDER.sub("x", argument).split() or [""]
    if not others or ("=" in first and all(word.startswith("-") for word in others)):
        return
    text = f"make: {shown(argument)} is passed as one argument; write several as a list, [A=1, B=2]"
    if isinstance(argument, Text) and argument.is_plain:
        problems.error(argument, f"{text}, or put quotes around one that has spaces")
    elif any(re.match(r"\w+=", word) for word in others):
        problems.warn(argument, text)
