"""The commands that help to write a matrix file."""

from __future__ import annotations

import json
import platform
import shlex
from pathlib import Path

from click import argument, command, option

from harness.cli.options import DIR, FILE, flag, shared, tell
from harness.errors import InputError


@command()
@argument("folder", type=DIR, default=".", metavar="[DIR]")
@flag("--github", help="Also write pull-request, nightly and release workflows for GitHub Actions.")
@option(
    "--package",
    metavar="REQUIREMENT",
    help="Where the workflows get cann-matrix, as `pip install` takes it. "
    "The default is the URL from which this copy was installed.",
)
@shared("file")
def init(folder: Path, file: Path, github: bool, package: str | None) -> None:
    """Write a starter matrix.yaml, in DIR or the current folder.

    If a project is built from that folder, the matrix is for that project. With --github, a matrix
    file that exists is used as it is. No file is ever replaced.
    """
    from harness.matrix.starter import write_starter

    if package is not None and not github:
        raise InputError("--package is for the workflows; give --github too")
    path = folder / file
    if not (github and path.exists()):
        what = write_starter(path, folder, schema_text())
        where = "" if folder == Path() else f" in {folder}"
        chosen = "" if file == Path("matrix.yaml") else f" -f {shlex.quote(str(file))}"
        chosen += f" --select arch={platform.machine()} --require built" if what else ""
        print(f"Wrote {path}{what}, and its schema for editors.")
        print(f"Next{where}: cann-matrix run{chosen}")
    if github:
        from harness.plan.workflows import write_workflows

        write_workflows(path, folder, package, print, tell)


@command()
@option("--write", type=FILE, help="Write the schema to a file instead of printing it.")
def schema(write: Path | None) -> None:
    """Print the JSON Schema of matrix.yaml."""
    from harness.files import write_text

    if write:
        write_text(write, schema_text())
    else:
        print(schema_text(), end="")


def schema_text() -> str:
    from harness.matrix.model import json_schema

    return json.dumps(json_schema(), indent=1) + "\n"
