"""Run the requested probes: python -m PACKAGE REQUEST.json OUTPUT_DIR."""

from __future__ import annotations

import importlib
import json
import os
import sys
import time
from pathlib import Path

from .records import Record, skipped, verdict
from .worker import WorkerError


def _run(name: str, request: Record, options: Record) -> Record:
    module = "custom" if "pytest" in options else name.replace("-", "_")
    try:
        record: Record = importlib.import_module(f".{module}", __package__).run(
            request, {**options, "name": name}
        )
    except WorkerError as error:
        return verdict([error.detail], "", timed_out=error.kind == "timeout")
    return record


def main(request_file: str, output: str) -> None:
    request = json.loads(Path(request_file).read_text(encoding="utf-8"))
    folder = Path(output)
    folder.mkdir(parents=True, exist_ok=True)
    verified = True
    for name, options in request["probes"].items():
        print(f"== probe {name}", flush=True)
        started = time.monotonic()
        record = _run(name, request, options) if verified else skipped("verify did not pass")
        if name == "verify":
            verified = record["status"] == "passed"
            request["device"] = record.get("device")
            request["device_count"] = record.get("device_count")
        record["seconds"] = round(time.monotonic() - started, 2)
        print(f"== probe {name} {record['status']}: {record['summary']}", flush=True)
        # Each record is complete on disk before the next probe starts.
        partial = folder / f"{name}.partial"
        partial.write_text(json.dumps(record), encoding="utf-8")
        os.replace(partial, folder / f"{name}.json")


if __name__ == "__main__":
    main(*sys.argv[1:])
