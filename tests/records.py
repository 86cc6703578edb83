"""Made-up results, for the tests of what reads them."""

import json

from harness.results.record import CellResult, Results


def result(status="verified", ops=None, axes=None, target="t", date="2026-01-01T00:00:00Z", **more):
    """`ops` maps "op dtype" to an outcome."""
    axes = axes or {"arch": "x86_64"}
    more.setdefault("id", "-".join([target, *axes.values()]))
    if status in ("verified", "degraded"):
        cases = [
            dict(zip(("op", "dtype", "outcome"), (*key.split(), outcome), strict=True))
            for key, outcome in (ops or {}).items()
        ]
        more.setdefault(
            "probes",
            {
                "ops": {
                    "status": "passed" if status == "verified" else "failed",
                    "summary": "",
                    "cases": cases,
                }
            },
        )
        more.setdefault("device", "reference")
    return CellResult(target=target, axes=axes, status=status, date=date, **more)


def save(path, *cells, wheels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(Results(cells=list(cells), wheels=wheels or {}).model_dump_json())
    return path


def load(path):
    return {cell["id"]: cell for cell in json.loads(path.read_text())["cells"]}
