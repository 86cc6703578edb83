"""Build the recording runtime, with the exports that a wheel asks for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness import files
from harness.engines.protocol import Environment, Sandbox
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.messages import message
from harness.pipeline.stages.context import CellContext
from harness.pipeline.stages.inspect import InspectedWheel
from harness.pipeline.stages.sandboxes import isolated
from harness.tracing import exports

LIBRARY = "librecording.so"
_SOURCES = files.PACKAGE / "tracing/runtime"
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


def build_runtime(
    cell: CellContext, builder: Environment, wheel: InspectedWheel, available: list[str] | None
) -> RecordingRuntime:
    """The chip and the release are given when it runs, so all the cells of a wheel share it."""
    store, sha256 = cell.runner.store, wheel.file.sha256
    sources = {path.name: path.read_bytes() for path in sorted(_SOURCES.iterdir())}

    def work(step: StageContext) -> Outcome:
        names = exports.named_functions(store.blob(sha256), wheel.inspection.libraries)
        source = exports.exports_source(names, wheel.inspection.cann_symbols, available)
        command = (
            "mkdir out && ${CC:-cc} -std=gnu11 -shared -fPIC -pthread "
            f"-Wl,-Bsymbolic runtime.c exports.c -o out/{LIBRARY}"
        )
        with cell.services.engine.sandbox(step, builder, online=False) as sandbox:
            sandbox.put({**sources, "exports.c": source.encode()})
            if sandbox.run(["bash", "-c", command]):
                raise InfrastructureError(
                    message("stages.runtime_not_compiled", error=step.error_line())
                )
            return Outcome(files={LIBRARY: store.add(sandbox.fetch("out")[0])})

    code = files.digest(
        [*sources.values(), Path(exports.__file__).read_bytes(), Path(__file__).read_bytes()]
    )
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
