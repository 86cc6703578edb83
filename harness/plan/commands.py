"""The commands that give a user a cell's software."""

from __future__ import annotations

import shlex
from pathlib import Path

from harness.plan.recipe import Recipe

_CANN_SETUP = (
    "source /usr/local/Ascend/ascend-toolkit/set_env.sh",
    'for f in /usr/local/Ascend/{atb,nnal/atb}/set_env.sh; do [ ! -f "$f" ] || source "$f"; done',
    "export LD_LIBRARY_PATH=$(printf '/usr/local/Ascend/driver/lib64/%s:' driver "
    "common)$LD_LIBRARY_PATH",
)


def install_commands(recipe: Recipe, wheel_file: str | None) -> list[str]:
    """For a shell that has the cell's Python, and its CANN if it has one.

    `wheel_file` is used where the index has no wheel to install.
    """
    build = recipe.build
    indexes = [f"--extra-index-url={url}" for url in build.indexes]
    wheel = build.wheel if isinstance(build.wheel, str) and recipe.published else wheel_file
    if not wheel:
        return []
    probes_only = (*recipe.framework.probe_packages, "pytest")
    packages = [name for name in build.pip if name not in probes_only]
    addons = [addon.name if isinstance(addon, Path) else addon for addon in build.addons]
    setup = list(_CANN_SETUP) if build.cann else []
    if build.cann and build.arch == "aarch64":
        setup.append("export LD_PRELOAD=libgomp.so.1")
    exports = [f"export {name}={shlex.quote(value)}" for name, value in build.env]
    return [*setup, shlex.join(["pip", "install", *indexes, *packages, wheel, *addons]), *exports]
