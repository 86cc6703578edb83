"""The payload's code, as it is copied into a sandbox."""

from __future__ import annotations

import functools

from harness.files import PACKAGE, digest

PROBES = "cann_matrix_probes"
_ROOT = PACKAGE / "payload"


@functools.cache
def _read(*patterns: str) -> dict[str, bytes]:
    paths = {path for pattern in patterns for path in _ROOT.glob(pattern)} - {_ROOT / "schema.py"}
    return {f"{PROBES}/{path.relative_to(_ROOT)}": path.read_bytes() for path in sorted(paths)}


def all_probe_code() -> dict[str, bytes]:
    return _read("**/*.py")


def probe_code(module: str, framework: str, tracer: bool = False) -> dict[str, bytes]:
    """Leave out the other probes and frameworks, so that a change to one of them changes no key."""
    folders = [".", f"probes/{module}", framework or "."]
    folders += ["tracing", f"{framework}/tracer"] if tracer else []
    return _read("probes/__init__.py", f"probes/{module}.py", *(f"{name}/*.py" for name in folders))


@functools.cache
def code_digest(module: str, framework: str, tracer: bool = False) -> str:
    files = probe_code(module, framework, tracer)
    return digest({name: code.decode() for name, code in files.items()})
