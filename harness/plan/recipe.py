"""Apply a target's rules to one cell."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from harness.catalog.axes import compile_when
from harness.catalog.catalog import Catalog, Installer, Pairing, Product
from harness.catalog.model import Framework, Pair, Statement
from harness.config.conditions import PLACEHOLDER, SOC, Axes, Rule, Test, matches
from harness.config.document import locate
from harness.config.fields import shown
from harness.config.problems import Problems
from harness.errors import suggest
from harness.files import BUNDLED
from harness.matrix.model import (
    ChoiceRule,
    CmakeRule,
    EnvRule,
    ListRule,
    PackageRule,
    Target,
    Unsupported,
)
from harness.matrix.secrets import check_setting
from harness.matrix.targets import named_axes
from harness.messages import message
from harness.plan.release import Release, plan_release, release_texts

DEBIAN_IMAGE = "debian:bookworm-slim"
_ALWAYS_RELEVANT = ("arch", "python", "cann", "chip", SOC, "os", "plugin")
_BUILD_TOOLS = ("packaging", "setuptools", "wheel")
_IMAGE = re.compile(
    r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?",
    re.ASCII,
)
_OS_PACKAGE = re.compile(r"[A-Za-z0-9][\w.+:~=/*-]*", re.ASCII)

R = TypeVar("R", bound=Rule)
Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class SourceLocation:
    """A local folder; or, with `git`, the folder `path` in that repository."""

    path: Path
    git: str = ""
    ref: str = ""
    root: Path | None = field(default=None, repr=False)
    """The local folder to copy, if that is above `path`."""
    submodules: tuple[str, ...] | None = field(default=None, repr=False)
    """Those that are needed. None for all."""


@dataclass(frozen=True, kw_only=True)
class Cann:
    """With no `version`, the cell names a chip only, and has whatever CANN its image holds."""

    version: str = ""
    spellings: tuple[str, ...] = ()
    """What an installation of it may call itself."""
    installers: tuple[Installer, ...] = ()
    """Empty when the image holds CANN already."""
    is_recording: bool = False
    """No real CANN is used. A source is built against the recording toolkit."""


@dataclass(frozen=True, kw_only=True)
class Build:
    """All that decides a cell's images and wheel. Templates see it as `build`."""

    target: str
    framework: str
    arch: str
    python: str
    image: str
    cann: Cann | None
    apt: tuple[str, ...]
    pip: tuple[str, ...]
    build_apt: tuple[str, ...]
    build_pip: tuple[str, ...]
    indexes: tuple[str, ...]
    env: Pairs
    build_env: Pairs
    """Variables that only the build gets, after `env`."""
    pass_env: tuple[str, ...]
    cmake: Pairs
    make: tuple[str, ...]
    source: SourceLocation | None
    tool: str
    command: str
    before: str
    makes_wheel: bool
    release: Release
    offline: bool
    wheel: Path | str | None
    """A file, or a requirement to fetch from the index."""
    addons: tuple[Path | str, ...]
    """Wheels of either kind to install above it."""
    axes: Pairs
    """Empty unless users' templates, which may depend on any axis, are in use."""

    @property
    def is_on_recording(self) -> bool:
        """Whether its source is built against the recording toolkit."""
        return bool(self.source and self.cann and self.cann.is_recording)

    @property
    def runtime(self) -> tuple[object, ...]:
        """Equal for builds that share a runtime image."""
        return (
            self.arch,
            self.python,
            self.image,
            self.cann,
            self.apt,
            self.pip,
            self.indexes,
            self.axes,
        )


@dataclass(frozen=True, kw_only=True)
class Recipe:
    build: Build
    framework: Framework
    unsupported: Unsupported | Statement | None
    pairing: Pairing | None
    obstacle: str | None
    """Why no image can be made, though the wheel can still be inspected."""
    pair: Pair | None
    """The catalog's entry for the plugin's release, if a wheel of the cell is that release."""
    product: Product | None
    """What the catalog knows of the target, if a wheel of the cell is a release of it."""

    @property
    def published(self) -> bool:
        return not self.pair or self.pair.has_wheel(self.build.python)

    @property
    def installs_framework(self) -> bool:
        """False where the cell's own wheel is the framework."""
        package = self.framework.package
        return not package or canonicalize_name(package) in map(_project, self.build.pip)

    @property
    def add_on(self) -> Product | None:
        """The catalog's add-on, if the cell has one."""
        return self.product if self.product and self.product.target.above else None


@functools.cache
def _project(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def wheel_project(wheel: Path | str | None) -> str | None:
    """The canonical name of a wheel's file or requirement. None if it has none."""
    try:
        if isinstance(wheel, Path):
            return parse_wheel_filename(wheel.name)[0]
        return _project(wheel) if wheel else None
    except (InvalidWheelFilename, InvalidRequirement):
        return None


def _by_name(placeholder: str) -> str | None:
    """The remedy for a placeholder that GitHub Actions would fill."""
    kind, _, name = placeholder.partition(".")
    if kind not in ("secrets", "env", "vars"):
        return None
    return f"set {name} on the host, and pass it on with `pass_env: {name}`"


class Resolver:
    """Resolves the cells of one target. Cells alike in the axes that it names share a Recipe."""

    def __init__(
        self, name: str, target: Target, catalog: Catalog, problems: Problems, every_axis: bool
    ) -> None:
        self._catalog = catalog
        self._name = name
        self._target = target
        self._problems = problems
        self._every_axis = every_axis
        self._relevant = {*_ALWAYS_RELEVANT, target.framework, *named_axes(target)}
        self._relevant.update(*map(PLACEHOLDER.findall, release_texts(target)))
        self._tests: dict[int, dict[str, Test]] = {}
        self._sources: dict[tuple[str, ...], SourceLocation | None] = {}
        self._recipes: dict[Pairs, Recipe] = {}

    def recipe(self, axes: Axes, where: object = 1) -> Recipe:
        """`where` is the place in the file to name if the cell can have no image."""
        self._where = where
        key = tuple((a, v) for a, v in axes.items() if self._every_axis or a in self._relevant)
        if key not in self._recipes:
            self._axes = {"target": self._name, **axes}
            self._recipes[key] = self._recipe(key if self._every_axis else ())
        return self._recipes[key]

    def _recipe(self, axes: Pairs) -> Recipe:
        catalog, product = self._catalog, self._target.catalog
        unsupported = next(self._applying(self._target.unsupported), None) or catalog.statement(
            product, self._axes
        )
        pairing = catalog.pairing(product, self._axes) if "cann" in self._axes else None
        if unsupported:
            pairing = Pairing("unsupported", str(unsupported.reason), str(unsupported.source))
        image, cann = self._base()
        self._script("test", self._target.test.command)
        obstacle = None
        if not image:
            wanted = ", ".join(f"{a} {self._axes[a]}" for a in ("os", "python") if a in self._axes)
            obstacle = message("run.no_image", wanted=wanted or message("run.from_image"))
            if not unsupported:
                text = f"some cells of {self._name!r} are neither rendered nor built: {obstacle}"
                self._problems.warn(self._where, text)
        build = self._build(axes, image or DEBIAN_IMAGE, cann)
        known = self._product(build)
        return Recipe(
            build=build,
            framework=catalog.framework(self._target.framework),
            unsupported=unsupported,
            pairing=pairing,
            obstacle=obstacle,
            pair=catalog.pair(product, self._axes) if known else None,
            product=known,
        )

    def _product(self, build: Build) -> Product | None:
        known = self._catalog.products.get(self._target.catalog)
        if not known or known.framework_name != build.framework or "cann" not in self._axes:
            return None
        wheels = build.addons if known.target.above else (build.wheel,)
        return known if f"{known.target.package}=={self._axes.get('plugin')}" in wheels else None

    def _base(self) -> tuple[str | None, Cann | None]:
        """The base image, and how CANN gets into it."""
        catalog, target, axes = self._catalog, self._target, self._axes
        own = self._image()
        if target.cann.from_ == "recording" and "cann" in axes:
            return own or self._system(), Cann(version=axes["cann"], is_recording=True)
        if target.cann.from_ == "recording" and "chip" in axes:
            remedy = f"give the cells of {self._name!r} a `cann`, such as 8.5.0"
            self._problems.error(self._where, f"`from: recording` needs a CANN release; {remedy}")
        if "cann" not in axes:
            return own or self._system(), Cann() if "chip" in axes else None
        base = None if own else catalog.base(target.catalog, axes, target.cann.from_)
        install = not base.has_cann if base else target.cann.from_ == "installers"
        release = catalog.release(axes["cann"])
        cann = Cann(
            version=axes["cann"],
            spellings=(axes["cann"], *map(str, release.aliases if release else ())),
            installers=catalog.installers(target.catalog, axes) if install else (),
        )
        return base.image if base else own, cann

    def _system(self) -> str | None:
        """The plain image of the cell's `os`. None if the catalog has none."""
        if "os" not in self._axes:
            return DEBIAN_IMAGE
        system = self._catalog.data.systems.get(self._axes["os"].lower())
        return str(system.image) if system else None

    def _build(self, axes: Pairs, image: str, cann: Cann | None) -> Build:
        target = self._target
        source = self._source()
        wheel = None if source else self._wheel()
        first = self._framework_packages(wheel)
        if any(own.enabled and own.pytest for own in target.probes.custom.values()):
            first.append("pytest")
        if "cann" in self._axes and not (cann and cann.is_recording):
            first += self._catalog.requirements(target.catalog, self._axes)
        pip = self._packages(target.pip, "all", "pip", first)
        release = Release()
        if source and target.build.wheel:
            release = plan_release(target, self._axes, self._catalog, self._fill, self._problems)
        return Build(
            target=self._name,
            framework=str(target.framework),
            arch=self._axes["arch"],
            python=self._axes.get("python", ""),
            image=image,
            cann=cann,
            apt=self._packages(target.apt, "all", "apt"),
            pip=pip,
            build_apt=self._packages(target.apt, "build", "apt"),
            build_pip=self._packages(
                target.pip, "build", "pip", (*_BUILD_TOOLS, *release.requirements)
            ),
            indexes=self._additions(target.indexes, r"https?://\S+", "indexes: {} is not a URL"),
            env=tuple(dict(self._settings("env", target.env)).items()),
            build_env=(),
            pass_env=tuple(map(str, target.pass_env)),
            cmake=tuple(
                {
                    name.partition(":")[0]: (name, value)
                    for name, value in self._settings("cmake", target.cmake)
                }.values()
            ),
            make=self._additions(target.make, r".+", "make: {} is empty"),
            source=source,
            tool=target.build.tool,
            command=self._script("command", target.build.command),
            before=self._script("before", target.build.before),
            makes_wheel=target.build.wheel,
            release=release,
            offline=target.offline,
            wheel=wheel,
            addons=tuple(
                self._locate_wheel("addons", item)
                for rule in self._applying(target.addons)
                for item in rule.add
            ),
            axes=axes,
        )

    def _settings(
        self, key: str, rules: Sequence[EnvRule | CmakeRule]
    ) -> Iterator[tuple[str, str]]:
        for rule in self._applying(rules):
            for name, written in rule.set.items():
                if (value := self._fill(written)) != written:  # An axis may have given it a secret.
                    check_setting(key, name, value, self._problems)
                yield str(name), value

    def _framework_packages(self, wheel: Path | str | None) -> list[str]:
        """The framework's own package is left out where the cell's wheel is that package."""
        name = self._target.framework
        framework, version = self._catalog.framework(name), self._axes.get(name)
        packages = [*framework.companions, *framework.probe_packages]
        if not framework.package or wheel_project(wheel) == canonicalize_name(framework.package):
            return packages
        try:
            pin = f"=={version}" if version and Version(version) else ""
        except InvalidVersion:
            self._problems.error(name, f"{name}: {version!r} is not a version; write it like 2.7.1")
            pin = ""
        return [framework.package + pin, *packages]

    def _applying(self, rules: Sequence[R]) -> Iterator[R]:
        for rule in rules:
            if id(rule) not in self._tests:
                self._tests[id(rule)] = compile_when(rule.when, self._catalog.names)
            if matches(self._tests[id(rule)], self._axes):
                yield rule

    def _value(self, axis: str, where: str) -> str:
        if axis == SOC and "chip" in self._axes and axis not in self._axes:
            return self._catalog.data.chips[self._axes["chip"]].soc_version
        if axis == "framework_version" and {"cann", "plugin"} <= set(self._axes):
            return self._catalog.framework_version(self._target.catalog, self._axes)
        if axis.endswith("_version") and {"cann", "plugin"} <= self._axes.keys():
            package = canonicalize_name(axis.removesuffix("_version"))
            version = self._catalog.paired_version(self._target.catalog, self._axes, package)
            if version and axis not in self._axes:
                return version
        if axis not in self._axes:
            message = f"${{{{ {axis} }}}}: a cell of {self._name!r} has no such axis"
            self._problems.error(where, f"{message}; {_by_name(axis) or suggest(axis, self._axes)}")
        return self._axes.get(axis, "0")

    def _fill(self, text: str) -> str:
        if "${{" not in text:
            return str(text)
        return str(PLACEHOLDER.sub(lambda match: self._value(match[1], text), text))

    def _script(self, key: str, command: str) -> str:
        if match := PLACEHOLDER.search(command):
            remedy = f'pass it as data with `env: {{NAME: "{match[0]}"}}` and use "$NAME"'
            remedy = _by_name(match[1]) or remedy
            self._problems.error(command, f"{key}: {match[0]} would be run as code; {remedy}")
        return str(command)

    def _choose(self, rules: Sequence[ChoiceRule]) -> str:
        return ["", *(rule.use for rule in self._applying(rules))][-1]

    def _additions(self, rules: Sequence[ListRule], form: str, complaint: str) -> tuple[str, ...]:
        written = [item for rule in self._applying(rules) for item in rule.add]
        for item in written:
            if not re.fullmatch(form, self._fill(item)):
                self._problems.error(item, complaint.format(shown(item)))
        return tuple(map(self._fill, written))

    def _image(self) -> str:
        written = self._choose(self._target.image)
        image = self._fill(written)
        if image and not _IMAGE.fullmatch(image):
            remedy = "write NAME:TAG, with the name in lower case"
            self._problems.error(written, f"image: {image!r} is not an image name; {remedy}")
        return image

    def _packages(
        self, rules: Sequence[PackageRule], scope: str, kind: str, first: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """A later entry for a package replaces an earlier one."""
        chosen = {self._package_name(kind, item): str(item) for item in first}
        for rule in self._applying(rules):
            if rule.for_ == scope:
                for item in rule.remove:
                    chosen.pop(self._package_name(kind, item), None)
                chosen |= {
                    self._package_name(kind, item): self._fill(item) for item in rule.install
                }
        return tuple(chosen.values())

    def _package_name(self, kind: str, written: str) -> str:
        text = self._fill(written)
        if kind == "apt":
            if not _OS_PACKAGE.fullmatch(text):
                self._problems.error(
                    written, f"apt: {text!r} is not a package name; list one per item"
                )
            return text.partition("=")[0]
        try:
            return _project(text)
        except InvalidRequirement:
            remedy = 'write one per item, like "numpy<2" or name==1.0'
            self._problems.error(written, f"{kind}: {text!r} is not a requirement; {remedy}")
            return text

    def _source(self) -> SourceLocation | None:
        source = self._target.source
        written = (source.path, source.folder, source.git, source.ref)
        filled = tuple(map(self._fill, written))
        if filled not in self._sources:
            self._sources[filled] = self._find_source(*filled)
        return self._sources[filled]

    def _find_source(self, path: str, folder: str, git: str, ref: str) -> SourceLocation | None:
        source = self._target.source
        wanted = source.submodules and [Path(name).as_posix() for name in source.submodules]
        location = functools.partial(
            SourceLocation, submodules=None if wanted is None else tuple(wanted)
        )
        if (git or folder) and (Path(path).is_absolute() or ".." in Path(path).parts):
            root = "the repository" if git else "`folder`"
            self._problems.error(source.path, f"path: {path!r} must lie inside {root}")
        if git:
            for written, text in ((source.git, git), (source.ref, ref)):
                if text.startswith("-"):
                    self._problems.error(written, f"source: {text!r} may not start with '-'")
            url = git if ":" in git else str(locate(source.git, git))
            return location(path=Path(path), git=url, ref=ref)
        if folder:
            top = locate(source.folder, folder)
            return location(path=top / path, root=top)
        if re.fullmatch(r"bundled:reference(/[\w-]+)?", path):
            return location(path=BUNDLED / path.partition(":")[2])
        if path.startswith("checkout:"):  # A built-in target's default: beside the user's file.
            return location(path=(self._problems.file.parent / path.partition(":")[2]).resolve())
        return location(path=locate(source.path, path)) if path else None

    def _wheel(self) -> Path | str | None:
        written = self._choose(self._target.wheel)
        text = self._fill(written)
        if not text:
            if self._target.wheel:
                message = f"wheel: no rule applies to {self._axes}; add one without `when`"
                self._problems.error(self._target.wheel[0].use, message)
            return None
        return self._locate_wheel("wheel", written)

    def _locate_wheel(self, key: str, written: str) -> Path | str:
        text = self._fill(written)
        if not text.endswith(".whl") or "://" in text:
            self._package_name(key, written)
            return text
        try:
            parse_wheel_filename(Path(text).name)
        except InvalidWheelFilename as error:
            self._problems.error(
                written, f"{key}: {error}; pip needs the name that it was built with"
            )
        return locate(written, text)
