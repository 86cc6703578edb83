"""What is installed below a cell's own wheels: the framework, and its plugin for Ascend."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.catalog.catalog import Product
from harness.catalog.stacks import parses, same_release
from harness.matrix.requirements import name_and_version
from harness.plan.cell_rules import CellRules


@dataclass(kw_only=True)
class Foundation:
    """The target's own rules are applied on top of these."""

    packages: list[str] = field(default_factory=list)
    """The framework, and what it needs."""
    plugin: list[str] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan_foundation(
    rules: CellRules, wheel: Path | str | None, addons: Sequence[Path | str]
) -> Foundation:
    """With no `wheel`, the cell is built from source."""
    name, axes, catalog = rules.target.framework, rules.axes, rules.catalog
    framework, version = catalog.framework(name), axes.get(name, "")
    below = Foundation(packages=[*framework.companions, *framework.probe_packages])
    package = canonicalize_name(framework.package)
    if not package or name_and_version(str(wheel or ""))[0] == package:
        return below
    if version and not parses(Version, version):
        rules.problems.error(name, f"{name}: {version!r} is not a version; write it like 2.7.1")
        version = ""
    if (plugin := catalog.plugin(name)) and ("cann" in axes or "chip" in axes):
        own = _own_choices(rules, [*filter(None, [wheel]), *addons])
        version = _add_plugin(below, rules, plugin, own, own.get(package) or version, not wheel)
        below.indexes += map(str, framework.plugin.indexes)
        is_plain = version and not Version(version).local
        if is_plain and catalog.needs_cpu_build(name, {**axes, name: version}):
            version += "+cpu"
    below.packages.insert(0, framework.package + (f"=={version}" if version else ""))
    return below


def _own_choices(rules: CellRules, wheels: Sequence[Path | str]) -> dict[str, str | None]:
    """What the target names itself: each version, "" if it is not exact, or None if it is removed."""
    found: dict[str, str | None] = {}
    for rule in rules.applying(rules.target.pip):
        if rule.for_ == "all":
            found |= dict.fromkeys(name_and_version(rules.fill(text))[0] for text in rule.remove)
            found.update(name_and_version(rules.fill(text)) for text in rule.install)
    found.update(name_and_version(str(wheel)) for wheel in wheels)
    return found


def _add_plugin(
    below: Foundation,
    rules: CellRules,
    plugin: Product,
    own: dict[str, str | None],
    asked: str,
    is_built: bool,
) -> str:
    """Return the version of the framework that goes with it, unless another is `asked` for."""
    axes, catalog, package = rules.axes, rules.catalog, str(plugin.target.package)
    name, cann = plugin.framework_name, axes.get("cann", "")
    release = own.get(package)
    if release is None:
        release = _paired_release(rules, plugin, asked)
    if release is None:  # The target's catalog is that of another plugin, which replaces this one.
        pair = catalog.pair(rules.target.catalog, axes) if cann else None
        return asked or (str(pair.framework) if pair else "")
    paired = {"cann": cann or "0", "plugin": release}
    is_known = catalog.follows_framework(plugin.name, release)
    needed = catalog.framework_version(plugin.name, paired) if is_known else ""
    if package in own and own[package] is None:
        return asked or needed
    below.imports += filter(None, [plugin.framework.plugin.module])
    if asked and needed and not same_release(asked, needed):
        below.warnings.append(
            f"{package} {release} needs {name} {needed}, but some cells of {axes['target']!r} "
            f"have {name} {asked}; give only one of the two versions"
        )
    if package in own:
        return asked or needed
    if not (cann or asked or "plugin" in axes):
        below.warnings.append(
            f"cells of {axes['target']!r} have no `cann`, so they get the newest {package}, "
            f"{release}; give them a `cann` or a `{name}`"
        )
    # A source may be the plugin itself, at a release that cannot be installed.
    pair = catalog.pair(plugin.name, paired)
    may_be_plugin = is_built and rules.target.catalog in ("", plugin.name)
    is_published = pair.has_wheel(axes.get("python", "")) if pair else False
    if is_published or not may_be_plugin or rules.target.cann.from_ == "recording":
        below.plugin.append(f"{package}=={release}")
    else:
        below.warnings.append(
            f"the catalog knows no wheel of {package} {release} for some cells of "
            f"{axes['target']!r}, so none is installed; if the source needs it, list it under "
            f"`pip`, and if the source is {package}, write `pip: {{remove: {package}}}`"
        )
    return asked or needed


def _paired_release(rules: CellRules, plugin: Product, asked: str) -> str | None:
    """The cell's own `plugin`, the one below its add-on, or else the one for its other axes."""
    product, axes, catalog = rules.target.catalog, rules.axes, rules.catalog
    if product == plugin.name and "plugin" in axes:
        return axes["plugin"]
    if product in ("", plugin.name):
        return catalog.plugin_version(plugin.name, axes.get("cann", ""), asked)
    if "plugin" not in axes:
        return None
    return catalog.paired_version(product, {"cann": "0", **axes}, str(plugin.target.package))
