"""The answer of `bisect`: the first bad commit or value, its evidence, and a script that repeats it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.bisect.symptom import Symptom
from harness.report.terminal import failure_details, wrap
from harness.results.record import TRACE_NOTE, CellResult
from harness.text import listed, printable

_MOST_CANDIDATES = 20


def repeating_script(symptom: Symptom, cell: CellResult, name: str, options: Sequence[str]) -> str:
    """A shell script for the matrix file's folder. `options` say which file, and which commit."""
    shell = ["cann-matrix", "shell", name, *options]
    if symptom.kind == "trace" and cell.trace:
        case = shlex.join(
            ["python", "repeat.py", symptom.name, symptom.part, str(cell.trace.samples)]
        )
        return shlex.join([*shell, "--trace", "-c", case])
    if program := _case(symptom, cell).get("script"):
        inside = f"python - <<'END_OF_PYTHON'\n{program.rstrip()}\nEND_OF_PYTHON"
        return f"{shlex.join(shell)} -c \"$(cat <<'END'\n{inside}\nEND\n)\""
    if (symptom.kind, symptom.name) == ("step", "build"):
        build = 'bash recipe/build.sh "$SOURCE_DIR" "$BUILD_DIR" "$WHEEL_DIR"'
        return shlex.join([*shell, "--build", "-c", build])
    run = ["cann-matrix", "run", "--select", f"id={name}", *options]
    return f'{shlex.join(run)} --out "$(mktemp -d)"'


def _case(symptom: Symptom, cell: CellResult) -> dict[str, str]:
    cases = cell.trace.cases if symptom.kind == "trace" and cell.trace else cell.cases
    same = (case for case in cases if (case["op"], case["dtype"]) == (symptom.name, symptom.part))
    return {key: str(value) for key, value in next(same, {}).items()}


def describe_candidates(
    candidates: Sequence[str], titles: dict[str, str], noun: str
) -> Iterator[str]:
    if len(candidates) == 1:
        yield printable(f"The first bad {noun} is {candidates[0]}")
        yield from (wrap(title, "  ") for title in filter(None, [titles.get(candidates[0])]))
        return
    yield f"Some steps could not be judged, so the first bad {noun} is one of these {len(candidates)}:"
    is_long = len(candidates) > _MOST_CANDIDATES
    for value in (candidates[0], "...", candidates[-1]) if is_long else candidates:
        yield printable(f"  {value} {titles.get(value, '')}".rstrip())


def describe_evidence(
    symptom: Symptom, others: Sequence[Symptom], cell: CellResult, folder: Path
) -> Iterator[str]:
    detail = _case(symptom, cell).get("detail")
    if symptom.kind == "probe":
        detail = cell.probes[symptom.name].get("summary")
    yield wrap(f"What changed: {symptom}" + (f" ({detail})" if detail else ""))
    if symptom.kind == "trace":
        yield wrap(f"No card was used, and {TRACE_NOTE}.")
    elif cell.device == "reference":
        yield "This ran on a reference device or a stand-in, not on an Ascend card."
    yield from failure_details(
        cell.model_copy(update={"excerpt": [] if symptom.bad == "wrong" else cell.excerpt}), folder
    )
    names = [s.name for s in others if s.kind in ("op", "trace") and s.name != symptom.name]
    if names:
        also = listed(list(dict.fromkeys(names)), 5)
        yield wrap(
            f"The good and the bad result also differ in {also}. "
            "To follow one of those, give --op NAME."
        )
