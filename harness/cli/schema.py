"""The commands that help to write a matrix file."""

from __future__ import annotations

import json
from pathlib import Path

from click import argument, command, option

from harness.cli.options import DIR, FILE


@command()
@argument("folder", type=DIR, default=".", metavar="[DIR]")
def init(folder: Path) -> None:
    """Write a starter matrix.yaml, in DIR or the current folder."""
    from harness.matrix.starter import write_starter

    path = write_starter(folder, schema_text())
    where = "" if folder == Path() else f" in {folder}"
    print(f"Wrote {path}, and its schema for editors. Next{where}: cann-matrix run")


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
