"""Write the matrix file that a new project starts from."""

from __future__ import annotations

from pathlib import Path

from harness.errors import InputError
from harness.files import DATA


def write_starter(folder: Path, schema: str) -> Path:
    """Write the file and, for editors, its schema. Nothing that exists is replaced."""
    path = folder / "matrix.yaml"
    if path.exists():
        raise InputError(f"{path} exists and was left as it is; name another folder, or remove it")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write((DATA / "starter.yaml").read_bytes())
        if not (schema_file := folder / "matrix.schema.json").exists():
            schema_file.write_text(schema, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}; name another folder"
        ) from None
    return path
