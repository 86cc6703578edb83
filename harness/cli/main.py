"""Parse the command line, run one command, and turn its failure into an exit code."""

from __future__ import annotations

import argparse
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from harness import __version__
from harness.errors import (
    HarnessError,
    InfrastructureError,
    Interrupted,
    describe_os_error,
    suggest,
)

COMMANDS = {
    "init": "write a starter matrix.yaml",
    "plan": "list the cells, and the builds that they share",
    "render": "write a Dockerfile and a cmake flag set for each build",
    "run": "build and probe the cells, and print the support table",
    "show": "show the last support table, or one cell in full",
    "check": "find the operators of a script that fall back to the CPU, with no card",
    "doctor": "check this host, or the versions in a bug report",
    "advise": "say what works on a chip, and how to install it",
    "diagnose": "explain a failure log",
    "inspect": "read a wheel without running it",
    "diff": "compare two results files, wheels or cells",
    "bisect": "find the first bad commit of a cell's source, or the first bad release",
    "merge": "merge the results of several hosts",
    "report": "write the static site or a summary, or check for regressions",
    "nightly": "run, merge, write the site and check for regressions, on this host",
    "scheduler": "start the scheduler that a fleet of hosts connects to",
    "worker": "add this host to a fleet as a worker",
    "shell": "open a shell in a cell, with its wheel installed",
    "clean": "remove leftover containers, images and cached files",
    "schema": "print the JSON Schema of matrix.yaml",
}
_EXIT_CODES = (
    "exit codes: 0 success, 1 a cell failed, 2 bad input, 3 nothing selected or "
    "nothing could run,\n            4 infrastructure error, 130 interrupted"
)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    gc.set_threshold(500_000)  # Large plans and traces make many objects, and next to no garbage.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = _dispatch(arguments)
        sys.stdout.flush()
        gc.freeze()  # Spares the exit a last collection.
    except HarnessError as error:
        from harness.redaction.redactor import Redactor

        print(f"cann-matrix: {Redactor.of_host().text(str(error))}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        print("cann-matrix: interrupted", file=sys.stderr)
        return Interrupted.exit_code
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"cann-matrix: {describe_os_error(error)}", file=sys.stderr)
        return InfrastructureError.exit_code
    return code


def _dispatch(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="cann-matrix",
        description="Find out what works on Ascend NPUs, with the evidence.",
        epilog=_EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    name = arguments[0] if arguments else "--help"
    if not name.startswith("-") and name not in COMMANDS:
        parser.error(f"unknown command {name!r}; {suggest(name, COMMANDS)}")
    for command, summary in COMMANDS.items():
        subparser = commands.add_parser(
            command, help=summary, description=summary, allow_abbrev=False
        )
        if command == name:  # Only the chosen command's imports are paid for.
            module = importlib.import_module(f"harness.cli.{command}")
            module.configure(subparser)
            subparser.set_defaults(execute=module.execute)
    options = parser.parse_args(arguments or [name])
    code: int = options.execute(options)
    return code
