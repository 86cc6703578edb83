"""Resolve requirements and download them as wheels, with pip in the cell's own Python."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NoReturn

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.stages.context import CellContext, Findings
from harness.stages.index import index_files, origins
from harness.stages.outages import NETWORK_TROUBLE
from harness.stages.sandboxes import environment, go_online
from harness.stops import SoftwareError

_CONFLICT = "ResolutionImpossible"


@dataclass(frozen=True)
class Stub:
    """Stands for a wheel of the stack, so that pip resolves its requirements without its files."""

    name: str
    version: str
    requires: tuple[str, ...]

    @property
    def stem(self) -> str:
        return f"{self.name.replace('-', '_')}-{self.version}"

    @property
    def filename(self) -> str:
        return f"{self.stem}-py3-none-any.whl"

    def wheel(self) -> bytes:
        headers = ["Metadata-Version: 2.1", f"Name: {self.name}", f"Version: {self.version}"]
        headers += [f"Requires-Dist: {text}" for text in self.requires]
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(f"{self.stem}.dist-info/METADATA", "\n".join([*headers, ""]))
            archive.writestr(f"{self.stem}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        return buffer.getvalue()


def versions(files: Mapping[str, str]) -> dict[str, str]:
    return {str(parts[0]): str(parts[1]) for parts in map(parse_wheel_filename, sorted(files))}


def pip_wheel(
    cell: CellContext,
    found: Findings,
    name: str,
    requirements: Sequence[str],
    *,
    stubs: Sequence[Stub] = (),
    pins: Mapping[str, str] | None = None,
    dependencies: bool = True,
    may_conflict: bool = False,
) -> dict[str, str]:
    """The wheels, by file name and hash. They keep their versions until --fresh.

    With `may_conflict`, requirements that cannot be met together raise PinConflictError.
    """
    if not requirements and not stubs:
        return {}
    system = environment(cell, found, "system", {})
    paths = {f"stack/{stub.filename}": stub for stub in stubs}
    constraints = "".join(f"{project}=={version}\n" for project, version in (pins or {}).items())
    command = ["python", "-m", "pip", "wheel", "-w", "out", "--prefer-binary", "-c", "pins.txt"]
    command += [*([] if dependencies else ["--no-deps"]), *requirements, *paths]

    def work(step: StageContext) -> Outcome:
        with cell.services.engine.sandbox(step, system, online=True) as sandbox:
            env = go_online(cell, sandbox)
            sandbox.put({path: stub.wheel() for path, stub in paths.items()})
            sandbox.put({"pins.txt": constraints.encode()})
            sandbox.run(["python", "-V"])
            if sandbox.run(command, env):
                if may_conflict and step.log.search(_CONFLICT):
                    return Outcome(data={"conflict": True})
                _explain(cell, step)
            made = (path for path in sandbox.fetch("out") if path.suffix == ".whl")
            wheels = (path for path in made if f"stack/{path.name}" not in paths)
            return Outcome(files={path.name: cell.runner.store.add(path) for path in wheels})

    inputs = [system.id, command, constraints, list(map(asdict, stubs)), origins(cell)]
    outcome = cell.runner.run(name, "download", [*inputs, may_conflict], work)
    if outcome.data.get("conflict"):
        raise PinConflictError
    return outcome.files


class PinConflictError(Exception):
    pass


def _explain(cell: CellContext, step: StageContext) -> NoReturn:
    """pip says "No matching distribution" for a broken network too, so ask the index ourselves."""
    if line := step.log.search(NETWORK_TROUBLE):
        cause = re.sub(r".*?\bbroken by '|<[^>]*>[:,] ", "", line)
        raise InfrastructureError(
            f"packages could not be downloaded ({cause}); check the proxy, "
            "pip's index-url and `settings.network`"
        )
    if line := step.log.search("No matching distribution found for "):
        python = re.search(r"\d+\.\d+", step.log.search(r"^Python \d") or "")
        wanted = Requirement(line.rpartition(" found for ")[2])
        index_files(cell, wanted, python[0] if python else "")
        raise InfrastructureError(
            f"pip could not use what the index lists ({line}); the image's glibc, "
            "pip or Python may be too old"
        )
    if step.log.search(_CONFLICT):
        sides = list(step.log.matching(r"^ +(The user requested|\S+ \S+ depends on) "))
        cause = "; ".join(sides[:4]).replace("The user requested", "the cell has")
        # The index may gain a version that fits, or a mirror may have lacked it.
        reason = f"the requirements conflict: {cause or step.error_line()}"
        raise SoftwareError(reason, reusable=False)
    raise InfrastructureError(f"packages could not be downloaded: {step.error_line()}")
