"""Made-up results, for the tests of what reads them."""

import json
import shlex

from harness.results.fits import Fit
from harness.results.record import CellResult, ModelRecord, Results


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


def trace(ops, **more):
    """`ops` maps "op dtype" to an outcome, or to all the keys of its result."""
    cases = []
    for key, outcome in ops.items():
        op, dtype = key.split()
        case = {"op": op, "dtype": dtype, "direction": "forward", "calls": ["aclnnAny"]}
        cases.append(case | ({"outcome": outcome} if isinstance(outcome, str) else outcome))
    return {"framework": "2.9.0", "soc": "any", "rules": "r", "cases": cases, **more}


def plugin_cell(status, chip="910b", arch="x86_64", cann="8.5.0", plugin="2.9.0", **more):
    """A cell of torch-npu, with its id in the default matrix."""
    axes = {"cann": cann, "arch": arch, "chip": chip, "plugin": plugin, "python": "3.11"}
    more.setdefault("id", f"torch-npu-cann{cann}-{arch}-{chip}")
    return result(status, axes=axes, target="torch-npu", **more)


def save(path, *cells, wheels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(Results(cells=list(cells), wheels=wheels or {}).model_dump_json())
    return path


def load(path):
    return {cell["id"]: cell for cell in json.loads(path.read_text())["cells"]}


def fit(model="org/small", verdict="fits", cards=1, card_memory=64 << 30, **more):
    serves = verdict in ("fits", "near")
    command = shlex.join(["vllm", "serve", model, "--tensor-parallel-size", str(cards)]) * serves
    sizes = {"capacity": 61 << 30, "weights": 15 << 30, "kv_cache": 40 << 30, "context": 32768}
    more = {"reason": f"the reason of {verdict}", "command": command, **sizes, **more}
    return Fit(model=model, verdict=verdict, cards=cards, card_memory=card_memory, **more)


def answered(*arguments, date="2026-01-01T00:00:00Z", options=(), **more):
    """A model of a cell, with the answer that `fit` makes from the arguments."""
    made = fit(*arguments, **more)
    return ModelRecord(
        model=made.model, card_memory=made.card_memory, options=options, fit=made, date=date
    )


def vllm_cell(*models, chip="910b", plugin="0.23.0", cann="9.1.0", status="traced", **more):
    axes = {"cann": cann, "arch": "x86_64", "chip": chip, "plugin": plugin, "python": "3.12"}
    return result(status, axes=axes, target="vllm-ascend", models=list(models), **more)
