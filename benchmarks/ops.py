"""The ops sweep in one worker, against a process per case: python benchmarks/ops.py [OPTION...].

Both run in the default reference cell's container. A process per case is timed on a seeded sample.
"""

import json
import shlex
import statistics
import subprocess
import sys

import rig

CELL = "reference-x86_64-paddle3.3.1-train"
INSIDE = """
import contextlib, json, random, sys, time
from cann_matrix_probes import values
from cann_matrix_probes.probes import ops
from cann_matrix_probes.worker import Worker

request = json.loads(sys.argv[1])
sweeps, singles = [], []
for _ in range(3):
    started = time.monotonic()
    cases = ops.run(request, request["options"])["cases"]
    sweeps.append(time.monotonic() - started)
for case in random.Random(0).sample([c for c in cases if c["direction"] == "forward"], 15):
    started = time.monotonic()
    with Worker(request) as worker:
        worker.call(ops.cases.run_case, 60, op=case["op"], dtype=case["dtype"], gradient=False,
                    tolerances=values.TOLERANCES, arithmetic={})
    singles.append(time.monotonic() - started)
print(json.dumps([len(cases), sweeps, singles]))
"""


def main() -> None:
    request = json.dumps(rig.probe_request("ops"))
    script = shlex.join(["python", "-c", INSIDE, request]) + " | tail -n 1"
    command = [sys.executable, "-m", "harness", "shell", CELL, "-c", script, *sys.argv[1:]]
    cases, sweeps, singles = json.loads(subprocess.check_output(command))
    sweep, single = statistics.median(sweeps), statistics.median(singles)
    print(f"sweep of {cases} cases: {sweep:.1f} s (median of {len(sweeps)})")
    print(f"a process per case: {single:.2f} s each (median of {len(singles)})")
    print(f"the sweep is {single * cases / sweep:.0f} times as fast")


if __name__ == "__main__":
    main()
