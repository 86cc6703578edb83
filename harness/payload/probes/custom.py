"""A user's own script or pytest suite."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from ..failures import WorkerError, time_allowed, timeout_error
from ..records import artifact, conclude
from ..sentences import listed, message
from ..watch import Watched, describe_exit
from ..wording import clauses

if TYPE_CHECKING:
    from ..schema import CustomRecord, Options, Request


def run(request: Request, options: Options) -> CustomRecord:
    report = artifact(f"{request['name']}.xml").resolve()
    path = os.path.abspath(options["script"] or options["pytest"])
    arguments = (
        [path]
        if options["script"]
        else ["-m", "pytest", "-p", "no:cacheprovider", f"--junitxml={report}", path]
    )
    env = {
        **os.environ,
        "CANN_MATRIX_DEVICE": request["device"],
        "CANN_MATRIX_ARTIFACTS": str(report.parent),
    }
    folder = path if os.path.isdir(path) else os.path.dirname(path)
    watched, timeout = Watched(arguments, cwd=folder, env=env), options["timeout"]
    deadline = time.monotonic() + time_allowed(request, timeout)
    try:
        while watched.process.poll() is None:
            # A suite goes on after a test whose own child has crashed.
            if watched.is_stuck(os.path.basename(path), timeout) and options["script"]:
                raise WorkerError("crash", watched.explain_hang(), "")
            if time.monotonic() > deadline:
                detail = watched.explain_hang(
                    message("probe.custom.timeout", seconds=f"{timeout:g}")
                )
                raise timeout_error(request, timeout, detail, "", None)
            time.sleep(0.05)
        code = watched.process.returncode
        faults = [watched.explain_exit(message("probe.custom.script"), code)] if code else []
    finally:
        watched.stop()
    if options["script"]:
        return {**conclude(faults, message("probe.custom.passed")), "exit_code": code}
    if not report.exists():
        fault = message("probe.custom.no-report", ending=describe_exit(code))
        return {**conclude([fault], ""), "exit_code": code}
    return _judge_suite(report, code)


def _judge_suite(report: Path, code: int) -> CustomRecord:
    tests = {}
    skips = []
    for case in ElementTree.parse(report).iter("testcase"):
        name = f"{case.get('classname')}::{case.get('name')}".lstrip(":")
        ending = next((c for c in case if c.tag in ("failure", "error", "skipped")), None)
        tests[name] = "passed" if ending is None else ending.tag
        if ending is not None and ending.tag == "skipped" and ending.get("type") != "pytest.xfail":
            skips.append(name)
    failed = [name for name, outcome in tests.items() if outcome in ("failure", "error")]
    passed = sum(outcome == "passed" for outcome in tests.values())
    total = len(tests)
    skip_count = message(
        "probe.custom.skipped", count=len(skips), total=total, names=listed(skips, 3)
    )
    faults = []
    if failed:
        names = listed(failed, 3)
        faults.append(message("probe.custom.failed", count=len(failed), total=total, names=names))
    elif skips and not passed:
        faults.append(clauses(message("probe.custom.no-test-passed"), skip_count))
    elif code:
        faults.append(message("probe.custom.ended", ending=describe_exit(code), count=total))
    elif not passed:
        faults.append(message("probe.custom.none-passed", total=total))
    return {
        **conclude(faults, message("probe.custom.tests-passed", count=passed, total=total)),
        "tests": tests,
        "warnings": [skip_count] if skips and passed else [],
    }
