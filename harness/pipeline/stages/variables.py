"""The host's variables that a target names in `pass_env`."""

from __future__ import annotations

import hmac
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

from harness.files import digest
from harness.messages import message
from harness.pipeline.stages.context import Caveat, CellContext, Findings
from harness.plan.search_paths import added_to
from harness.redaction.patterns import is_secret
from harness.stops import SoftwareError


def passed_variables(cell: CellContext) -> dict[str, str]:
    return {name: os.environ[name] for name in cell.build.pass_env if name in os.environ}


def cell_variables(cell: CellContext) -> dict[str, str]:
    return {**dict(cell.build.env), **passed_variables(cell)}


def builder_variables(cell: CellContext) -> dict[str, str]:
    """The cell's variables, and those that only its build gets."""
    env = cell_variables(cell)
    return env | added_to(env.get, dict(cell.build.build_env))


def passed_key(cell: CellContext) -> str | None:
    """Stand for the values in a cache key. Keys are published, so it must not help to guess them."""
    if not (passed := passed_variables(cell)):
        return None
    store = cell.runner.store
    salt = cell.services.executor.once("salt", store.salt)
    return hmac.new(salt.encode(), digest(passed).encode(), "sha256").hexdigest()


def check_variables(cell: CellContext, found: Findings) -> Iterator[Caveat]:
    for name in cell.build.pass_env:
        if name not in os.environ:
            yield Caveat(message("stages.variable_not_set", name=name))


def refuse_secrets_in(cell: CellContext, wheel: Path) -> None:
    """A wheel cannot be masked, so one that holds a passed secret is not kept."""
    passed = passed_variables(cell).items()
    secrets = {n: os.fsencode(v) for n, v in passed if len(v) >= 8 and is_secret(n, v)}
    if not secrets or not zipfile.is_zipfile(wheel):
        return
    overlap = max(map(len, secrets.values()))
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                data = b""
                while block := file.read(1 << 20):
                    data = data[-overlap:] + block
                    for name in (name for name, value in secrets.items() if value in data):
                        reason = message("stages.secret_in_wheel", name=name, file=member)
                        raise SoftwareError(reason)
