"""Run a user's script in a process of its own, and keep what was seen however that process ends."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..failures import Inconclusive, WorkerError
from ..watch import Watched, describe_exit

if TYPE_CHECKING:
    from ..schema import CheckRecord, Options, Request

_QUIET = 60  # Seconds with no operator, no output and no use of the CPU that make a hang.
_NO_CUDA = ("not compiled with CUDA", "'CUDA' backend", "not linked with support for cuda")


def run(request: Request, options: Options) -> CheckRecord:
    for folder in options["folders"]:
        os.makedirs(folder, exist_ok=True)
    for path, target in options["links"]:
        _link(Path(path), Path(target))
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
    arguments = ["-m", f"{str(__package__).partition('.')[0]}.tracing.child", "settings.json"]
    watched = Watched(arguments, env={**os.environ, **options["env"]})
    try:
        stopped = _wait(watched, journal, request["import_timeout"], options["time"])
        if stopped == "hang":
            watched.explain_hang()
    finally:
        watched.stop()
    code, output = watched.process.returncode, watched.lines()
    seen = json.loads(journal.read_bytes()) if journal.exists() else None
    if not seen:
        raise WorkerError("crash", output[-1] if output else f"it {describe_exit(code)}", "import")
    if not seen["ending"]:
        seen["ending"] = stopped or ("crashed" if code else "finished")
        seen["error"] = describe_exit(code) if code and not stopped else ""
    others = journal.with_suffix(".others")
    seen["processes"] = others.read_text(encoding="utf-8") if others.exists() else None
    return {**seen, "output": output[-20:], "cuda": options["cuda"]}


def _wait(watched: Watched, journal: Path, import_timeout: float, limit: float) -> str:
    """Empty if the process ended by itself. Otherwise why it must be stopped: time or hang."""
    end, has_started = time.monotonic() + import_timeout, False
    while watched.process.poll() is None:
        time.sleep(0.05)
        idle, now = watched.idle_seconds(), time.monotonic()
        if not has_started and journal.exists():
            end, has_started = now + limit, True
        if not has_started and now > end:
            raise Inconclusive(f"the framework did not start in {import_timeout:g} s", True)
        if has_started and idle > _QUIET:
            return "hang"
        if now > end:
            since_operator = now - json.loads(journal.read_bytes())["last_operator"]
            return "time" if since_operator < min(_QUIET, limit / 2) else "hang"
    return ""


def _link(path: Path, target: Path) -> None:
    """Make the user's files appear at a path. What is there stays, and gains what it lacks."""
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)
    elif path.is_dir() and target.is_dir() and not path.samefile(target):
        for entry in target.glob("[!.]*"):  # Not the lock files of a cache.
            _link(path / entry.name, entry)
