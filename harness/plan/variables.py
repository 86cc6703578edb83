"""The environment variables of a cell, and those of its build alone."""

from __future__ import annotations

from harness.plan.cell_rules import CellRules

_SOC = "SOC_VERSION"


def plan_variables(rules: CellRules, is_built: bool) -> tuple[dict[str, str], dict[str, str]]:
    """Those for every stage, and those that the build gets on top of them. Later rules win."""
    target = rules.target
    shared: dict[str, str] = {}
    build: dict[str, str] = {}
    for rule in target.env:
        for name, value in rules.settings("env", [rule]):
            build.pop(name, None)
            (build if rule.for_ == "build" else shared)[name] = value
    own = (shared | build).get(_SOC)
    if not shared.get(_SOC):
        shared.pop(_SOC, None)
        if not own:
            build.pop(_SOC, None)
    if is_built and "chip" in rules.axes and _SOC not in target.pass_env:
        soc = rules.catalog.build_soc(target.catalog, rules.axes)
        if own is None and soc:
            build = {_SOC: soc, **build}
        elif own == rules.catalog.soc(rules.axes) != soc:
            _check_spelling(rules, own, soc)
    return shared, build if is_built else {}


def _check_spelling(rules: CellRules, own: str, wanted: str) -> None:
    """The catalog has rules for a product whose build minds how the SoC is spelled."""
    product = rules.target.catalog
    if product and any(rule.for_ == product for rule in rules.catalog.data.build_socs):
        where = [name for rule in rules.applying(rules.target.env) for name in rule.set]
        rules.problems.warn(
            next(name for name in reversed(where) if name == _SOC),
            f"env: {_SOC} is {own}, but the build of {product} expects {wanted}; "
            "remove it, and the build gets that spelling",
        )
