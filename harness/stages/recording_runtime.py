"""Build the recording runtime, with the exports that a wheel asks for."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness import files
from harness.engines.protocol import Environment, Sandbox
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.messages import message
from harness.stages.context import CellContext
from harness.stages.inspect import InspectedWheel
from harness.stages.sandboxes import isolated

LIBRARY = "librecording.so"
_SOURCES = files.DATA / "recording"
# The names that a library looks up while it runs are strings in its file.
_NAME = re.compile(rb"(?:acl[a-z]*[A-Z]|Hccl[A-Z]|Msprof[A-Z])\w*(?=\0)")
_PLANNER = "GetWorkspaceSize"
_ANSWERS = re.compile("Get|Query|Create|Malloc|Can[A-Z]")
# The wheel's graph compiler links to these, but an answer would decide between the chip's two paths.
_WITHHELD = {"aclGetCompileopt", "aclGetCompileoptSize"}


_LOADED_BY_NAME = ("libopapi.so", "libnnopbase.so")
_VARIABLES = {
    "TASK_QUEUE_ENABLE": "0",  # Operators are called in order, on the caller's thread.
    "PYTORCH_NO_NPU_MEMORY_CACHING": "1",  # No tensor starts with another's old values.
    "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",  # It would hide the reason why an import fails.
    "OMP_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
}


@dataclass(frozen=True, kw_only=True)
class RecordingRuntime:
    file: Path
    sha256: str
    names: tuple[str, ...]
    """The libraries of CANN that it stands in for."""
    variables: dict[str, str] = field(default_factory=_VARIABLES.copy)


def named_functions(wheel: Path, libraries: Iterable[str]) -> set[str]:
    """The functions of CANN that a wheel may call, and a few words that only look like one."""
    with zipfile.ZipFile(wheel) as archive:
        return {name.decode() for file in libraries for name in _NAME.findall(archive.read(file))}


def exports_source(
    named: Collection[str], linked: Collection[str], available: Collection[str] | None
) -> str:
    """exports.c. `available` are the operators of a real CANN, and None stands for all.

    A function that should give an answer is left out unless the wheel links to it. The plugin then
    takes its own default for the chip, which a made-up answer would override.
    """
    names = {*linked, *(name for name in named if not _ANSWERS.search(name.removesuffix(_PLANNER)))}
    names.update(name for name in named if name.startswith("aclnn"))
    operators = {
        name.removesuffix(_PLANNER)
        for name in names
        if name.startswith("aclnn") or name.endswith(_PLANNER)
    }
    others = {name for name in names if name.removesuffix(_PLANNER) not in operators} - _WITHHELD
    lines = [f"OPERATOR({name})" for name in operators if available is None or name in available]
    lines += [
        f"{'UNANSWERED' if _ANSWERS.search(name) else 'IGNORED'}({name})"
        for name in others
        if re.fullmatch(r"\w+", name, re.ASCII)
    ]
    return "\n".join(['#include "runtime.h"', *sorted(lines), ""])


def build_runtime(
    cell: CellContext, builder: Environment, wheel: InspectedWheel, available: list[str] | None
) -> RecordingRuntime:
    """The chip and the release are given when it runs, so all the cells of a wheel share it."""
    store, sha256 = cell.runner.store, wheel.file.sha256
    sources = {path.name: path.read_bytes() for path in sorted(_SOURCES.iterdir())}

    def work(step: StageContext) -> Outcome:
        names = named_functions(store.blob(sha256), wheel.inspection.libraries)
        exports = exports_source(names, wheel.inspection.cann_symbols, available)
        command = (
            "mkdir out && ${CC:-cc} -std=gnu11 -shared -fPIC -pthread "
            f"-Wl,-Bsymbolic runtime.c exports.c -o out/{LIBRARY}"
        )
        with cell.services.engine.sandbox(step, builder, online=False) as sandbox:
            sandbox.put({**sources, "exports.c": exports.encode()})
            if sandbox.run(["bash", "-c", command]):
                raise InfrastructureError(
                    message("stages.runtime_not_compiled", error=step.error_line())
                )
            return Outcome(files={LIBRARY: store.add(sandbox.fetch("out")[0])})

    code = files.digest([*sources.values(), Path(__file__).read_bytes()])
    inputs = [builder.key, sha256, available, code]
    built = cell.runner.run("runtime", "image", inputs, work).files[LIBRARY]
    names = {*wheel.inspection.cann_libraries, *_LOADED_BY_NAME}
    return RecordingRuntime(file=store.blob(built), sha256=built, names=tuple(sorted(names)))


def load_runtime(
    sandbox: Sandbox, runtime: RecordingRuntime, prefix: str, variables: Mapping[str, str]
) -> list[str]:
    """Lay the runtime out as a CANN installation. Returns the start of a command that uses it."""
    sandbox.put({f"cann/{LIBRARY}": runtime.file})
    script = (
        f'cd cann && mkdir opp runtime compiler && for name; do ln -s {LIBRARY} "./$name"; done'
    )
    if sandbox.run(["bash", "-ec", script, "link", *runtime.names]):
        raise InfrastructureError(message("stages.runtime_not_placed"))
    home = f"{sandbox.root}/cann"
    places = {"LD_LIBRARY_PATH": home, "ASCEND_HOME_PATH": home, "ASCEND_OPP_PATH": f"{home}/opp"}
    return isolated(sandbox, prefix, {**variables, **runtime.variables, **places})
