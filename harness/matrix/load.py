"""From a file to its cells."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.matrix.cells import Cell
from harness.matrix.document import load_document
from harness.matrix.expand import Expander
from harness.matrix.model import Document, Settings, Target
from harness.matrix.problems import Problems
from harness.matrix.targets import gather_targets


@dataclass(frozen=True, kw_only=True)
class Matrix:
    path: Path
    cells: list[Cell]
    targets: dict[str, Target]
    settings: Settings


def load_matrix(path: Path, problems: Problems) -> Matrix:
    """Whatever can be read. The caller adds its own findings to `problems`, then raises them."""
    if not path.exists():
        raise InputError(
            f"{path}: no such file; `cann-matrix init` writes one, and -f names another"
        )
    written = load_document(path, problems)
    document = Document.model_validate({} if written is None else written, context=problems)
    if not document.matrix and not problems.count:
        problems.error(written, "there is no matrix; start with `matrix: {target: reference}`")
    targets = gather_targets(document, problems)
    cells = Expander(targets, problems).cells(document.matrix or [])
    return Matrix(path=path, cells=cells, targets=targets, settings=document.settings)
