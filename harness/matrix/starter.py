"""Write the matrix file that a new project starts from."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from string import Template

import yaml

from harness.decoding import TEXT_LOADER
from harness.errors import InputError
from harness.files import DATA


def write_starter(path: Path, folder: Path, schema: str) -> str:
    """Write the file and, for editors, its schema. Nothing that exists is replaced.

    Returns a clause that names the project in `folder`, if the matrix is for one.
    """
    if os.path.lexists(path):
        raise InputError(f"{path} exists and was left as it is; name another folder, or remove it")
    try:
        own = _project_matrix(folder, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(own.encode() or (DATA / "starter.yaml").read_bytes())
        if not (schema_file := path.with_name("matrix.schema.json")).exists():
            schema_file.write_text(schema, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}; name another folder"
        ) from None
    return " for the project in this folder" if own else ""


def _project_matrix(folder: Path, path: Path) -> str:
    """A matrix that builds the folder, or an empty text if it has no build files."""
    found = {
        name: (folder / name).read_text(errors="replace")
        for name in ("pyproject.toml", "setup.py", "CMakeLists.txt")
        if (folder / name).is_file()
    }
    uses_pip = "setup.py" in found or "[build-system]" in found.get("pyproject.toml", "")
    if not uses_pip and "CMakeLists.txt" not in found:
        return ""
    name = re.sub(r"^[^a-z]+", "", re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower()))
    name = name[:30].strip("-") or "mine"
    built_in = yaml.load((DATA / "targets.yaml").read_bytes(), TEXT_LOADER)["targets"]
    on_torch = re.search(r"torch[-_]npu", "".join(found.values()))
    return Template((DATA / "starter-project.yaml").read_text(encoding="utf-8")).substitute(
        name=f"{name}-source" if name in built_in else name,
        extends="    extends: torch-npu\n" if on_torch else "",
        source=json.dumps(
            os.path.relpath(folder.resolve(), path.parent.resolve()), ensure_ascii=False
        ),
        build="pip" if uses_pip else "{tool: cmake, wheel: false}",
    )
