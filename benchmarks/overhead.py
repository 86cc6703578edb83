"""The harness's own cost, and how it grows: python benchmarks/overhead.py [OPTION...]."""

import json
import statistics
import sys
import tempfile
import uuid
from pathlib import Path

import rig

ROUNDS = 3
# Each cell builds a wheel of its own from a ready library, and starts the probes. With no framework
# installed, `verify` fails at its first import: every stage runs, with next to nothing to do.
EMPTY = """\
matrix: {{target: empty, n: [{cells}]}}
probes: [verify]
targets:
  empty:
    framework: paddle
    source: source
    build: {{command: bash build.sh}}
    offline: true
    repair: false
    env: {{N: "${{{{ n }}}}", LOG_BYTES: {log}}}
    pip: {{remove: [paddlepaddle, setuptools], install: numpy}}
"""
BUILD = """\
yes 'g++ -O2 -c kernels/some_kernel.cc -o some_kernel.o' | head -c "$LOG_BYTES"
mkdir -p tree/e-0.dist-info && cd tree
cp /bin/true e.so && echo "$N" > e.txt
printf 'Metadata-Version: 2.1\\nName: e\\nVersion: 0\\n' > e-0.dist-info/METADATA
printf 'Wheel-Version: 1.0\\nTag: py3-none-linux_x86_64\\n' > e-0.dist-info/WHEEL
touch e-0.dist-info/RECORD
python -m zipfile -c "$WHEEL_DIR/e-0-py3-none-linux_x86_64.whl" *
"""
PLANNED = """\
matrix:
  target: torch-npu
  cann: [8.2.RC1, 8.3.RC1, 8.5.0, 9.0.0, 9.1.0]
  arch: [x86, arm]
  chip: [910, 910b, 310, 310p]
  n: [{cells}]
"""
DISTINCT = """\
matrix: {{target: t, arch: [x86, arm], a: [a, b, c, d], b: [a, b, c, d, e], n: [{cells}]}}
targets: {{t: {{extends: reference, cmake: {{A: "${{{{ a }}}}${{{{ b }}}}${{{{ n }}}}"}}}}}}
"""


def report(what: str, samples: list[tuple[float, int]], per: int = 1) -> float:
    times = [seconds / per for seconds, _ in samples]
    print(
        f"{what}: {rig.spread(times)}, {max(peak for _, peak in samples) / 1e6:.0f} MB", flush=True
    )
    return statistics.median(times) * per


def growth(what: str, small: float, large: float) -> None:
    print(f"ten times the {what}: {large / small:.1f} times the time", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "project")
        (folder / "source").mkdir(parents=True)
        (folder / "source/build.sh").write_text(BUILD)
        run = [*rig.HARNESS, "run", "--engine=docker", *sys.argv[1:]]

        def plan(cells: int, matrix: str = PLANNED, what: str = "cells") -> float:
            values = ", ".join(map(str, range(cells // 40)))
            (folder / "matrix.yaml").write_text(matrix.format(cells=values))
            samples = [rig.timed([*rig.HARNESS, "plan", "--json"], folder) for _ in range(ROUNDS)]
            assert Path(name, "last.log").read_bytes().count(b'"axes"') == cells
            return report(f"plan --json, {cells} {what}", samples)

        def empty(cells: int, log: int, *options: str) -> tuple[float, int]:
            values = ", ".join(f"x{uuid.uuid4().hex[:8]}" for _ in range(cells))
            (folder / "matrix.yaml").write_text(EMPTY.format(cells=values, log=log))
            out = Path(name, uuid.uuid4().hex)
            sample = rig.timed([*run, *options, "--cache=cache", f"--out={out}"], folder, code=1)
            for cell in json.loads((out / "results.json").read_text())["cells"]:
                assert "No module named 'paddle'" in cell["reason"], cell["reason"]
            return sample

        def cells(count: int, *options: str) -> float:
            samples = [empty(count, 0, *options) for _ in range(ROUNDS)]
            return report(" ".join([f"each of {count} empty cells", *options]), samples, count)

        def log(size: int) -> float:
            samples = [empty(1, size * 10**6) for _ in range(ROUNDS)]
            return report(f"a build that prints {size} MB", samples)

        report("--help", [rig.timed([*rig.HARNESS, "--help"], folder) for _ in range(9)])
        growth("cells planned", plan(1000), plan(10000))
        plan(10000, DISTINCT, "cells with a flag set each")
        empty(1, 0)  # Makes the images.
        growth("cells run", cells(3), cells(30))
        cells(10, "--jobs=1")
        growth("log", log(50), log(500))
        default = [*run, "-f", rig.ROOT / "matrix.yaml"]
        samples = [rig.timed(default, folder) for _ in range(6)][1:]
        report("the default matrix, nothing changed", samples)


if __name__ == "__main__":
    main()
