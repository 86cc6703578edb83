"""A user's own script or pytest suite."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

from .records import Record, artifact, listed, skipped, verdict
from .worker import describe_exit


def run(request: Record, options: Record) -> Record:
    report = artifact(f"{options['name']}.xml").resolve()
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
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        code = process.wait(options["timeout"])
    except subprocess.TimeoutExpired:
        return verdict([f"it did not end within {options['timeout']:g} s"], "", timed_out=True)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    if options["script"] or not report.exists():
        return verdict(
            [f"it {describe_exit(code)}"] if code else [], "it exited with status 0", exit_code=code
        )
    tests = {
        f"{case.get('classname')}::{case.get('name')}".lstrip(":"): next(
            (c.tag for c in case if c.tag in ("failure", "error", "skipped")), "passed"
        )
        for case in ElementTree.parse(report).iter("testcase")
    }
    failed = [name for name, outcome in tests.items() if outcome in ("failure", "error")]
    passed = sum(outcome == "passed" for outcome in tests.values())
    if failed or code:
        fault = (
            f"{len(failed)} of {len(tests)} tests failed: {listed(failed, 3)}"
            if failed
            else f"pytest {describe_exit(code)} after {len(tests)} tests"
        )
        return verdict([fault], "", tests=tests)
    summary = f"{passed} of {len(tests)} tests passed"
    return verdict([], summary, tests=tests) if passed else skipped(summary, tests=tests)
