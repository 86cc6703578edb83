"""Run a user's script in a process of its own, and keep what was seen however that process ends."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...failures import Inconclusive, WorkerError
from ...watch import describe_exit
from .folders import lay_out

if TYPE_CHECKING:
    from ...schema import CheckRecord, Options, Request

_QUIET = 60  # Seconds with no operator, no output and no use of the CPU that make a hang.
_TAIL = 4000
_NO_CUDA = ("not compiled with CUDA", "'CUDA' backend", "not linked with support for cuda")


def run(request: Request, options: Options) -> CheckRecord:
    lay_out(options["folders"], options["links"])
    options.update(
        {name: os.path.realpath(options[name]) for name in ("files", "folder", "script")}
    )
    seen = _attempt(request, options)
    if not options["cuda"] and any(words in seen["error"] for words in _NO_CUDA):
        print(
            "The script asked for CUDA. Starting it again, with CUDA sent to the NPU.", flush=True
        )
        seen = _attempt(request, {**options, "cuda": True})
    return {"status": "passed", "summary": seen["ending"], "run": seen}


def _attempt(request: Request, options: Options) -> Any:
    journal = Path("journal.json").resolve()
    for path in journal.parent.glob("journal.*"):
        path.unlink()
    settings = {**options, "framework": request["framework"], "journal": str(journal)}
    Path("settings.json").write_text(json.dumps(settings), encoding="utf-8")
    process = subprocess.Popen(
        [sys.executable, "-u", "-m", f"{__name__}.child", "settings.json"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, **options["env"]},
        start_new_session=True,
    )
    watch = _Watch(process, journal)
    try:
        stopped = watch.wait(request["import_timeout"], options["time"])
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    code, seen = process.wait(), watch.read()
    while watch.relay():
        pass
    output = watch.tail.decode(errors="replace").splitlines()
    if not seen:
        raise WorkerError("crash", output[-1] if output else f"it {describe_exit(code)}", "import")
    if not seen["ending"]:
        seen["ending"] = stopped or ("crashed" if code else "finished")
        seen["error"] = describe_exit(code) if code and not stopped else ""
    others = journal.with_suffix(".others")
    seen["processes"] = others.read_text(encoding="utf-8") if others.exists() else None
    return {**seen, "output": output[-20:], "cuda": options["cuda"]}


class _Watch:
    def __init__(self, process: subprocess.Popen[bytes], journal: Path) -> None:
        self._process, self._journal = process, journal
        self.tail = b""

    def read(self) -> Any:
        """None until the framework has started."""
        return json.loads(self._journal.read_bytes()) if self._journal.exists() else None

    def relay(self) -> bool:
        """Pass the script's output on. False if there was none for a moment."""
        output = self._process.stdout
        assert output
        if not select.select([output], [], [], 0.05)[0]:
            return False
        data = os.read(output.fileno(), 1 << 16)
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        self.tail = (self.tail + data)[-_TAIL:]
        if not data:
            time.sleep(0.02)
        return bool(data)

    def wait(self, import_timeout: float, limit: float) -> str:
        """Empty if the process ended by itself. Otherwise why it must be stopped: time or hang."""
        started = time.monotonic()
        while self._process.poll() is None and not self._journal.exists():
            self.relay()
            if time.monotonic() - started > import_timeout:
                raise Inconclusive(f"the framework did not start in {import_timeout:g} s", True)
        started = active = looked = time.monotonic()
        used = 0.0
        while self._process.poll() is None:
            now = time.monotonic()
            if self.relay():
                active = now
            if now - looked >= 5:
                before, used, looked = used, _cpu_seconds(self._process.pid), now
                active = now if abs(used - before) > 0.1 else active
            if now - active > _QUIET or now - started > limit:
                idle = time.monotonic() - self.read()["last_operator"]
                if now - active <= _QUIET and idle < min(_QUIET, limit / 2):
                    return "time"
                self._process.send_signal(signal.SIGUSR1)  # It prints its stack.
                time.sleep(0.3)
                return "hang"
        return ""


def _cpu_seconds(session: int) -> float:
    """Of all the processes that the script has started."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            fields = path.read_bytes().rpartition(b")")[2].split()
            ticks += int(fields[11]) + int(fields[12]) if int(fields[3]) == session else 0
    return ticks / os.sysconf("SC_CLK_TCK")
