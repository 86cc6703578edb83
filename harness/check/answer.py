"""From what was seen in a script's run to the answer for one cell."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.check.kernels import Registrations
from harness.check.releases import Release, Table, release_without
from harness.messages import listed
from harness.payload.schema import CheckedCalls, ScriptRun
from harness.payload.user_script import cost

Evidence = Literal["traced", "declared"]
NOTES: dict[Evidence, str] = {
    "traced": "No card was used. A trace cannot know the speed, the memory that is "
    "needed, or whether the card computes each operator correctly. CANN may "
    "also refuse a dtype or a shape that the plugin passes to it.",
    "declared": "This is declared, not traced: the script ran on CPU Paddle, and no plugin or card "
    "was used. It cannot know the speed, the memory that is needed, whether the card computes each "
    "operator correctly, or whether a registered kernel uses the CPU itself.",
}
_WARNINGS = {
    "narrowed": "float64 is narrowed to float32 at {where}, so results are less exact than on a CPU",
    "float64": "float64 tensors are on the device at {where}; the plugin narrows them to float32 "
    "in a cast, and many of CANN's operators refuse them",
    "bfloat16": "bfloat16 is used at {where}, but the {chip} does not have it; use float16",
    "uncomputed": "the CPU cannot compute {ops} at {where}, so the script continued with "
    "zeros and may have taken a different path than it really would",
}
# With these endings, the script has run as far as the user wanted.
_COMPLETE = ("finished", "steps", "time")


@dataclass(frozen=True, kw_only=True)
class Place:
    where: str
    count: int
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Operator:
    op: str
    outcome: str
    count: int
    bytes: int
    """What all its calls move to the host."""
    where: str
    """The costliest of `places`."""
    places: list[Place]
    dtypes: list[str]
    detail: str
    dispatched_in: Release | None = None


@dataclass(frozen=True, kw_only=True)
class Answer:
    id: str
    axes: Mapping[str, str]
    evidence: Evidence
    note: str
    ending: str
    reason: str
    finished: bool = False
    """Whether the script ran to its own end, and all of it was seen."""
    framework: str = ""
    written_for: str = ""
    """npu, cuda or cpu."""
    kernels_from: str = ""
    steps: int = 0
    dispatched: int = 0
    """The calls that stay on the device."""
    in_construction: int = 0
    """The calls that fell back while a model was built, which `operators` leaves out."""
    operators: list[Operator] = field(default_factory=list)
    undecided: list[Operator] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    output: list[str] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return self.ending in _COMPLETE


def exit_code(answers: Sequence[Answer]) -> int:
    if any(answer.ending == "error" for answer in answers):
        return 4
    if any(answer.operators for answer in answers):
        return 1
    return 0 if all(answer.is_complete for answer in answers) else 3


def no_answer(
    id: str, axes: Mapping[str, str], evidence: Evidence, ending: str, why: str
) -> Answer:
    return Answer(
        id=id, axes=axes, evidence=evidence, note=NOTES[evidence], ending=ending, reason=why
    )


def make_answer(
    id: str, axes: Mapping[str, str], run: ScriptRun, known: Table | Registrations
) -> Answer:
    """`known` are the traces for torch, and the plugin's kernels for Paddle."""
    calls, dispatched = run["calls"], run["dispatched"]
    if isinstance(known, Registrations):
        calls = [_declare(row, known) for row in calls]
        dispatched += sum(row["count"] for row in calls if row["outcome"] == "ran")
    evidence: Evidence = "declared" if isinstance(known, Registrations) else "traced"
    table = {} if isinstance(known, Registrations) else known
    built = [row for row in calls if row["outcome"] == "fallback" and row["construction"]]
    counted = [row for row in calls if row["outcome"] != "fallback" or not row["construction"]]
    operators = _rank(counted, ("fallback", "rejected"), axes, table)
    ending, reason = _explain(run, calls, has_run=bool(dispatched or operators))
    return Answer(
        id=id,
        axes=axes,
        evidence=evidence,
        note=NOTES[evidence],
        ending=ending,
        reason=reason,
        finished=ending == "finished",
        framework=run["framework"],
        written_for="cpu" if run["replayed"] else "cuda" if run["cuda"] else "npu",
        kernels_from=known.source if isinstance(known, Registrations) else "",
        steps=run["steps"],
        dispatched=dispatched,
        in_construction=sum(row["count"] for row in built),
        operators=operators,
        undecided=_rank(counted, ("undecided",), axes, {}),
        warnings=list(_warnings(calls, axes)),
        output=run["output"],
    )


def _declare(row: CheckedCalls, known: Registrations) -> CheckedCalls:
    dtypes = known.kernels.get(row["op"], ())
    if row["outcome"] != "ran" or row["dtype"] in dtypes:
        return row
    changed = row.copy()
    changed["outcome"] = "fallback"
    changed["detail"] = f"registered for {', '.join(dtypes)} only" if dtypes else ""
    return changed


def _rank(
    calls: Sequence[CheckedCalls], outcomes: Sequence[str], axes: Mapping[str, str], table: Table
) -> list[Operator]:
    """A rejected operator stops the script on a card, so it comes before any fallback."""
    groups: dict[tuple[str, str], list[CheckedCalls]] = defaultdict(list)
    for row in calls:
        if row["outcome"] in outcomes:
            groups[row["op"], row["outcome"]].append(row)
    operators = []
    for (op, outcome), rows in groups.items():
        places = _places(rows)
        has_traces = outcome == "fallback" and table
        operators.append(
            Operator(
                op=op,
                outcome=outcome,
                count=sum(place.count for place in places),
                bytes=sum(place.bytes for place in places),
                where=places[0].where,
                places=places,
                dtypes=sorted({row["dtype"] for row in rows} - {""}),
                detail=rows[0]["detail"],
                dispatched_in=release_without(table, axes, op) if has_traces else None,
            )
        )
    return sorted(operators, key=lambda o: (o.outcome != "rejected", -cost(o.count, o.bytes), o.op))


def _places(rows: Sequence[CheckedCalls]) -> list[Place]:
    lines: dict[str, list[CheckedCalls]] = defaultdict(list)
    for row in rows:
        lines[row["where"]].append(row)
    places = [
        Place(where=where, count=sum(r["count"] for r in own), bytes=sum(r["bytes"] for r in own))
        for where, own in lines.items()
    ]
    return sorted(places, key=lambda place: -cost(place.count, place.bytes))


def _warnings(calls: Sequence[CheckedCalls], axes: Mapping[str, str]) -> Iterator[str]:
    for kind, text in _WARNINGS.items():
        if rows := [row for row in calls if row["outcome"] == kind]:
            lines = list(dict.fromkeys(row["where"] or "an unknown line" for row in rows))
            ops = listed(list(dict.fromkeys(row["op"] for row in rows)), 3)
            yield text.format(where=listed(lines, 3), ops=ops, chip=axes.get("chip"))


def _explain(run: ScriptRun, calls: Sequence[CheckedCalls], has_run: bool) -> tuple[str, str]:
    """How the script ended, as a word and as a sentence."""
    ending, at = run["ending"], f" at {run['at']}" if run["at"] else ""
    reason = {
        "finished": "the script ran to its end",
        "steps": "the script was stopped at the limit of --steps",
        "time": f"the script was stopped{at} at the limit of --time",
        "hang": f"the script seems to hang{at}: it had stopped running operators; "
        "if it was only slow, raise --time",
        "failed": f"the script failed{at}: {run['error']}",
        "crashed": f"the script's process {run['error']}{at and f' near{at[3:]}'}",
        "input": f"the script asked for input{at}, but a check cannot provide any; "
        "pass the value as an argument, or read it from a file",
    }[ending]
    if run["processes"] is not None:
        line = f" at {run['processes']}" if run["processes"] else ""
        after = "" if ending == "finished" else f". Then {reason}"
        return "processes", (
            f"the script started other processes{line}, and their operators were not seen; "
            f"check the code of one process, with no launcher{after}"
        )
    if ending not in _COMPLETE:
        return ending, reason
    if static := [row["where"] for row in calls if row["outcome"] == "static"]:
        return "static", (
            f"the script ran a static graph at {static[0]}, whose kernels were not seen; "
            "check the model in dynamic mode"
        )
    return (ending, reason) if has_run else ("empty", f"{reason}, but it ran no operator")
