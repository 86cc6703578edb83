"""Check installed Python packages against each other, and against CANN and the chips."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from packaging.requirements import Requirement
from packaging.version import Version

from harness.advice.finding import Finding
from harness.catalog.catalog import Catalog
from harness.catalog.versions import parse_cann


def parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def check_packages(
    have: dict[str, str], cann: str | None, families: list[str], catalog: Catalog, python: str = ""
) -> Iterator[Finding]:
    cann = catalog.names.cann(cann) if cann and parses(parse_cann, cann) else None
    plugins = {
        str(target.package): (product, known)
        for known in catalog.data.frameworks.values()
        for product, target in known.targets.items()
        if target.package
    }
    for plugin, (product, known) in plugins.items():
        framework = str(known.package)
        if plugin not in have:
            if framework in have and families:
                yield Finding(
                    framework,
                    "note",
                    f"{have[framework]} is installed without {plugin}, so it uses the CPU",
                    "See `cann-matrix advise`.",
                )
            continue
        axes = {"plugin": Version(have[plugin]).public, "cann": cann or "0"}
        wanted, found = catalog.framework_version(product, axes), have.get(framework)
        pair = f"{plugin} {have[plugin]}"
        remedy = f"pip install {framework}=={wanted} {known.install_note}".strip()
        if not found or Version(found).base_version != Version(wanted).base_version:
            nightly = wanted == "0.0.0"
            yield Finding(
                plugin,
                "note" if nightly else "problem",
                f"{pair} needs {framework} {wanted}, but {found or 'none'} is installed",
                remedy,
            )
        elif "+cu" in found:
            yield Finding(
                plugin, "problem", f"{pair} is beside a CUDA build, {framework} {found}", remedy
            )
        else:
            yield Finding(plugin, "ok", f"{pair} matches {framework} {found}")
        for statement in filter(
            None, (catalog.statement(product, {**axes, "chip": chip}) for chip in families)
        ):
            yield Finding(
                plugin,
                "problem",
                f"{statement.reason} ({statement.source})",
                "See `cann-matrix advise`.",
            )
        axes |= {"chip": families[0]} if families else {}
        if cann and (pairing := catalog.pairing(product, axes)):
            level = {"recommended": "ok", "compatible": "ok", "unknown": "note"}.get(
                pairing.level, "warning"
            )
            yield Finding(
                plugin,
                level,
                pairing.note,
                "" if level == "ok" else f"See `cann-matrix advise --cann {cann}`.",
            )
    if cann and set(plugins) & set(have):
        yield from _check_cann_requirements(have, cann, python, catalog)


def _check_cann_requirements(
    have: dict[str, str], cann: str, python: str, catalog: Catalog
) -> Iterator[Finding]:
    axes = {"cann": cann, **({"python": python} if python else {})}
    wanted, needed = (
        {r.name: r for r in map(Requirement, catalog.requirements("", axes, precautions))}
        for precautions in (True, False)
    )
    if missing := [name for name in wanted if name not in have]:
        yield Finding(
            "packages",
            "warning",
            f"CANN's operator compiler may need {', '.join(missing)}",
            f"pip install {' '.join(missing)}",
        )
    if "numpy" in have and not wanted["numpy"].specifier.contains(have["numpy"], prereleases=True):
        is_needed = needed["numpy"] == wanted["numpy"]
        yield Finding(
            "packages",
            "problem" if is_needed else "warning",
            f"CANN {cann} {'needs' if is_needed else 'may need'} {wanted['numpy']}, "
            f"but {have['numpy']} is installed",
            f"pip install '{wanted['numpy']}'",
        )
