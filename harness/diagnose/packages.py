"""Check installed Python packages against each other, and against CANN, Python and the chip."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import Version

from harness.catalog.catalog import Catalog, Product, matching_packages
from harness.catalog.stacks import (
    Installed,
    Stack,
    documented_stacks,
    find_refusal,
    installed_stack,
    is_series,
    same_release,
)
from harness.catalog.versions import parse_cann
from harness.diagnose.finding import Finding
from harness.diagnose.smallest_change import smallest_change

PACKAGES = "framework-plugin-mismatch"
CANN = "cann-version-mismatch"
_TRITON = "triton-mismatch"
_ADVISE = "See `cann-matrix advise`."
# Later releases of triton-ascend require a triton of their own choice.
_LAST_TRITON_ASCEND_ALONE = Version("3.2.0")


def check_packages(have: Installed, catalog: Catalog) -> Iterator[Finding]:
    products = [p for p in catalog.products.values() if p.target.package]
    for name in dict.fromkeys(product.framework_name for product in products):
        layers = [product for product in products if product.framework_name == name]
        present = [product for product in layers if product.target.package in have.packages]
        findings = [f for product in present for f in _check_product(product, have, catalog)]
        if layers[0] not in present and layers[0].framework.package in have.packages:
            findings += _check_bare_framework(layers[0], present, have, catalog)
        # The highest layer whose needs are known decides what all the others must be.
        known = [p for p in present if installed_stack(p, have.packages[p.target.package], catalog)]
        top = (known or present or layers[:1])[-1]
        for finding in findings:
            is_open = finding.level != "ok" and not finding.remedy
            yield (
                replace(finding, remedy=smallest_change(top, have, catalog)) if is_open else finding
            )
    yield from _check_triton(have)
    if have.cann and have.chip and catalog.predates(have.cann, have.chip):
        since = catalog.data.chips[have.chip].since
        message = f"CANN {have.cann} predates the {have.chip}, whose first known release is {since}"
        remedy = f"Install a later CANN; see `cann-matrix advise --chip {have.chip}`."
        yield Finding("CANN", "problem", message, remedy, "unsupported-chip", ("cann", "chip"))
    has_plugin = any(product.target.package in have.packages for product in products)
    if have.cann and (has_plugin or not have.is_complete):
        yield from _check_cann_requirements(have, have.cann, catalog)


def _check_product(product: Product, have: Installed, catalog: Catalog) -> Iterator[Finding]:
    """A mismatch has no remedy yet, since one change must mend all of them."""
    name = str(product.target.package)
    version = have.packages[name]
    if statement := find_refusal(product, version, have.chip, catalog):
        message = f"{statement.reason} ({statement.source})"
        yield Finding(name, "problem", message, "", "unsupported-chip", (name, "chip"))
    if not (stack := installed_stack(product, version, catalog)):
        yield from _check_unlisted(product, have, catalog)
        return
    yield from _check_versions(stack, have)
    if have.python and stack.pair and not stack.suits_python(have.python):
        message = (
            f"{name} {version} is for Python {', '.join(stack.pair.python)}, not {have.python}"
        )
        yield Finding(name, "warning", message, "", "no-wheel-for-python", (name, "python"))
    if _is_decided_above(stack, have, catalog):
        return
    if have.cann:
        yield _check_cann(stack, have.cann, catalog)
    if not stack.pair and Version(version).is_prerelease:
        message = f"{name} {version} is a preview, and may lack functions that other packages call"
        yield Finding(name, "note", message, "If you get an error, install the final release.")


def _check_versions(stack: Stack, have: Installed) -> Iterator[Finding]:
    product = stack.product
    name, framework = str(product.target.package), product.framework
    own, matched = f"{name} {have.packages[name]}", []
    for other, wanted in stack.packages.items():
        found = have.packages.get(other)
        is_needed = other in (framework.package, product.target.above, product.target.extends)
        if other == name or not (found or (is_needed and have.is_complete)):
            continue
        if other in framework.matching and product.target.above in have.packages:
            continue  # The plugin below has said this.
        if other in framework.matching and (beside := have.packages.get(framework.package)):
            yield from _check_companion(product, other, beside, have)
        elif other == product.target.extends and found and Version(found).is_devrelease:
            message = f"{other} {found} is a development build; {own} is made for {other} {wanted}"
            yield Finding(name, "warning", message, "", PACKAGES, (name, other))
        elif not found or not stack.accepts(other, found):
            message = f"{own} needs {other} {wanted}, but {found or 'none'} is installed"
            # Another build of the same release often works, though pip would not choose it.
            is_near = found and same_release(found, wanted)
            cause = _TRITON if "triton" in other else PACKAGES
            level = "warning" if is_near else "problem"
            yield Finding(name, level, message, "", cause, (name, other))
        elif other == framework.package and "+cu" in found and not product.target.above:
            remedy = f"pip install {other}=={wanted}+cpu {framework.install_note}".strip()
            message = f"{own} is installed with a CUDA build, {other} {found}"
            yield Finding(name, "problem", message, remedy, PACKAGES, (name, other))
        else:
            matched.append(f"{other} {found}")
    if matched:
        yield Finding(name, "ok", f"{own} matches {', '.join(matched)}")


def _check_companion(
    product: Product, name: str, beside: str, have: Installed
) -> Iterator[Finding]:
    framework, found = str(product.framework.package), have.packages[name]
    wanted = matching_packages(product.framework, beside).get(name)
    if wanted and is_series(beside):
        wanted = wanted.rpartition(".")[0]
    if wanted and not same_release(found, wanted):
        message = f"{framework} {beside} goes with {name} {wanted}, but {found} is installed"
        yield Finding(name, "problem", message, "", PACKAGES, (name, framework))


def _check_cann(stack: Stack, cann: str, catalog: Catalog) -> Finding:
    name = str(stack.product.target.package)
    if stack.pair and not stack.suits_cann(cann, catalog):
        message = (
            f"{name} {stack.version} goes with CANN {stack.pair.cann}, but {cann} is installed"
        )
        return Finding(name, "warning", message, "", CANN, (name, "cann"))
    if is_series(stack.version):
        message = (
            f"{name} {stack.version} is not a full version, so CANN was not checked against it"
        )
        return Finding(name, "note", message, "Add the output of `pip list`.")
    pairing = catalog.pairing(stack.product.name, {"cann": cann, "plugin": stack.version})
    if pairing and pairing.level in ("recommended", "compatible"):
        return Finding(name, "ok", pairing.note)
    message = f"upstream documents nothing for {name} {stack.version} on CANN {cann}"
    if stack.pair and stack.pair.cann:
        is_listed = Version(stack.pair.plugin) == Version(stack.version)
        message += f", and pairs {'it' if is_listed else stack.pair.plugin} with {stack.pair.cann}"
    return Finding(name, "note", message, f"See `cann-matrix advise --cann {cann}`.")


def _is_decided_above(stack: Stack, have: Installed, catalog: Catalog) -> bool:
    """A known add-on says which build of this plugin, and which CANN, are needed."""
    return any(
        installed_stack(product, have.packages[product.target.package], catalog)
        for product in catalog.products.values()
        if product.target.above == stack.product.name and product.target.package in have.packages
    )


def _check_unlisted(product: Product, have: Installed, catalog: Catalog) -> Iterator[Finding]:
    """A development build follows the branch of what it extends, whatever its number says."""
    name, extended = str(product.target.package), str(product.target.extends)
    version, found = Version(have.packages[name]), have.packages.get(extended)
    own, remedy = f"{name} {have.packages[name]}", smallest_change(product, have, catalog)
    if not version.is_devrelease or not extended:
        if found and Version(found).release[:2] != version.release[:2]:
            message = (
                f"{own} needs the {extended} release with the same "
                f"version number, but {found} is installed"
            )
            yield Finding(name, "problem", message, remedy, PACKAGES, (name, extended))
        else:
            message = f"{own} is not in the catalog, so what it needs was not checked"
            yield Finding(name, "note", message, "Run `pip check`, or upgrade cann-matrix.")
        return
    stacks = documented_stacks(product, None, catalog)
    same = [s for s in stacks if Version(s.version).release == version.release]
    is_unclear = not found or Version(found).is_devrelease or version.release < (0, 2)
    if is_unclear or any(extended in s.packages and s.accepts(extended, str(found)) for s in same):
        message = f"{own} is a development build, so its version number does not say what it needs"
        yield Finding(name, "note", message, f"Use the {extended} commit that its source names.")
    else:
        message = (
            f"{own} is a development build, which follows a branch of {extended}, "
            f"but the release {found} is installed"
        )
        remedy = f"Use the {extended} commit that its source names, or move to a release. {remedy}"
        yield Finding(name, "warning", message, remedy, PACKAGES, (name, extended))


def _check_bare_framework(
    plugin: Product, add_ons: list[Product], have: Installed, catalog: Catalog
) -> Iterator[Finding]:
    """The framework is listed and its plugin is not, which in a report often means nothing."""
    name = str(plugin.framework.package)
    version = have.packages[name]
    if have.is_complete:
        if have.chip and not add_ons:
            message = f"{version} is installed without {plugin.target.package}, so it uses the CPU"
            yield Finding(name, "note", message, _ADVISE)
        return
    if add_ons:
        return
    for companion in (other for other in plugin.framework.matching if other in have.packages):
        yield from _check_companion(plugin, companion, version, have)
    stacks = list(documented_stacks(plugin, None, catalog))
    cann = parse_cann(have.cann or "0")
    paired = [s for s in stacks if s.pair and s.pair.cann and parse_cann(s.pair.cann) == cann]
    newest = max((Version(stack.packages[name]) for stack in paired), default=None)
    if newest and Version(version).release[:2] > newest.release[:2]:
        message = f"upstream pairs CANN {have.cann} with {name} up to {newest}, but {version} is installed"
        yield Finding(name, "warning", message, "", CANN, ("cann", name))


def _check_triton(have: Installed) -> Iterator[Finding]:
    own, other = have.packages.get("triton-ascend"), have.packages.get("triton")
    if own and other and Version(Version(own).base_version) <= _LAST_TRITON_ASCEND_ALONE:
        message = f"triton {other} and triton-ascend {own} install the same files over each other"
        again = f"pip install triton-ascend=={Version(own).public}"
        remedy = f"Run `pip uninstall triton triton-ascend`, and then `{again}`."
        yield Finding(
            "triton-ascend", "warning", message, remedy, _TRITON, ("triton-ascend", "triton")
        )


def _check_cann_requirements(have: Installed, cann: str, catalog: Catalog) -> Iterator[Finding]:
    axes = {"cann": cann, **({"python": have.python} if have.python else {})}
    wanted, needed = (
        {r.name: r for r in map(Requirement, catalog.requirements("", axes, precautions))}
        for precautions in (True, False)
    )
    if have.is_complete and (missing := [name for name in wanted if name not in have.packages]):
        message = f"CANN's operator compiler may need {', '.join(missing)}"
        remedy = f"pip install {' '.join(missing)}"
        yield Finding("packages", "warning", message, remedy, "missing-python-dependency")
    numpy = have.packages.get("numpy")
    if numpy and not wanted["numpy"].specifier.contains(numpy, prereleases=True):
        is_needed = needed["numpy"] == wanted["numpy"]
        yield Finding(
            "packages",
            "problem" if is_needed else "warning",
            f"CANN {cann} {'needs' if is_needed else 'may need'} {wanted['numpy']}, "
            f"but {numpy} is installed",
            f"pip install '{wanted['numpy']}'",
            "numpy2" if is_needed else None,
            ("cann", "numpy"),
        )
