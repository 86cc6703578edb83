"""Check the user's source folders and wheels while planning."""

from __future__ import annotations

import os
from pathlib import Path

from harness.config.document import locate
from harness.config.problems import Problems
from harness.matrix.model import Target
from harness.messages import listed
from harness.plan.file_lists import (
    clean_files,
    link_destination,
    links_that_leave,
    unwanted_submodules,
)
from harness.plan.recipe import Build, SourceLocation


def check_files(build: Build, target: Target, problems: Problems) -> None:
    """Only warnings: a host may plan, render or run other cells without holding every source."""
    source, where = build.source, target.source.path or target.source.folder
    if source and not source.git and not where.startswith(("checkout:", "bundled:")):
        if source.path.is_dir():
            _check_links(source, where, problems)
        else:
            message = f"source: {source.path} is not a folder, so its cells cannot run here"
            problems.warn(where, message)
        uses_cmake = build.tool == "cmake" and not build.command
        if source.path.is_dir() and uses_cmake and not (source.path / "CMakeLists.txt").exists():
            remedy = "set `build: pip`, or `build: {command: ...}`"
            problems.warn(where, f"source: {source.path} has no CMakeLists.txt; {remedy}")
    if (folder := target.test.folder) and not locate(folder, folder).is_dir():
        text = f"folder: {locate(folder, folder)} is not a folder, so the tests cannot run here"
        problems.warn(folder, text)
    if isinstance(build.wheel, Path) and not build.wheel.is_file():
        problems.warn(target.wheel[0].use, f"wheel: {build.wheel} is not a file")
    for addon in build.addons:
        if isinstance(addon, Path) and not addon.is_file():
            where = next(item for rule in target.addons for item in rule.add)
            problems.warn(where, f"addons: {addon} is not a file")


def _check_links(source: SourceLocation, where: str, problems: Problems) -> None:
    root = source.root or source.path
    try:
        left_out = unwanted_submodules(root, source.submodules)
    except ValueError as error:
        problems.error(where, str(error))
        return
    names = clean_files(root, [root / name for name in left_out])
    own = (name for name in names if (root / name).is_relative_to(source.path))
    remedies: dict[str, list[str]] = {}
    links = links_that_leave(root, own, left_out)
    reached = {name: link_destination(name, target) for name, target in links.items()}
    above = [os.path.normpath(root / path) for path in reached.values() if path.startswith("..")]
    for name, path in reached.items():
        if os.path.isabs(path):
            remedy = "make it relative, or replace it with its file"
        elif path.startswith(".."):
            top = Path(os.path.commonpath([root, *above]))
            folder = os.path.relpath(top, problems.file.resolve().parent)
            remedy = f"write `source: {{folder: {folder}, path: {source.path.relative_to(top)}}}`"
        else:
            submodule = next(folder for folder in left_out if Path(path).is_relative_to(folder))
            remedy = f"add {submodule} to `submodules`"
        remedies.setdefault(remedy, []).append(f"{name} -> {links[name]}")
    for remedy, found in remedies.items():
        message = f"source: these links leave what is copied: {listed(found, 3)}"
        problems.warn(where, f"{message}; if the build needs them, {remedy}")
