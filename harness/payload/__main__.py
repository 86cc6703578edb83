"""Run one probe: python -m PACKAGE REQUEST.json RECORD.json."""

from __future__ import annotations

import importlib
import json
import sys
import time
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from .failures import Inconclusive, WorkerError, describe, probe_bug
from .records import conclude
from .watch import quotes_for
from .wording import pack

if TYPE_CHECKING:
    from .schema import ProbeRecord, Request


def _run(request: Request) -> ProbeRecord:
    try:
        module = importlib.import_module(f".probes.{request['module']}", __package__)
        record: ProbeRecord = module.run(request, request["options"])
    except WorkerError as error:
        return {**conclude([error.detail], ""), "timed_out": error.kind == "timeout"}
    except Inconclusive as stop:
        return {**conclude([], "", stop)}
    except Exception as error:  # This process never runs the software under test.
        traceback.print_exc()
        return {**conclude([], "", probe_bug(describe(error)))}
    return record


def main(request_file: str, record_file: str) -> None:
    request = json.loads(Path(request_file).read_text(encoding="utf-8"))
    print(f"== probe {request['name']}", flush=True)
    started = time.monotonic()
    record = _run(request)
    if record["status"] in ("failed", "error"):
        details = [case.get("detail", "") for case in cast(Any, record).get("cases", ())]
        record["excerpt"] = quotes_for("\n".join([record["summary"], *details]))
    record["seconds"] = round(time.monotonic() - started, 2)
    print(f"== probe {request['name']} {record['status']}: {record['summary']}", flush=True)
    Path(record_file).parent.mkdir(parents=True, exist_ok=True)
    Path(record_file).write_text(json.dumps(pack(record)), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
