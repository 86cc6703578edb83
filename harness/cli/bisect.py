"""cann-matrix bisect"""

from __future__ import annotations

import argparse
from dataclasses import asdict

from harness.bisect.text import describe_candidates, describe_evidence, repeating_script
from harness.bisect.workflow import Bisection, Question, bisect
from harness.cli.options import add_shared, load_selection, print_json, run_options
from harness.errors import InputError
from harness.matrix.cells import find
from harness.text import plural, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cell", metavar="CELL", help="a cell's id, or a part of it that matches only one cell"
    )
    for name in ("good", "bad"):
        parser.add_argument(
            f"--{name}",
            required=True,
            metavar="COMMIT_OR_VALUE",
            help=f"a commit, branch or tag that is {name}; with --axis, a value of that axis",
        )
    parser.add_argument(
        "--axis",
        metavar="NAME",
        help="search the values of this axis, such as cann or plugin, instead of commits",
    )
    parser.add_argument(
        "--op",
        metavar="NAME",
        help="judge each step by this operator only, and ignore other differences",
    )
    shown = (
        "file",
        "cache",
        "engine",
        "pull",
        "fresh",
        "emulate",
        "without-cards",
        "json",
        "verbose",
    )
    add_shared(parser, *shown)


def execute(args: argparse.Namespace) -> int:
    plan, jobs = load_selection(args)
    job = find(jobs, args.cell)
    if not args.good.strip() or not args.bad.strip():
        raise InputError("--good or --bad is empty; give a commit, or a value of the axis")
    question = Question(good=args.good, bad=args.bad, axis=args.axis, op=args.op)
    found = bisect(plan, job, question, run_options(args))
    script = repeating_script(
        found.symptom, found.evidence, job.id, _repeating_options(args, found)
    )
    if args.json:
        print_json(
            {
                "first_bad": found.first_bad,
                "range": found.candidates,
                "axis": args.axis,
                "symptom": {**asdict(found.symptom), "summary": str(found.symptom)},
                "steps": list(map(asdict, found.steps)),
                "script": script,
                "folder": str(found.folder),
                "evidence": found.evidence.model_dump(mode="json"),
            }
        )
    else:
        noun = f"value of {args.axis}" if args.axis else "commit"
        skipped = sum(step.judgement == "skip" for step in found.steps)
        lines = [
            *describe_candidates(found.candidates, found.titles, noun),
            "",
            *describe_evidence(found.symptom, found.other_symptoms, found.evidence, found.folder),
            f"It took {plural(len(found.steps), 'step')} after "
            f"testing --good and --bad, with {skipped} skipped.",
            "",
            "To reproduce the failure:",
            *map(printable, script.split("\n")),
        ]
        print("\n".join(lines))
    return 0 if found.first_bad else 1


def _repeating_options(args: argparse.Namespace, found: Bisection) -> list[str]:
    bad = found.candidates[-1]
    options = ["--at", f"{args.axis}={bad}" if args.axis else bad]
    options += ["-f", str(args.file)] if str(args.file) != "matrix.yaml" else []
    options += ["--engine", args.engine] if args.engine != "auto" else []
    options += ["--pull", args.pull] if args.pull != "missing" else []
    flags = {"--emulate": args.emulate, "--without-cards": args.without_cards}
    return [*options, *(flag for flag, is_set in flags.items() if is_set)]
