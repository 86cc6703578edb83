"""A target's rules and placeholders, as they come out for one cell."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from packaging.utils import canonicalize_name

from harness.catalog.axes import compile_when
from harness.catalog.catalog import Catalog
from harness.config.conditions import PLACEHOLDER, SOC, Axes, Rule, Test, matches
from harness.config.fields import shown
from harness.config.problems import Problems
from harness.errors import suggest
from harness.matrix.model import ChoiceRule, CmakeRule, EnvRule, ListRule, PackageRule, Target
from harness.matrix.requirements import check_requirement
from harness.matrix.secrets import check_setting

_OS_PACKAGE = re.compile(r"[A-Za-z0-9][\w.+:~=/*-]*", re.ASCII)

R = TypeVar("R", bound=Rule)


def _by_name(placeholder: str) -> str | None:
    """The remedy for a placeholder that GitHub Actions would fill."""
    kind, _, name = placeholder.partition(".")
    if kind not in ("secrets", "env", "vars"):
        return None
    return f"set {name} on the host, and pass it on with `pass_env: {name}`"


@dataclass(frozen=True)
class CellRules:
    target: Target
    axes: Axes
    """With `target`."""
    catalog: Catalog
    problems: Problems
    tests: dict[int, dict[str, Test]]
    """The compiled conditions by the id of their rule, which the cells of a target share."""

    def applying(self, rules: Sequence[R]) -> Iterator[R]:
        for rule in rules:
            if id(rule) not in self.tests:
                self.tests[id(rule)] = compile_when(rule.when, self.catalog.names)
            if matches(self.tests[id(rule)], self.axes):
                yield rule

    def fill(self, text: str) -> str:
        if "${{" not in text:
            return str(text)
        return str(PLACEHOLDER.sub(lambda match: self._value(match[1], text), text))

    def _value(self, axis: str, where: str) -> str:
        if axis == SOC and "chip" in self.axes:
            return self.catalog.soc(self.axes)
        if axis == "framework_version" and {"cann", "plugin"} <= set(self.axes):
            return self.catalog.framework_version(self.target.catalog, self.axes)
        if axis.endswith("_version") and {"cann", "plugin"} <= self.axes.keys():
            package = canonicalize_name(axis.removesuffix("_version"))
            version = self.catalog.paired_version(self.target.catalog, self.axes, package)
            if version and axis not in self.axes:
                return version
        if axis not in self.axes:
            message = f"${{{{ {axis} }}}}: a cell of {self.axes['target']!r} has no such axis"
            self.problems.error(where, f"{message}; {_by_name(axis) or suggest(axis, self.axes)}")
        return self.axes.get(axis, "0")

    def script(self, key: str, command: str) -> str:
        if match := PLACEHOLDER.search(command):
            remedy = f'pass it as data with `env: {{NAME: "{match[0]}"}}` and use "$NAME"'
            remedy = _by_name(match[1]) or remedy
            self.problems.error(command, f"{key}: {match[0]} would be run as code; {remedy}")
        return str(command)

    def choose(self, rules: Sequence[ChoiceRule]) -> str:
        return ["", *(rule.use for rule in self.applying(rules))][-1]

    def additions(self, rules: Sequence[ListRule], form: str, complaint: str) -> tuple[str, ...]:
        written = [item for rule in self.applying(rules) for item in rule.add]
        for item in written:
            if not re.fullmatch(form, self.fill(item)):
                self.problems.error(item, complaint.format(shown(item)))
        return tuple(map(self.fill, written))

    def settings(self, key: str, rules: Sequence[EnvRule | CmakeRule]) -> Iterator[tuple[str, str]]:
        for rule in self.applying(rules):
            for name, written in rule.set.items():
                if (value := self.fill(written)) != written:  # An axis may have given it a secret.
                    check_setting(key, name, value, self.problems)
                yield str(name), value

    def packages(
        self, rules: Sequence[PackageRule], scope: str, kind: str, first: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """A later entry for a package replaces an earlier one."""
        chosen = {self.package_name(kind, item): str(item) for item in first}
        for rule in self.applying(rules):
            if rule.for_ == scope:
                for item in rule.remove:
                    chosen.pop(self.package_name(kind, item), None)
                chosen |= {self.package_name(kind, item): self.fill(item) for item in rule.install}
        return tuple(chosen.values())

    def package_name(self, kind: str, written: str) -> str:
        text = self.fill(written)
        if kind != "apt":
            return check_requirement(kind, text, written, self.problems)
        if not _OS_PACKAGE.fullmatch(text):
            self.problems.error(written, f"apt: {text!r} is not a package name; list one per item")
        return text.partition("=")[0]
