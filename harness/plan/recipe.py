"""Apply a target's rules to one cell."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from harness.catalog.catalog import Catalog, Installer, Pairing, Product
from harness.catalog.model import Framework, Pair, Statement
from harness.config.conditions import PLACEHOLDER, SOC, Axes, Test
from harness.config.document import locate
from harness.config.problems import Problems
from harness.files import BUNDLED
from harness.matrix.model import (
    Target,
    Unsupported,
)
from harness.matrix.requirements import name_and_version
from harness.matrix.targets import named_axes
from harness.messages import message
from harness.plan.cell_rules import CellRules
from harness.plan.foundation import Foundation, plan_foundation
from harness.plan.release import Release, plan_release, release_texts
from harness.plan.variables import plan_variables

DEBIAN_IMAGE = "debian:bookworm-slim"
_ALWAYS_RELEVANT = ("arch", "python", "cann", "chip", SOC, "os", "plugin")
_BUILD_TOOLS = ("packaging", "setuptools", "wheel")
_IMAGE = re.compile(
    r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?",
    re.ASCII,
)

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
    imports: tuple[str, ...]
    """The target's own, after the module of the framework's plugin if the cell has that."""
    unsupported: Unsupported | Statement | None
    pairing: Pairing | None
    obstacle: str | None
    """Why no image can be made, though the wheel can still be inspected."""
    pair: Pair | None
    """The catalog's entry for the plugin's release, if a wheel of the cell is that release."""
    product: Product | None
    """What the catalog knows of the target, if a wheel of the cell is a release of it."""

    def define(self, target: Target) -> Target:
        """The target, with the cell's own imports."""
        is_same = list(self.imports) == target.imports
        return target if is_same else target.model_copy(update={"imports": list(self.imports)})

    @property
    def published(self) -> bool:
        return not self.pair or self.pair.has_wheel(self.build.python)

    @property
    def installs_framework(self) -> bool:
        """False where the cell's own wheel is the framework."""
        package = self.framework.package
        return not package or canonicalize_name(package) in map(wheel_project, self.build.pip)

    @property
    def add_on(self) -> Product | None:
        """The catalog's add-on, if the cell has one."""
        return self.product if self.product and self.product.target.above else None


def wheel_project(wheel: Path | str | None) -> str | None:
    """The canonical name of a wheel's file or requirement. None if it has none."""
    return name_and_version(str(wheel or ""))[0] or None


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
            self._rules = CellRules(
                self._target, self._axes, self._catalog, self._problems, self._tests
            )
            self._recipes[key] = self._recipe(key if self._every_axis else ())
        return self._recipes[key]

    def _recipe(self, axes: Pairs) -> Recipe:
        catalog, product = self._catalog, self._target.catalog
        unsupported = next(
            self._rules.applying(self._target.unsupported), None
        ) or catalog.statement(product, self._axes)
        pairing = catalog.pairing(product, self._axes) if "cann" in self._axes else None
        if unsupported:
            pairing = Pairing("unsupported", str(unsupported.reason), str(unsupported.source))
        image, cann = self._base()
        self._rules.script("test", self._target.test.command)
        obstacle = None
        if not image:
            wanted = ", ".join(f"{a} {self._axes[a]}" for a in ("os", "python") if a in self._axes)
            obstacle = message("run.no_image", wanted=wanted or message("run.from_image"))
            if not unsupported:
                text = f"some cells of {self._name!r} are neither rendered nor built: {obstacle}"
                if others := catalog.systems(product, self._axes, self._target.cann.from_):
                    text += f", or choose an `os` from {', '.join(others)}"
                self._problems.warn(self._where, text)
        source = self._source()
        wheel = None if source else self._wheel()
        additions = (
            item for rule in self._rules.applying(self._target.addons) for item in rule.add
        )
        addons = tuple(self._locate_wheel("addons", item) for item in additions)
        below = plan_foundation(self._rules, wheel, addons)
        for warning in () if unsupported else below.warnings:
            self._problems.warn(self._where, warning)
        build = self._build(axes, image or DEBIAN_IMAGE, cann, source, wheel, addons, below)
        known = self._product(build)
        return Recipe(
            build=build,
            framework=catalog.framework(self._target.framework),
            imports=tuple(dict.fromkeys(map(str, (*below.imports, *self._target.imports)))),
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

    def _build(
        self,
        axes: Pairs,
        image: str,
        cann: Cann | None,
        source: SourceLocation | None,
        wheel: Path | str | None,
        addons: tuple[Path | str, ...],
        below: Foundation,
    ) -> Build:
        target = self._target
        first = list(below.packages)
        if any(own.enabled and own.pytest for own in target.probes.custom.values()):
            first.append("pytest")
        if "cann" in self._axes and not (cann and cann.is_recording):
            first += self._catalog.requirements(target.catalog, self._axes)
        pip = self._rules.packages(target.pip, "all", "pip", [*first, *below.plugin])
        indexes = self._rules.additions(target.indexes, r"https?://\S+", "indexes: {} is not a URL")
        env, build_env = plan_variables(self._rules, is_built=bool(source))
        release = plan_release(self._rules) if source and target.build.wheel else Release()
        return Build(
            target=self._name,
            framework=str(target.framework),
            arch=self._axes["arch"],
            python=self._axes.get("python", ""),
            image=image,
            cann=cann,
            apt=self._rules.packages(target.apt, "all", "apt"),
            pip=pip,
            build_apt=self._rules.packages(target.apt, "build", "apt"),
            build_pip=self._rules.packages(
                target.pip, "build", "pip", (*_BUILD_TOOLS, *release.requirements)
            ),
            indexes=tuple(dict.fromkeys((*below.indexes, *indexes))),
            env=tuple(env.items()),
            build_env=tuple(build_env.items()),
            pass_env=tuple(map(str, target.pass_env)),
            cmake=tuple(
                {
                    name.partition(":")[0]: (name, value)
                    for name, value in self._rules.settings("cmake", target.cmake)
                }.values()
            ),
            make=self._rules.additions(target.make, r".+", "make: {} is empty"),
            source=source,
            tool=target.build.tool,
            command=self._rules.script("command", target.build.command),
            before=self._rules.script("before", target.build.before),
            makes_wheel=target.build.wheel,
            release=release,
            offline=target.offline,
            wheel=wheel,
            addons=addons,
            axes=axes,
        )

    def _image(self) -> str:
        written = self._rules.choose(self._target.image)
        image = self._rules.fill(written)
        if image and not _IMAGE.fullmatch(image):
            remedy = "write NAME:TAG, with the name in lower case"
            self._problems.error(written, f"image: {image!r} is not an image name; {remedy}")
        return image

    def _source(self) -> SourceLocation | None:
        source = self._target.source
        written = (source.path, source.folder, source.git, source.ref)
        filled = tuple(map(self._rules.fill, written))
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
        written = self._rules.choose(self._target.wheel)
        text = self._rules.fill(written)
        if not text:
            if self._target.wheel:
                message = f"wheel: no rule applies to {self._axes}; add one without `when`"
                self._problems.error(self._target.wheel[0].use, message)
            return None
        return self._locate_wheel("wheel", written)

    def _locate_wheel(self, key: str, written: str) -> Path | str:
        text = self._rules.fill(written)
        if not text.endswith(".whl") or "://" in text:
            self._rules.package_name(key, written)
            return text
        try:
            parse_wheel_filename(Path(text).name)
        except InvalidWheelFilename as error:
            self._problems.error(
                written, f"{key}: {error}; pip needs the name that it was built with"
            )
        return locate(written, text)
