"""Keep secrets out of the matrix file, since its values are rendered, stored and published."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from harness.config.conditions import PLACEHOLDER
from harness.config.problems import Problems
from harness.matrix.model import CmakeRule, EnvRule, Target
from harness.redaction.patterns import MASK, doubtful_parts, is_secret
from harness.redaction.redactor import Redactor

_CITATIONS = ("source", "also_source", "reason", "description", "note")


def check_variables(target: Target, problems: Problems) -> None:
    settings: dict[str, Sequence[EnvRule | CmakeRule]] = {"env": target.env, "cmake": target.cmake}
    for key, rules in settings.items():
        for name, value in (item for rule in rules for item in rule.set.items()):
            check_setting(key, name, PLACEHOLDER.sub("$", value), problems)
            if key == "env" and name in target.pass_env:
                problems.error(name, f"env: {name} is in `pass_env` too; keep one of them")
    for name in (name for name in target.pass_env if name == "PATH"):
        problems.error(name, "pass_env: PATH would hide the cell's own Python; remove it")


def check_setting(key: str, name: str, value: str, problems: Problems) -> None:
    if is_secret(name, value):
        bare = name.partition(":")[0]
        problems.error(
            name,
            f"{key}: {name} holds a secret, and this value would be published; remove it, "
            f"set {bare} on the host, and pass it on with `pass_env: {bare}`",
        )


def tokens_in_urls(document: Any, problems: Problems) -> list[str]:
    """The parts of the document's URLs to mask. They may be tokens, but that is not certain."""
    found = []
    for value in _texts(document):
        if tokens := doubtful_parts(PLACEHOLDER.sub("_", value)):
            found += tokens
            problems.warn(
                value,
                f"{Redactor(values=tokens).text(value)} may hold a token, so rendered files and "
                f"reports show {MASK} in its place; the host's pip settings are a safer place for it",
            )
    return found


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in _CITATIONS or not isinstance(item, str):
                yield from _texts(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str) and "://" in value:
        yield value
