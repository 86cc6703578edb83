"""How long a process takes to import, compute and exit, with one card and with all of them."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import re
import struct
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator

from .. import adapters
from ..failures import WorkerError, is_probe_bug, probe_bug, time_allowed, timeout_error
from ..records import conclude
from ..sentences import message
from ..watch import Watched
from ..wording import clauses, labelled
from ..worker import device_count

if TYPE_CHECKING:
    from ..schema import LifecycleRecord, Options, ProcessTimes, Request

_IN_OPEN = 0x20
_TRIES = 3


def run(request: Request, options: Options) -> LifecycleRecord:
    count = device_count(request)
    one_card = adapters.module(request["framework"]).one_card_environment(request["device"])
    settings = {"one": one_card, **({"all": {}} if count > 1 else {})}
    found: dict[str, ProcessTimes] = {}
    for name, env in settings.items():
        bare, working = (_measure(request, options, env, compute) for compute in (False, True))
        found[name] = {
            "import_seconds": bare["import"],
            "exit_seconds": bare["exit"],
            "first_op_seconds": working["first_op"],
            "exit_after_op_seconds": working["exit"],
            # If even an operator opens no node, then this driver cannot be watched that way.
            "touched_by_import": bare["touched"] if working["touched"] else None,
        }

    def per_card(key: str) -> float:
        times: Any = found
        return float(round((times["all"][key] - times["one"][key]) / (count - 1), 3))

    def faults() -> list[str]:
        slowest = max(entry["import_seconds"] for entry in found.values())
        late = []
        if options["max_import"] and slowest > options["max_import"]:
            seconds, limit = f"{slowest:.1f}", f"{options['max_import']:g}"
            late.append(message("probe.lifecycle.slow-import", seconds=seconds, limit=limit))
        if count > 1 and per_card("exit_seconds") > options["max_exit_per_card"]:
            seconds, limit = f"{per_card('exit_seconds'):.1f}", f"{options['max_exit_per_card']:g}"
            late.append(message("probe.lifecycle.slow-exit", seconds=seconds, limit=limit))
        return [] if request["emulated"] else late

    # A busy host only ever adds time, so near or past a limit the best of several runs counts.
    for _ in range(_TRIES - 1):
        near = count > 1 and abs(per_card("exit_seconds")) > options["max_exit_per_card"] / 2
        for name, env in settings.items() if near or faults() else ():
            again = _measure(request, options, env, compute=False)
            best = found[name]
            best["import_seconds"] = min(best["import_seconds"], again["import"])
            best["exit_seconds"] = min(best["exit_seconds"], again["exit"])
    widest = found.get("all", found["one"])
    touched = widest["touched_by_import"]
    summary = message(
        "probe.lifecycle.times",
        start=f"{widest['import_seconds']:.1f}",
        end=f"{widest['exit_seconds']:.1f}",
        first=f"{widest['first_op_seconds']:.2f}",
    )
    if touched is not None:
        summary = clauses(
            summary, message("probe.lifecycle.opens", count=len(touched), total=count)
        )
    extra = {key: per_card(key) for key in widest if key.endswith("seconds")} if count > 1 else None
    return {
        **conclude(faults(), summary),
        "too_slow": bool(faults()),
        "cards": count,
        "visible": found,
        "per_extra_card": extra,
    }


def _measure(
    request: Request, options: Options, env: dict[str, str], compute: bool
) -> dict[str, Any]:
    what = message("probe.lifecycle.computing" if compute else "probe.lifecycle.importing")
    subject = json.dumps({key: request.get(key) for key in ("framework", "device", "imports")})
    with tempfile.NamedTemporaryFile("r") as report, _watching(options["nodes"]) as touched:
        arguments = ["-m", __name__, subject, report.name, "compute" if compute else ""]
        watched, timeout = Watched(arguments, env={**os.environ, **env}), options["timeout"]
        # A thread waits for the exit, because polling would blur its moment.
        with ThreadPoolExecutor(1) as pool:
            exited = pool.submit(_wait_for_exit, watched.process.pid)
            deadline, hang = time.monotonic() + time_allowed(request, timeout), ""
            try:
                while not hang and not wait([exited], 0.2).done:
                    if watched.is_stuck(what, timeout):
                        raise WorkerError("crash", labelled(what, watched.explain_hang()), "")
                    if time.monotonic() > deadline:
                        hang = message(
                            "probe.lifecycle.timeout", process=what, seconds=f"{timeout:g}"
                        )
                        hang = watched.explain_hang(hang)
                code = 0 if hang else watched.process.wait()
                crash = watched.explain_exit(what, code)
            finally:
                watched.stop()
        text = report.read()
    times = json.loads(text or "{}")
    if "bug" in times:
        raise probe_bug(times["bug"])
    detail = message("probe.lifecycle.exiting", detail=hang or crash) if times else hang or crash
    if hang:
        raise timeout_error(request, timeout, detail, "", times.get("import"))
    if code or not times:
        raise WorkerError("crash", detail, "")
    times["exit"] = exited.result() - times.pop("last")
    return {**{key: round(value, 3) for key, value in times.items()}, "touched": touched}


def _wait_for_exit(pid: int) -> float:
    """Returns the moment of it. The process is left for its owner to collect."""
    with contextlib.suppress(ChildProcessError):
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    return time.monotonic()


@contextlib.contextmanager
def _watching(prefix: str) -> Iterator[list[int]]:
    """A list that, after the block, holds each N for which the file PREFIXN was opened."""
    numbers: list[int] = []
    libc = ctypes.CDLL(None)
    watcher = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    folder, stem = os.path.split(os.path.abspath(prefix))
    libc.inotify_add_watch(watcher, os.fsencode(folder), _IN_OPEN)
    try:
        yield numbers
        names = set()
        with contextlib.suppress(OSError):  # There are no more events, or there is no inotify.
            while True:
                events = os.read(watcher, 1 << 16)
                while events:
                    end = 16 + struct.unpack_from("I", events, 12)[0]
                    names.add(os.fsdecode(events[16:end].rstrip(b"\0")))
                    events = events[end:]
        numbers += sorted(
            int(n[len(stem) :]) for n in names if re.fullmatch(re.escape(stem) + r"\d+", n)
        )
    finally:
        with contextlib.suppress(OSError):
            os.close(watcher)


def _live(subject: str, report: str, compute: str) -> None:
    """The measured process. It ends as a user's does, with every exit handler."""
    described = json.loads(subject)
    started = time.monotonic()
    package = adapters.import_all(described["framework"], described["imports"])
    times = {"import": time.monotonic() - started}
    if compute:
        import numpy as np

        adapter = adapters.module(described["framework"]).ADAPTER(package, described["device"])
        started = time.monotonic()
        adapter.use(adapter.device)
        x = adapter.tensor(np.ones(4, "float32"), adapter.device)
        adapter.array(x * x)
        times["first_op"] = time.monotonic() - started
    with open(report, "w") as file:
        json.dump({**times, "last": time.monotonic()}, file)


if __name__ == "__main__":
    try:
        _live(*sys.argv[1:])
    except Exception as error:
        if is_probe_bug(error):
            Path(sys.argv[2]).write_text(json.dumps({"bug": repr(error)}))
        raise
