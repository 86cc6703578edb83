"""Compile a tracer's observer against the framework that it will be loaded into."""

from __future__ import annotations

from pathlib import Path

from harness import files
from harness.engines.protocol import Engine, Environment
from harness.executor.runner import StageRunner
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.messages import message
from harness.stops import UnavailableError
from harness.tracing.recording_runtime import SOURCES

OBSERVER = "libobserver.so"
# Paddle 2 has all its code in libpaddle.so.
_COMPILE = f"""
mkdir out && shopt -s nullglob
${{CXX:-c++}} -std=c++17 -shared -fPIC -w -DPADDLE_WITH_CUSTOM_DEVICE observer.cc -o out/{OBSERVER} \\
    -I"$0/paddle/include" -I"$0/paddle/include/third_party" \\
    "$0"/paddle/libs/lib{{phi,common}}*.so "$0/paddle/base/libpaddle.so"
"""


def build_observer(
    engine: Engine, runner: StageRunner, builder: Environment, source: Path, site: str
) -> Path:
    """`site` is the builder's folder of packages."""
    sources = {"observer.cc": source, "runtime.h": SOURCES / "runtime.h"}

    def work(step: StageContext) -> Outcome:
        with engine.sandbox(step, builder, online=False) as sandbox:
            sandbox.put(sources)
            if sandbox.run(["bash", "-c", _COMPILE, site]):
                raise UnavailableError(message("stages.no_observer", error=step.error_line()))
            return Outcome(files={OBSERVER: runner.store.add(sandbox.fetch("out")[0])})

    inputs = [builder.key, _COMPILE, *map(files.file_digest, sources.values())]
    return runner.store.blob(runner.run("observer", "image", inputs, work).files[OBSERVER])
