"""A long-lived process that holds the framework, and is replaced when it dies or hangs.

The supervisor never imports the framework, so nothing forks after a device is initialised.
Messages travel as JSON lines on pipes of their own, because frameworks print freely.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from typing import TYPE_CHECKING, Any, Callable

from . import adapters
from .failures import WorkerError, describe, is_probe_bug, probe_bug, time_allowed, timeout_error

if TYPE_CHECKING:
    from .schema import Request

Note = Callable[[str], None]


def describe_exit(code: int) -> str:
    """How a process ended, from its return code."""
    if code >= 0:
        return f"exited with status {code}"
    try:
        return f"was killed by {signal.Signals(-code).name}"
    except ValueError:
        return f"was killed by signal {-code}"


class Worker:
    """Calls `function(adapter, note, **arguments)` in the worker, starting one when needed."""

    def __init__(self, request: Request, env: dict[str, str] | None = None) -> None:
        self._request = request
        self._env = {**os.environ, **(env or {})}
        self._abandoned = False
        self._process: subprocess.Popen[bytes] | None = None
        self._pending = b""
        self._import_seconds = 0.0
        self.calls = 0

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def call(
        self,
        function: Callable[..., Any],
        timeout: float,
        control: float | None = 0,
        **arguments: Any,
    ) -> Any:
        """Raises WorkerError for a fault of the software, and Inconclusive for any other.

        To tell a hang from a slow host, a timeout is compared with the time of the call's own `cpu`
        phase. Without one it is compared with `control`, the seconds of similar work: 0 stands for
        the framework's import, and None for no such work.
        """
        if self._process is None:
            self._start()
        self.calls += 1
        message = {"module": function.__module__, "name": function.__name__, "args": arguments}
        with contextlib.suppress(BrokenPipeError):  # The answer will then report the death.
            os.write(self._requests, json.dumps(message).encode() + b"\n")
        return self._answer(timeout, "", self._import_seconds if control == 0 else control)

    def abandon(self) -> None:
        """From another thread: make the call that is waiting give up."""
        self._abandoned = True

    def stop(self) -> None:
        if self._process is None:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._relay()
        self._output.close()
        os.close(self._requests)
        os.close(self._answers)
        self._process = None

    def _start(self) -> None:
        their_requests, self._requests = os.pipe()
        self._answers, their_answers = os.pipe()
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - closed by stop()
        self._relayed = 0
        self._pending = b""
        self.calls = 0
        subject = {key: self._request.get(key) for key in ("framework", "device", "imports")}
        pipes = (their_requests, their_answers)
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-m", __name__, *map(str, pipes), json.dumps(subject)],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            env=self._env,
            pass_fds=pipes,
            start_new_session=True,
        )
        for pipe in pipes:
            os.close(pipe)
        started = time.monotonic()
        try:
            self._answer(self._request["import_timeout"], "import", None)
        except Exception:
            self.stop()
            raise
        self._import_seconds = time.monotonic() - started

    def _answer(self, timeout: float, phase: str, control: float | None) -> Any:
        assert self._process is not None
        started = time.monotonic()
        deadline = started + time_allowed(self._request, timeout)
        while True:
            while b"\n" in self._pending:
                line, self._pending = self._pending.split(b"\n", 1)
                message = json.loads(line)
                if "note" in message:
                    if phase == "cpu":
                        control = time.monotonic() - started
                    phase = message["note"]
                    continue
                self._relay()
                if message.get("bug"):
                    raise probe_bug(message["raised"])
                if "raised" in message:
                    raise WorkerError("raised", message["raised"], phase)
                return message["result"]
            if select.select([self._answers], [], [], 0.2)[0]:
                data = os.read(self._answers, 1 << 20)
                self._pending += data
                if data:
                    continue
                time.sleep(0.02)
            self._relay()
            code = self._process.poll()
            if code is not None:
                self.stop()
                raise WorkerError("crash", f"the process {describe_exit(code)}", phase)
            if self._abandoned or time.monotonic() > deadline:
                self.stop()
                detail = f"no answer within {timeout:g} s"
                raise timeout_error(
                    self._request, timeout, detail, phase, None if phase == "cpu" else control
                )

    def _relay(self) -> None:
        """Copy what the worker printed into the stage's log."""
        while True:
            data = os.pread(self._output.fileno(), 1 << 16, self._relayed)
            if not data:
                return
            self._relayed += len(data)
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


def device_count(request: Request) -> int:
    """How many devices this probe can see."""
    if request["device_count"] is not None:
        return request["device_count"]
    with Worker(request) as worker:
        return int(worker.call(adapters.count_devices, request["import_timeout"]))


def _serve(requests: str, answers: str, subject: str) -> None:
    channel = os.fdopen(int(answers), "w")

    def send(**message: Any) -> None:
        channel.write(json.dumps(message) + "\n")
        channel.flush()

    def fail(error: Exception) -> None:
        traceback.print_exc()
        send(raised=describe(error), bug=is_probe_bug(error))

    try:
        adapter = adapters.load(**json.loads(subject))
    except Exception as error:
        fail(error)
        return
    send(result=None)
    for line in os.fdopen(int(requests)):
        call = json.loads(line)
        function = getattr(importlib.import_module(call["module"]), call["name"])
        try:
            send(result=function(adapter, lambda phase: send(note=phase), **call["args"]))
        except Exception as error:
            fail(error)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
