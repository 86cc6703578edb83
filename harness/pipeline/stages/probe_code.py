"""The probes' code, as it is copied into a sandbox."""

from __future__ import annotations

import functools
from pathlib import PurePosixPath

from harness.catalog.model import ADAPTERS
from harness.files import PACKAGE, digest
from harness.matrix.probe_options import PROBE_NAMES

PROBES = "cann_matrix_probes"
_PROGRAMS = {"custom", "linker", *(name.replace("-", "_") for name in PROBE_NAMES)}
_BUILDS_ON = {"check": "trace"}


@functools.cache
def all_probe_code() -> dict[str, bytes]:
    root = PACKAGE / "payload"
    return {
        f"{PROBES}/{path.relative_to(root).as_posix()}": path.read_bytes()
        for path in sorted(root.rglob("*.py"))
        if path.name != "schema.py"
    }


def probe_code(module: str, adapter: str) -> dict[str, bytes]:
    """Leaves out the other probes and adapters, so that a change to one of them changes no key."""
    other_adapters = tuple(f"{name}_" for name in ADAPTERS if name != adapter)

    def is_needed(path: PurePosixPath) -> bool:
        if path.parent.name == "adapters":
            return path.name.startswith(f"{adapter}_") or not path.name.startswith(other_adapters)
        if path.parent.name != PROBES:
            return path.parent.name in (module, _BUILDS_ON.get(module))
        if path.stem == "installation":
            return module == "linker"
        return path.stem == module or path.stem not in _PROGRAMS

    return {name: code for name, code in all_probe_code().items() if is_needed(PurePosixPath(name))}


@functools.cache
def code_digest(module: str, adapter: str) -> str:
    return digest({name: code.decode() for name, code in probe_code(module, adapter).items()})
