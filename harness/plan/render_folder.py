"""The folder of rendered files, which several matrix files may share."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from harness.errors import InputError
from harness.files import write_text

# Lists what each matrix file wrote, so that only its own files are ever replaced or removed.
_MANIFEST = ".rendered"
_HEADING = "# matrix: "


class RenderFolder:
    """Files are named by their path in the folder."""

    def __init__(self, path: Path, matrix: Path) -> None:
        self.path = path
        self._owner = os.path.relpath(matrix.resolve(), path.resolve())
        self._listed = self._read_manifest()

    @property
    def own(self) -> set[str]:
        return self._listed[self._owner]

    @property
    def others(self) -> dict[str, str]:
        """The files of other matrix files, each with the path of that file."""
        return {
            name: os.path.normpath(self.path / owner)
            for owner, names in self._listed.items()
            if owner != self._owner
            for name in names
        }

    def read(self, name: str) -> str | None:
        file = self.path / name
        return file.read_bytes().decode(errors="replace") if file.is_file() else None

    def write(self, changed: Mapping[str, str], stale: Collection[str], own: set[str]) -> None:
        """`own` are the files that the matrix file has afterwards."""
        others = self.others
        for name in (name for name in changed if (self.path / name).exists()):
            if name in others:
                raise InputError(
                    f"{self.path / name} was written for {others[name]}, so it was left as it is; "
                    "rename the target in one of the two files, or use --out"
                )
            if name not in self.own:
                raise InputError(
                    f"{self.path / name} was not written by cann-matrix, so "
                    "it was left as it is; move it, or use --out"
                )
        lines = [
            line
            for owner, names in sorted({**self._listed, self._owner: own}.items())
            for line in (f"{_HEADING}{owner}", *sorted(names))
        ]
        try:
            for name in stale:
                (self.path / name).unlink()
                with contextlib.suppress(OSError):  # The user's own files keep a folder alive.
                    (self.path / name).parent.rmdir()
            write_text(self.path / _MANIFEST, "".join(f"{line}\n" for line in lines))
            for name, text in changed.items():
                write_text(self.path / name, text)
        except OSError as error:
            raise InputError(
                f"{self.path} cannot be written: {error.strerror}; use --out"
            ) from None

    def _read_manifest(self) -> dict[str, set[str]]:
        """Files that name no matrix file, or one that is gone, are taken as this one's."""
        listed: dict[str, set[str]] = defaultdict(set)
        owner, root = self._owner, self.path.resolve()
        for line in (self.read(_MANIFEST) or "").splitlines():
            if line.startswith(_HEADING):
                named = line.removeprefix(_HEADING)
                owner = named if os.path.isfile(root / named) else self._owner
            elif (root / line).resolve().parent.parent == root:
                listed[owner].add(line)
        return listed
