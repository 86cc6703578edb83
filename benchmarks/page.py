"""The site for 1,000 made-up cells of 2,000 operator cases each: python benchmarks/page.py."""

import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.matrix.probe_options import DTYPES
from harness.results.record import CellResult, Results


def made_up(count: int, cases: int) -> Results:
    draw = random.Random(0)
    axes = itertools.product(
        range(5), range(25), ("x86_64", "aarch64"), ("910", "910b", "310p", "a3")
    )
    cells = []
    for target, minor, arch, chip in itertools.islice(axes, count):
        outcomes = draw.choices(["native", "fallback", "unsupported"], [80, 19, 1], k=cases)
        found = [
            {"op": f"op{n // len(DTYPES)}", "dtype": DTYPES[n % len(DTYPES)], "outcome": outcome}
            for n, outcome in enumerate(outcomes)
        ]
        counts = {outcome: outcomes.count(outcome) for outcome in set(outcomes)}
        cells.append(
            CellResult(
                id=f"made-up{target}-cann8.{minor}.0-{arch}-{chip}",
                target=f"made-up{target}",
                axes={"cann": f"8.{minor}.0", "arch": arch, "chip": chip},
                status="degraded",
                reason=f"workload: the loss at step 3 is {draw.random():.4f}, but 0.5 on the CPU",
                device="reference",
                date="2026-01-01T00:00:00Z",
                probes={
                    "ops": {"status": "passed", "total": cases, "counts": counts, "cases": found}
                },
            )
        )
    return Results(cells=cells)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "results.json").write_text(made_up(1000, 2000).model_dump_json())
        command = [
            sys.executable,
            "-m",
            "harness",
            "report",
            "--out",
            name,
            "--site",
            f"{name}/site",
        ]
        times = []
        for _ in range(3):
            started = time.monotonic()
            subprocess.run(command, check=True, capture_output=True)
            times.append(time.monotonic() - started)
        first = ("index.html", "style.css", "words.js", "page.js", "grid.js")
        size = sum((folder / "site" / file).stat().st_size for file in first)
        print(f"site of 1,000 cells: {statistics.median(times):.1f} s (median of 3)")
        print(f"first page with its styles and scripts: {size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
