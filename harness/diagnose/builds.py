"""Explain a failed build from the kind of its first error, and from who owns that error's subject."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from harness.catalog.catalog import Catalog
from harness.config.fields import as_list
from harness.decoding import TYPED_LOADER
from harness.diagnose.log_lines import Quote, shorten
from harness.diagnose.ranking import Observations, facts_of
from harness.diagnose.signatures import load_signatures
from harness.executor.build_errors import BuildError, first_error
from harness.files import DATA
from harness.messages import joined, message, translated
from harness.results.record import Cause

_MORE_FATAL = 4
_UNNAMED = ("the code that the error names", "\u62a5\u9519\u4e2d\u63d0\u5230\u7684\u4ee3\u7801")
_FAILURE = re.compile(r"\berror\b|Error|ERROR|[Ff]ailed|undefined reference")
_LAST_LINES = 3
_BESIDE = 600
_IN_CODE = ("name", "signature", "symbol")
_NOTE = re.compile(r"([^\s:]+):\d+(?::\d+)?: +(?:note|\u9644\u6ce8)[:\uff1a](?! in )")
_LIBRARY = re.compile(r"^-l(.+)|(?:^|/)lib([^/]+?)\.(?:so|a)[\d.]*$")
_NEXT_ERROR = re.compile(r": (?:fatal )?error: ")


@dataclass(frozen=True)
class Owner:
    """Patterns for what belongs to one part of the stack. build_causes.yaml describes them."""

    files: str = ""
    names: str = ""
    installed: str = ""
    tree: str = ""


@dataclass(frozen=True, kw_only=True)
class Rule:
    kind: list[str]
    owner: list[str]
    subject: str = ""
    says: str = ""
    place: str = ""
    notes: str = ""
    near: str = ""
    unless: str = ""
    after: str = ""
    cause: str = ""
    possible: bool = False
    summary: list[str] = field(default_factory=list)
    fix: list[str] = field(default_factory=list)

    def applies(self, error: BuildError, owner: str, earlier: Sequence[BuildError]) -> bool:
        around = error.before + error.after
        tests = (
            (self.subject, error.subject),
            (self.says, error.message),
            (self.place, error.place),
            (self.notes, _with_notes(error)),
            (self.near, around),
        )
        return (
            error.kind in self.kind
            and (not self.owner or owner in self.owner)
            and all(not pattern or re.search(pattern, text) for pattern, text in tests)
            and not (self.unless and re.search(self.unless, around))
            and (not self.after or any(other.kind == self.after for other in earlier))
        )


class Table(NamedTuple):
    owners: dict[str, Owner]
    rules: list[Rule]
    packages: dict[str, list[str]]
    cores: dict[str, str]


@functools.cache
def load_table() -> Table:
    data: dict[str, Any] = yaml.load((DATA / "build_causes.yaml").read_bytes(), TYPED_LOADER)
    owners = {
        name: Owner(**{key: "".join(pattern.split()) for key, pattern in entry.items()})
        for name, entry in data["owners"].items()
    }
    rules = [
        Rule(**{**rule, "kind": as_list(rule["kind"]), "owner": as_list(rule.get("owner", []))})
        for rule in data["rules"]
    ]
    return Table(owners, rules, data["packages"], data["cores"])


def _with_notes(error: BuildError) -> str:
    """The error and what the compiler adds to it, up to its next error."""
    following = _NEXT_ERROR.search(error.after, len(error.message))
    return error.after[: following.start() if following else None]


def _bare(subject: str) -> str:
    """A library's name without -l, its folder and its suffix. Any other subject stays as it is."""
    library = _LIBRARY.search(subject)
    return library[1] or library[2] if library else subject


def owner_of(error: BuildError) -> str:
    """Name the part of the stack that the error is about. It is empty for the project's own code."""
    owners = load_table().owners
    # A linker's error has no place, but the objects and the target beside it say what is built.
    built = (
        error.before[-_BESIDE:] + error.after[:_BESIDE] if error.kind == "symbol" else error.place
    )
    for name, owner in owners.items():
        if error.kind in _IN_CODE:
            is_named = owner.names and re.match(owner.names, error.subject.lstrip(":"))
        else:
            is_named = owner.files and re.search(owner.files, _bare(error.subject), re.IGNORECASE)
        is_built = owner.tree and re.search(owner.tree, built) and "-packages/" not in built
        if is_named and not is_built:
            return name
    if error.tool != "compiler":
        return ""
    # A call that does not fit is reported where it is made, with a note at the declaration.
    declared = _NOTE.findall(_with_notes(error))[:1] if error.kind == "signature" else []
    for place in (error.place, *declared):
        for name, owner in owners.items():
            if owner.installed and re.search(owner.installed, place):
                return name
    return ""


def _rule_for(error: BuildError, errors: Sequence[BuildError]) -> Rule | None:
    owner, earlier = owner_of(error), errors[: errors.index(error)]
    return next((rule for rule in load_table().rules if rule.applies(error, owner, earlier)), None)


def _suspects(errors: Sequence[BuildError]) -> list[BuildError]:
    """List the errors that may explain the failure, best first."""
    first = first_error(errors)
    if first and first.tool in ("compiler", "linker"):
        # A library that another one needs is reported before the symbols that it would define.
        earlier = errors[: errors.index(first)] if first.kind == "symbol" else []
        return [*(error for error in earlier if error.kind == "library"), first]
    # A script often reports only that a step failed, and the step's own message is beside it.
    others = [error for error in errors if error is not first]
    return [*([first] if first else []), *sorted(others, key=lambda error: error.incidental)]


def _has_stopped(error: BuildError, has_failed: bool, is_explained: bool) -> bool:
    """Whether a build ended at an error that it might have survived, such as a missing command."""
    if "Successfully " in error.after:
        return False
    if error.after.strip().count("\n") < _LAST_LINES and not is_explained:
        return True
    return (has_failed or error.in_build) and bool(_FAILURE.search(error.after, 0, 2 * _BESIDE))


def _quote(error: BuildError) -> Quote:
    start = max(error.summary.find(error.after[:20].partition("\n")[0]), 0)
    return Quote(error.log, error.line, shorten(error.summary, start / len(error.summary)))


def with_first_error(fatal: list[Quote], error: BuildError | None) -> list[Quote]:
    """Make sure that the fatal lines include the error that stopped a build."""
    if not error or error.tool == "script":
        return fatal
    first = _quote(error)
    others = [quote for quote in fatal if quote[:2] != first[:2]]
    return sorted([first, *others[:_MORE_FATAL]])


def _fix(rule: Rule, error: BuildError, catalog: Catalog | None) -> str:
    table = load_table()
    own = load_signatures().causes[rule.cause].fixes[-1]
    subject = shorten(error.subject, 0)[:120]
    texts = zip(rule.fix or (own.text, own.zh), _UNNAMED, strict=True)
    english, chinese = (text.replace("{subject}", subject or other) for text, other in texts)
    parts = [translated(english, chinese)]
    if rule.cause == "missing-build-tool":
        known = (v for k, v in table.packages.items() if re.search(k, _bare(error.subject), re.I))
        if packages := next(known, None):
            parts.append(message("diagnose.system_package", apt=packages[0], dnf=packages[1]))
    core = re.search(r"dav[-_]([a-z]\d{3})", _with_notes(error))
    if rule.cause == "unsupported-chip" and core and core[1] in table.cores:
        parts.insert(0, message("diagnose.core", core=core[0], chip=table.cores[core[1]]))
    if rule.cause == "no-wheel-for-python" and catalog:
        parts += _pythons(error.subject, catalog)
    return joined(" ", parts)


def _pythons(requirement: str, catalog: Catalog) -> list[str]:
    """Say which Pythons have a wheel of a pinned release, if the catalog knows it."""
    name, _, version = requirement.replace("_", "-").lower().partition("==")
    targets = [key for key, product in catalog.products.items() if product.target.package == name]
    pairs = (p for p in catalog.data.pairs if p.for_ in targets and p.plugin == version)
    pythons = dict.fromkeys(py for pair in pairs for py in pair.python if pair.has_wheel(py))
    listed = ", ".join(pythons)
    return [message("diagnose.pythons", requirement=requirement, pythons=listed)] if listed else []


def _cause(rule: Rule, error: BuildError, logs: Sequence[str], catalog: Catalog | None) -> Cause:
    fault = load_signatures().causes[rule.cause]
    return Cause(
        cause=rule.cause,
        summary=translated(*rule.summary) if rule.summary else fault.summary,
        confidence="possible" if rule.possible else "likely",
        evidence=[_quote(error).text],
        lines=[error.line],
        files=[logs[error.log]] if len(logs) > 1 else [],
        fix=_fix(rule, error, catalog),
    )


def add_build_cause(
    causes: list[Cause],
    errors: Sequence[BuildError],
    seen: Observations,
    catalog: Catalog | None,
) -> list[Cause]:
    """Put the cause of the build's first error among those that the signatures found."""
    faults, logs, facts = load_signatures().causes, seen.logs, facts_of(seen)
    is_other_host = "other-host" in facts and "ascend" not in facts
    first = first_error(errors)
    sure = [cause for cause in causes if cause.confidence == "likely"]
    for error in _suspects(errors):
        rule = _rule_for(error, errors)
        if not rule or (error.incidental and not _has_stopped(error, bool(first), bool(causes))):
            continue

        def position(cause: Cause) -> tuple[int, int]:
            return logs.index(cause.files[0]) if cause.files else 0, cause.lines[0]

        # What went wrong earlier is the root. So is a fault of the host, such as a full disk.
        here = (error.log, error.line)
        roots = [
            cause
            for cause in sure
            if position(cause) < here or (faults[cause.cause].any_host and position(cause) == here)
        ]
        if not rule.cause or (is_other_host and not faults[rule.cause].any_host):
            return roots
        own = _cause(rule, error, logs, catalog)
        read = {(other.log, other.line) for other in errors}
        later = [cause for cause in sure if cause not in roots and position(cause) not in read]
        ranked = {cause.cause: cause for cause in (*roots, own, *later)}
        return list({**ranked, own.cause: own}.values())
    # A guess from a phrase is no better than the error itself.
    is_read = first and (first.tool == "installer" or (first.tool == "compiler" and first.in_build))
    return sure if is_read else causes
