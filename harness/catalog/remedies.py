"""What to write in place of a call that falls back or is rejected. See data/remedies.yaml."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from harness import files
from harness.catalog.model import Pattern
from harness.config.document import load_document
from harness.config.fields import Many, Number, Prose, Section, Word, one_of, scalar, shown, text
from harness.config.problems import Problems

BUILT_IN = files.DATA / "remedies.yaml"


def _code(value: Any) -> str:
    try:
        ast.parse(text(value))
    except SyntaxError as error:
        raise ValueError(f"{shown(value)} is not valid Python: {error.msg}") from None
    return text(value).strip()


Code = Annotated[str, scalar(_code)]


class Case(NamedTuple):
    """What is known of a finding. An empty field meets no condition on that field."""

    op: str
    outcome: str
    chip: str = ""
    api: str = ""
    module: str = ""
    dtype: str = ""
    error: str = ""


class Conditions(Section):
    """Regular expressions for the fields of a Case. Only `error` may match a part of its field."""

    op: Pattern = ""
    outcome: Annotated[str, one_of("fallback", "rejected")] = ""
    chip: Pattern = ""
    api: Pattern = ""
    module: Pattern = ""
    dtype: Pattern = ""
    error: Pattern = ""

    def tests(self) -> list[tuple[str, Callable[[str], object]]]:
        """Each field that has a condition, with its test."""
        patterns = ((key, re.compile(pattern)) for key, pattern in self if pattern)
        return [(key, p.search if key == "error" else p.fullmatch) for key, p in patterns]


class Proof(Section):
    """Code that the tests run. The last line of `before` and of `after` gives the result."""

    chips: Many[Word] = Field(default_factory=lambda: ["910b", "310p", "910"])
    given: Code = ""
    before: Code = ""
    after: Code = ""
    tolerance: Number = 1e-4


class Remedy(Section):
    when: Conditions = Field(default_factory=lambda: Conditions.model_construct())
    en: Prose = ""
    zh: Prose = ""
    source: Prose = ""
    proof: Proof | None = None

    @property
    def english(self) -> str:
        return self._filled(self.en) + (
            "" if self.proof else " The tests of cann-matrix cannot prove this."
        )

    @property
    def chinese(self) -> str:
        return self._filled(self.zh) + ("" if self.proof else "cann-matrix 的测试无法验证此方法。")

    def _filled(self, template: str) -> str:
        """Quote the very code that the tests run."""
        for key in ("before", "after") if self.proof else ():
            code = "; ".join(getattr(self.proof, key).splitlines())
            template = template.replace(f"{{{key}}}", f"`{code}`")
        return template


class Remedies(Section):
    """For each framework, its remedies by name. The first that applies is given."""

    torch: dict[Word, Remedy] = Field(default_factory=dict)
    paddle: dict[Word, Remedy] = Field(default_factory=dict)


@functools.cache
def load_remedies(path: Path = BUILT_IN) -> Remedies:
    problems = Problems(path)
    remedies = Remedies.model_validate(load_document(path, problems), context=problems)
    for name, remedy in (*remedies.torch.items(), *remedies.paddle.items()):
        for need in _needs(remedy):
            problems.error(name, f"{name}: this remedy needs {need}")
    problems.raise_errors()
    return remedies


def _needs(remedy: Remedy) -> list[str]:
    when, proof = remedy.when, remedy.proof
    quotes_code = re.search(r"\{(before|after)\}", remedy.en + remedy.zh)
    has = {
        "a condition under `when`": any(pattern for _, pattern in when),
        "`en`": remedy.en,
        "`zh`": remedy.zh,
        "`source`": remedy.source,
        "`before` and `after` under `proof`": not (proof or quotes_code)
        or (proof and proof.before and proof.after),
    }
    return [need for need, is_met in has.items() if not is_met]


@functools.cache
def _tests(framework: str) -> list[tuple[Remedy, list[tuple[str, Callable[[str], object]]]]]:
    remedies: dict[str, Remedy] = dict(load_remedies()).get(framework, {})
    return [(remedy, remedy.when.tests()) for remedy in remedies.values()]


def find_remedy(framework: str, case: Case) -> Remedy | None:
    for remedy, tests in _tests(framework):
        for key, test in tests:
            if not test(getattr(case, key)):
                break
        else:
            return remedy
    return None
