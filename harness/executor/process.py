"""Run a program on this host within a step's deadline and memory limit."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from harness.executor.owner import OWNER_VARIABLE, owner_mark
from harness.executor.step import StageContext


def run_process(
    step: StageContext, command: Sequence[str], cwd: Path, env: Mapping[str, str]
) -> int:
    """Stream the output to the step's log. Nothing that the program started outlives the call."""
    process = psutil.Popen(
        command,
        cwd=cwd,
        env={**env, OWNER_VARIABLE: owner_mark()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    seen: set[psutil.Process] = {process}  # Children may start sessions of their own.

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            seen.update(process.children(recursive=True))
        used = 0
        for member in list(seen):
            try:
                memory = member.memory_info()
                used += memory.rss - getattr(memory, "shared", 0)
            except psutil.Error:
                seen.discard(member)
        if used > step.memory:
            raise step.out_of_memory()

    def kill() -> None:
        with contextlib.suppress(psutil.Error):
            seen.update(process.children(recursive=True))
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        for member in list(seen):
            with contextlib.suppress(psutil.Error):
                member.kill()

    assert process.stdout is not None
    try:
        with step.guard(kill, watch):
            while True:
                # A daemon left behind would hold the pipe open, so also look for the exit.
                if process.poll() is not None:
                    kill()
                if select.select([process.stdout], [], [], 0.1)[0]:
                    if not (data := os.read(process.stdout.fileno(), 1 << 16)):
                        break
                    step.log.write(data)
                elif process.poll() is not None:
                    break
            code = process.wait()
        return int(code or 0)
    finally:
        kill()
        process.wait()
        process.stdout.close()
