"""From what was seen in a script's run to the answer for one cell."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from harness.check.kernels import Registrations
from harness.check.releases import Release, Table, release_without
from harness.messages import listed
from harness.payload.schema import CheckedCalls, ScriptRun
from harness.payload.user_script import cost

Evidence = Literal["traced", "declared"]
NOTES: dict[Evidence, str] = {
    "traced": "No card was used. A trace cannot know the speed, the memory that is needed, or "
    "whether the card computes each operator correctly. It knows CANN's limits on dtypes and ranks "
    "only where it has a rule, so CANN may still refuse a call.",
    "declared": "This is declared, not traced: the script ran on CPU Paddle, and no plugin or card "
    "was used. It cannot know the speed, the memory that is needed, whether the card computes each "
    "operator correctly, or whether a registered kernel uses the CPU itself.",
}
_WARNINGS = {
    "narrowed": "float64 is narrowed to float32 at {where}, so results are less exact than on a CPU",
    "float64": "float64 tensors are on the device at {where}; the plugin narrows them to float32 "
    "in a cast, and many of CANN's operators refuse them",
}
_TRANSFER = ["import torch_npu", "from torch_npu.contrib import transfer_to_npu"]
_SET_DEVICE = ['paddle.set_device("npu")']
_ENABLE_NPU = ['config.enable_custom_device("npu")']
# With these endings, the script has run as far as the user wanted, and all of that was judged.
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
    by: str
    """Who rejects it: plugin or cann."""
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
    """Whether the script ran to its own end, and nothing stands in the way of an answer."""
    framework: str = ""
    written_for: str = ""
    """npu, cuda or cpu."""
    plugin: str = ""
    """The plugin's name."""
    wheel: str = ""
    """The file name of the plugin's wheel, if one ran."""
    kernels_from: str = ""
    steps: int = 0
    dispatched: int = 0
    """The calls that stay on the device."""
    unchecked: int = 0
    """Those of them that used a function of CANN that has no rule."""
    on_cpu: int = 0
    """The calls that a script for the device left on the CPU, which are not judged."""
    in_construction: int = 0
    """The number of calls in `construction`."""
    construction: list[Operator] = field(default_factory=list)
    """What is excused, since it built a model before the first forward pass."""
    lines_to_add: list[str] = field(default_factory=list)
    """Without these, the script does not use the NPU."""
    operators: list[Operator] = field(default_factory=list)
    undecided: list[Operator] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    output: list[str] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return self.ending in _COMPLETE


def exit_code(answers: Sequence[Answer]) -> int:
    """A run has a complete ending only if `_obstacles` found none."""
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
    # A ported script builds its model on the host, so a replay of that can refuse nothing.
    built = [
        r for r in calls if r["construction"] and (run["replayed"] or r["outcome"] == "fallback")
    ]
    counted = [row for row in calls if row not in built]
    construction = _rank(built, ("fallback", "rejected"), axes, table)
    obstacles = list(_obstacles(run, counted, dispatched))
    ending, reason = _explain(run, obstacles)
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
        unchecked=run["unchecked"],
        on_cpu=0 if run["replayed"] else _count(calls, "host", "left"),
        in_construction=sum(operator.count for operator in construction),
        construction=construction,
        lines_to_add=[line for obstacle in obstacles for line in obstacle.lines],
        operators=_rank(counted, ("fallback", "rejected"), axes, table),
        undecided=_rank(counted, ("undecided",), axes, {}),
        warnings=list(_warnings(counted)),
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
                by=rows[0]["by"],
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


def _count(calls: Sequence[CheckedCalls], *outcomes: str) -> int:
    return sum(row["count"] for row in calls if row["outcome"] in outcomes)


def _named(calls: Sequence[CheckedCalls], outcome: str) -> tuple[str, str] | None:
    """The first few operators and lines that have this outcome."""
    rows = [row for row in calls if row["outcome"] == outcome]
    ops = list(dict.fromkeys(row["op"] for row in rows))
    lines = list(dict.fromkeys(row["where"] or "an unknown line" for row in rows))
    return (listed(ops, 3), listed(lines, 3)) if rows else None


def _warnings(calls: Sequence[CheckedCalls]) -> Iterator[str]:
    for kind, text in _WARNINGS.items():
        if found := _named(calls, kind):
            yield text.format(where=found[1])


class _Obstacle(NamedTuple):
    ending: str
    reason: str
    lines: Sequence[str] = ()


def _explain(run: ScriptRun, obstacles: Sequence[_Obstacle]) -> tuple[str, str]:
    """How the check ended, as a word and in sentences. The first obstacle gives the word."""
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
    if obstacles and (ending in _COMPLETE or obstacles[0].ending == "processes"):
        ending = obstacles[0].ending
    return ending, ". ".join([reason.removesuffix("."), *(o.reason for o in obstacles)])


def _obstacles(
    run: ScriptRun, calls: Sequence[CheckedCalls], dispatched: int
) -> Iterator[_Obstacle]:
    """All that was not seen or not decided, and what to do about it. Each rules out exit code 0."""
    if run["processes"] is not None:
        line = f" at {run['processes']}" if run["processes"] else ""
        yield _Obstacle(
            "processes",
            f"It started other processes{line}, and their operators were not seen; "
            "check the code of one process, with no launcher",
        )
    if run["caught"] and run["ending"] != "failed":
        yield _Obstacle(
            "caught",
            f"It went on after an error{run['caught'].removesuffix('.')}. "
            "The work that this cut short was not seen; remove the cause of the error",
        )
    if run["ending"] == "time" and run["steps"] < (run["most_steps"] or 1):
        step = f"optimizer step {run['steps'] + 1}" if run["steps"] else "the first optimizer step"
        yield _Obstacle(
            "early",
            f"That was before {step}, so its work may not have been seen; "
            "raise --time, or give the script less to do so that it ends",
        )
    if found := _named(calls, "static"):
        yield _Obstacle(
            "static",
            f"It ran a static graph at {found[1]}, whose operators could not be read; "
            "check it with Paddle 3, or in dynamic mode",
        )
    on_device = dispatched + _count(calls, "fallback", "rejected", "undecided")
    found = None if run["replayed"] else _named(calls, "left")
    if found and _count(calls, "host", "left") >= on_device:
        yield _Obstacle(
            "cpu",
            f"Most of its work stayed on the CPU and was not judged, such as {found[0]} at "
            f'{found[1]}; move the model and its tensors with .to("npu")',
        )
    elif not run["has_worked"] and run["ending"] in _COMPLETE:
        beyond = " beyond building a model" if dispatched else ""
        yield _Obstacle(
            "empty", f"It ran no operator{beyond}; give it the arguments that start its work"
        )
    if found := _named(calls, "uncomputed"):
        yield _Obstacle(
            "zeros",
            f"The CPU cannot compute {found[0]} at {found[1]}, so the script continued with zeros "
            "and may have taken a different path; use standard operators there, or try it on a card",
        )
    if found := _named(calls, "undecided"):
        yield _Obstacle(
            "undecided",
            f"The check could not judge {found[0]} at {found[1]}; "
            "try that on a card, and leave it out to get an answer for the rest",
        )
    yield from _missing_lines(run, calls, on_device)


def _missing_lines(
    run: ScriptRun, calls: Sequence[CheckedCalls], total: int
) -> Iterator[_Obstacle]:
    """The check sent these scripts to the NPU, which an Ascend host would not do."""
    if found := _named(calls, "predictor"):
        reason = f"Its predictor at {found[1]} is not set up for the NPU; before that line, add"
        yield _Obstacle("unported", f"{reason} `{_ENABLE_NPU[0]}`", _ENABLE_NPU)
    elif found := _named(calls, "gpu"):
        reason = (
            f"It asks for a GPU at {found[1]}, which fails on an Ascend host; remove that, and use"
        )
        yield _Obstacle("unported", f"{reason} `{_SET_DEVICE[0]}`", _SET_DEVICE)
    elif (found := _named(calls, "cpu")) and 2 * _count(calls, "cpu") >= total:
        reason = (
            f"It chooses the CPU at {found[1]}, and would on an Ascend host too; replace that with"
        )
        yield _Obstacle("unported", f"{reason} `{_SET_DEVICE[0]}`", _SET_DEVICE)
    elif run["cuda"] and run["has_worked"] and not run["replayed"]:
        yield _Obstacle(
            "unported",
            "It is written for CUDA, so on an Ascend host it would fail or choose the CPU; add "
            f"`{_TRANSFER[0]}` and `{_TRANSFER[1]}` at its top, as the check did for this run",
            _TRANSFER,
        )
