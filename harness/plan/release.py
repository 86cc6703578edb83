"""How a cell's built wheels are repaired and labelled."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from packaging.version import InvalidVersion, Version

from harness.config.conditions import SOC, Axes
from harness.config.fields import shown
from harness.config.problems import Problems
from harness.errors import suggest
from harness.matrix.model import Target
from harness.matrix.release_options import Label, Repair
from harness.plan.cell_rules import CellRules

# auditwheel chooses the tag itself from 6.4 on, and those releases need Python 3.9.
REPAIR_TOOLS = (
    'auditwheel>=6.4; python_version >= "3.9"',
    'patchelf>=0.14.5; python_version >= "3.9"',
)
_VARIANT_PYTHON = "3.10"
VARIANT_TOOL = f'variantlib>=0.2.2; python_version >= "{_VARIANT_PYTHON}"'
# The chips that each provider reports under our names, from the pysmi.py of each. The second is
# wheelnext/huawei-ascend-variant-provider at c5ea9f8. Installers run a provider, so the default is
# the first, which is on PyPI: anyone could publish under a name that is not.
_PROVIDERS = {
    "ascend-variant-provider": ("310b", "310p", "910b"),
    "huawei-ascend-variant-provider": ("310p", "910b", "a3"),
}
_PROVIDER_VERSIONS = ">=0.0.2,<1"
_PROVIDER_CANN = re.compile(r"\d+\.\d+(\.\d+)?(\.rc\d+)?")


@dataclass(frozen=True, kw_only=True)
class Variant:
    label: str
    properties: tuple[str, ...]
    requires: str
    plugin: str


@dataclass(frozen=True, kw_only=True)
class Release:
    label: str = "build"
    requirements: tuple[str, ...] = ()
    """The tools that the builder needs for this."""
    repair: bool = False
    exclude: tuple[str, ...] = ()
    platform: str = ""
    """With the architecture. Empty for the best tag."""
    command: str = ""
    local: str = ""
    variant: Variant | None = None


def release_texts(target: Target) -> list[str]:
    """The user's texts here that may name an axis."""
    return [*target.repair.exclude, target.label.local]


def plan_release(rules: CellRules) -> Release:
    target, axes, fill, problems = rules.target, rules.axes, rules.fill, rules.problems
    repair, label = target.repair, target.label
    rules.script("command", repair.command)
    _check_command(repair, problems)
    release = Release(label=str(label.kind))
    if repair.enabled and not (target.cann.from_ == "recording" and "cann" in axes):
        release = replace(
            release,
            requirements=REPAIR_TOOLS,
            repair=True,
            exclude=tuple(map(fill, repair.exclude)),
            platform=f"{repair.platform}_{axes['arch']}" if repair.platform else "",
            command=str(repair.command),
        )
    if label.kind == "local":
        return replace(release, local=_local(label, axes, fill, problems))
    if label.kind == "variant":
        tools = (*release.requirements, VARIANT_TOOL)
        return replace(release, requirements=tools, variant=_variant(label, axes, problems))
    return release


def _check_command(repair: Repair, problems: Problems) -> None:
    if not (command := repair.command):
        return
    if repair.exclude or repair.platform:
        remedy = "give those options to auditwheel in the command"
        problems.error(command, f"repair: `command` replaces `exclude` and `platform`; {remedy}")
    if "{dest_dir}" not in command:
        remedy = "it must read {wheel} and write the repaired wheel into {dest_dir}"
        problems.error(command, f"command: {shown(command)} does not name {{dest_dir}}; {remedy}")


def _cell_label(label: Label, axes: Axes, chip: str, problems: Problems) -> str:
    parts = [f"cann{axes['cann']}" if "cann" in axes else "", chip]
    if not any(parts):
        problems.error(
            label.kind,
            f"label: `{label.kind}` names a cell's CANN and chip, and a cell of {axes['target']!r} "
            "has neither; give it `cann` or `chip`, or write `label: {local: TEXT}`",
        )
    return ".".join(filter(None, parts)).lower()


def _local(label: Label, axes: Axes, fill: Callable[[str], str], problems: Problems) -> str:
    chip = axes.get(SOC, axes.get("chip", "")).lower().removeprefix("ascend")
    if not label.local and not (text := _cell_label(label, axes, chip, problems)):
        return ""
    text = fill(label.local) if label.local else text
    try:
        return str(Version(f"0+{text}").local)
    except InvalidVersion:
        remedy = "write letters and digits with dots between them, and no +, like cann8.5.0.910b"
        problems.error(
            label.local or label.kind, f"local: {text!r} is not a local version; {remedy}"
        )
        return ""


def _variant(label: Label, axes: Axes, problems: Problems) -> Variant:
    def refuse(problem: str, *remedies: str) -> None:
        remedy = ", or ".join([*remedies, "use `label: local`"])
        problems.error(label.kind, f"label: {problem}; {remedy}")

    provider = str(label.provider) or next(iter(_PROVIDERS))
    cann, chip, python = axes.get("cann", ""), axes.get("chip", ""), axes.get("python")
    if provider not in _PROVIDERS:
        remedy = suggest(provider, _PROVIDERS)
        problems.error(label.provider, f"provider: unknown value {provider!r}; {remedy}")
    elif chip and chip not in _PROVIDERS[provider]:
        known = ", ".join(_PROVIDERS[provider])
        others = (f"write `provider: {p}`" for p, chips in _PROVIDERS.items() if chip in chips)
        problem = f"{provider} does not know the chip {chip}"
        refuse(problem, *others, f"build variants for {known} only")
    if cann and not _PROVIDER_CANN.fullmatch(cann.lower()):
        problem = f"{provider} cannot tell CANN {cann} from other releases"
        refuse(problem, "build variants for releases such as 8.3.RC1 and 8.5.0 only")
    if python and Version(python) < Version(_VARIANT_PYTHON):
        refuse(f"variantlib does not run on Python {python}", f"use {_VARIANT_PYTHON} or later")
    values = {"cann_version": cann.lower(), "npu_type": chip}
    return Variant(
        label=_cell_label(label, axes, chip, problems),
        properties=tuple(f"ascend :: {key} :: {value}" for key, value in values.items() if value),
        requires=provider + _PROVIDER_VERSIONS,
        plugin=f"{provider.replace('-', '_')}.plugin:AscendVariantPlugin",
    )
