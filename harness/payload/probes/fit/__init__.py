"""Find the fewest cards that hold a model. vLLM is imported once, and each start is a fork."""

from __future__ import annotations

import atexit
import json
import os
import signal
import sys
import time
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ...garbage import lasting_objects
from ...vllm import start as vllm_start
from ...watch import describe_exit
from .hooks import route_tokens_evenly, watch_recurrent_states
from .search import Question, Start, Trial, search

if TYPE_CHECKING:
    from ...schema import Options, Request

FOLDER = "model"
_UNLIMITED = {"RECORDING_MEMORY": str(4 << 40)}
_RESULT = Path("start.json")


def run(request: Request, options: Options) -> dict[str, Any]:
    """The options are a Question."""
    with lasting_objects():
        error = vllm_start.prepare()
    atexit.register(os._exit, 0)  # To unload vLLM would take seconds.
    if error:
        return {"status": "failed", "summary": f"{error['type']}: {error['text']}"}

    def start(cards: int, arguments: list[str], **weighing: str) -> Start:
        print(f"fit: starting vLLM with {' '.join(arguments)}", flush=True)
        variables = {"RECORDING_DEVICES": str(cards), **(_UNLIMITED if weighing else {})}
        return _in_fork(variables, arguments, weighing, request["deadline"] / 4)

    def weigh(cards: int, arguments: list[str]) -> int:
        return start(cards, arguments, until="weights")["weights"]

    trials: list[Trial] = list(search(cast(Question, options), start, weigh))
    summary = ", ".join(f"{trial['cards']}: {trial['cause']}" for trial in trials)
    return {"status": "passed", "summary": summary, "trials": trials}


def _in_fork(
    variables: dict[str, str], arguments: list[str], weighing: dict[str, Any], timeout: float
) -> Start:
    _RESULT.unlink(missing_ok=True)
    began, pid = time.monotonic(), os.fork()
    if not pid:
        try:
            signal.alarm(int(timeout) + 1)
            os.environ.update(variables)
            route_tokens_evenly()
            states = watch_recurrent_states()
            found = vllm_start.start(os.path.abspath(FOLDER), arguments, **weighing)
            _RESULT.write_text(json.dumps({**found, **states}), encoding="utf-8")
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0 if _RESULT.exists() else 1)
    _, status, usage = os.wait4(pid, 0)
    seconds, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    print(f"fit: that start took {seconds:.1f} s, and {cpu:.1f} s of CPU time", flush=True)
    if status:
        return _crashed(describe_exit(os.waitstatus_to_exitcode(status)))
    return cast(Start, json.loads(_RESULT.read_bytes()))


def _crashed(ending: str) -> Start:
    numbers = ("weights", "activation", "kv_cache", "kv_tokens", "context", "requests", "blocks")
    error = {"phase": "device", "type": "Crash", "text": ending, "place": "", "doubt": ending}
    nothing: dict[str, Any] = {"dtype": "", "refused": [], "gaps": [], "triton": [], "error": error}
    return cast(Start, {**dict.fromkeys(numbers, 0), **nothing})
