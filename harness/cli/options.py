"""The options that commands share."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

import platformdirs

from harness.errors import InputError

if TYPE_CHECKING:
    from harness.catalog.catalog import Catalog
    from harness.pipeline.session import Options
    from harness.plan.plan import Job, Plan
    from harness.results.gate import Gate
    from harness.results.history import History
    from harness.results.record import Results


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 1024:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 1024")
    return int(text)


def value_of(kind: Literal["size", "duration"]) -> Callable[[str], float]:
    """An option that is written as in the matrix file."""

    def convert(text: str) -> float:
        from harness.config import fields

        try:
            return fields.size(text) if kind == "size" else fields.duration(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def add_shared(parser: argparse.ArgumentParser, *shown: str) -> None:
    """Every command takes all of them, so that one set can be kept in a script.

    Its help lists only those `shown`, which are the ones that matter to it.
    """

    def add(*flags: str, help: str, **settings: Any) -> None:
        listed = flags[-1][2:] in shown or not shown
        parser.add_argument(*flags, help=help if listed else argparse.SUPPRESS, **settings)

    cache = os.environ.get("CANN_MATRIX_CACHE") or platformdirs.user_cache_dir("cann-matrix")
    add(
        "-f",
        "--file",
        type=_path,
        default="matrix.yaml",
        help="the matrix file (default: matrix.yaml)",
    )
    add(
        "--select",
        action="append",
        default=[],
        metavar="AXIS=VALUE",
        help="use only the cells that match; can be repeated. AXIS may "
        "also be target or id, and VALUE may be a range",
    )
    add("--out", type=_path, metavar="DIR", help="the output folder (default: reports)")
    add(
        "--history",
        type=_path,
        metavar="DIR",
        help="the folder for the history of runs (default: history, in the output folder)",
    )
    add(
        "--retries",
        type=int,
        choices=range(6),
        default=0,
        metavar="N",
        help="retry a failed cell up to N times; if it then passes, it is marked as flaky",
    )
    add(
        "--cache",
        type=_path,
        default=cache,
        metavar="DIR",
        help="the cache folder (default: %(default)s)",
    )
    add(
        "--cache-size",
        type=value_of("size"),
        default=os.environ.get("CANN_MATRIX_CACHE_SIZE") or "50g",
        metavar="SIZE",
        help="the size limit for the cache and its volumes (default: %(default)s)",
    )
    add(
        "--engine",
        choices=("auto", "docker", "local"),
        default="auto",
        help="where the cells run; auto uses Docker, or local if no Docker daemon answers",
    )
    add(
        "--pull",
        choices=("missing", "always", "never"),
        default="missing",
        help="when to pull a base image from its registry (default: missing)",
    )
    add(
        "--jobs",
        type=_count,
        metavar="N",
        help="how many stages run in parallel (default: one per core, up to 8)",
    )
    add("--fresh", action="store_true", help="reuse nothing, and resolve package versions again")
    add(
        "--emulate",
        action="store_true",
        help="also run cells of another architecture, under emulation",
    )
    add("--without-cards", action="store_true", help="also build for chips that this host lacks")
    add("--no-trace", action="store_true", help="do not trace torch-npu where there is no card")
    add(
        "--accept-cann-license",
        "--accept-cann-licence",
        dest="accept_licence",
        action="store_true",
        help="accept Huawei's licence, so that CANN can be downloaded and installed",
    )
    add("--json", action="store_true", help="print JSON on stdout")
    add("-v", "--verbose", action="store_true", help="print the output of each stage while it runs")


def add_at(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--at",
        metavar="COMMIT_OR_AXIS=VALUE",
        help="use this commit of the source, or this value of an axis, in place of the cell's own",
    )


def out_folder(args: argparse.Namespace) -> Path:
    return args.out or Path("reports")


def wrote(out: Path) -> str:
    return f"Wrote {out / 'results.json'} and {out / 'support.md'}"


def open_history(args: argparse.Namespace) -> History:
    from harness.results.history import History

    out = out_folder(args)
    folder = args.history or out / "history"
    if folder.resolve() == out.resolve() or (folder / "support.md").exists():
        raise InputError(
            f"--history {folder}: this is an output folder, where each run replaces the results "
            f"that it should be compared with; name a folder of its own, such as {folder / 'history'}"
        )
    return History(folder)


def close_gate(gate: Gate) -> int:
    if gate.reason:
        print(f"cann-matrix: the gate is not passed, since {gate.reason}", file=sys.stderr)
    return gate.exit_code


def last_results(args: argparse.Namespace) -> Results:
    """The selected cells of the output folder's record."""
    from harness.matrix.cells import select
    from harness.results.storage import read_results

    path = out_folder(args) / "results.json"
    if not path.exists():
        raise InputError(
            f"there is no {path}; run `cann-matrix run` first, "
            "or give the --out folder that it used"
        )
    results = read_results(path)
    results.keep(select(results.cells, args.select))
    return results


def users_catalog(args: argparse.Namespace) -> Catalog:
    """The catalog, with the user's own file if the matrix is here and names one."""
    from harness.catalog.load import load_catalog
    from harness.config.document import load_document, locate
    from harness.config.problems import Problems

    problems = Problems(args.file)
    written = load_document(args.file, problems) if args.file.is_file() else None
    settings = written.get("settings") if isinstance(written, dict) else None
    name = settings.get("catalog") if isinstance(settings, dict) else None
    own = locate(name, name) if name and isinstance(name, str) else None
    catalog = load_catalog(own, problems)
    problems.raise_errors()
    return catalog


def open_input(name: str) -> IO[bytes]:
    """A file; or, for -, standard input."""
    if name == "-":
        if sys.stdin.isatty():
            print("Paste the text, then press Ctrl-D.", file=sys.stderr)
        return sys.stdin.buffer
    try:
        return open(name, "rb")
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror}") from None


def load_selection(args: argparse.Namespace) -> tuple[Plan, list[Job]]:
    from harness.matrix.cells import select
    from harness.plan.plan import make_plan

    plan = make_plan(args.file)
    for warning in plan.warnings:
        print(warning, file=sys.stderr)
    return plan, select(plan.jobs, args.select)


def run_options(args: argparse.Namespace) -> Options:
    from harness.pipeline.session import Options

    return Options(
        out=out_folder(args),
        cache=args.cache,
        cache_size=args.cache_size,
        engine=args.engine,
        pull=args.pull,
        jobs=args.jobs,
        fresh=args.fresh,
        emulate=args.emulate,
        without_cards=args.without_cards,
        accept_licence=args.accept_licence,
        trace=not args.no_trace,
        retries=args.retries,
        verbose=args.verbose,
    )


def print_results(results: Results) -> None:
    from harness.results.storage import json_pieces

    sys.stdout.writelines(json_pieces(results, indent=1))


def print_json(value: Any, compact: bool = False) -> None:
    """Indenting is several times slower."""
    print(json.dumps(value, indent=None if compact else 1))
