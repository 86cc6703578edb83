"""The folder of rendered files, which several matrix files may share."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.files import write_text
from harness.plan.plan import Job, Plan
from harness.plan.render import CONSTRAINTS, Renderer
from harness.redaction.redactor import Redactor
from harness.text import plural

# Lists what each matrix file wrote, so that only its own files are ever replaced or removed.
_MANIFEST = ".rendered"
_HEADING = "# matrix: "
_SCRIPTS = "scripts"


@dataclass(frozen=True, kw_only=True)
class Rendering:
    """What `render` did, or with `check`, what it would do."""

    folder: Path
    builds: int
    files: list[str]
    changed: list[str]
    stale: list[str]
    check: bool

    @property
    def is_out_of_date(self) -> bool:
        return self.check and bool(self.changed or self.stale)

    def as_json(self) -> dict[str, Any]:
        names = {"files": self.files, "changed": self.changed, "stale": self.stale}
        return {"folder": str(self.folder), **names}

    def describe(self) -> str:
        if self.is_out_of_date:
            lines = [f"out of date: {self.folder / name}" for name in self.changed]
            lines += [f"stale: {self.folder / name}" for name in self.stale]
            return "\n".join([*lines, "Run `cann-matrix render` to update them."])
        work = f"{plural(len(self.changed), 'file')} written, {len(self.stale)} removed"
        outcome = "up to date" if self.check else work
        return f"{plural(self.builds, 'build')} in {self.folder}: {outcome}"


def render_builds(
    plan: Plan, jobs: list[Job], out: Path | None, is_whole: bool, check: bool, share_scripts: bool
) -> Rendering:
    """Old files are removed only if the jobs are the whole plan."""
    folder = out or plan.path.parent / "images"
    place, renderer = RenderFolder(folder, plan.path), Renderer(plan.templates)
    redactor = Redactor(values=plan.tokens)
    builds = {
        job.build_name: job.build
        for job in jobs
        if not job.recipe.unsupported and not job.recipe.obstacle
    }
    wanted = {
        f"{name}/{file}": redactor.text(text)
        for name, build in builds.items()
        for file, text in renderer.render(build).files.items()
    }
    sharing = share_scripts or any(name.startswith(f"{_SCRIPTS}/") for name in place.own)
    copies = {name for name in wanted if sharing and name.endswith((".sh", CONSTRAINTS))}
    if is_whole:
        wanted |= _one_of_each({name: wanted[name] for name in copies})
    changed = [name for name, text in wanted.items() if place.read(name) != text]
    dropped = place.own - set(wanted) if is_whole else set()
    stale = sorted(name for name in dropped - set(place.others) if (folder / name).is_file())
    if check:  # A clone has the shared scripts only, until `render` is run in it.
        changed = [name for name in changed if name not in copies or (folder / name).exists()]
    else:
        texts = {name: wanted[name] for name in changed}
        place.write(texts, stale, (place.own - dropped) | set(wanted))
    return Rendering(
        folder=folder,
        builds=len(builds),
        files=[*wanted],
        changed=changed,
        stale=stale,
        check=check,
    )


def _one_of_each(scripts: dict[str, str]) -> dict[str, str]:
    """Each distinct script, by its path in scripts/. Those that share a name are numbered."""
    variants: dict[Path, dict[str, None]] = defaultdict(dict)
    for path, text in sorted(scripts.items()):
        variants[Path(Path(path).name)][text] = None
    return {
        f"{_SCRIPTS}/{name.stem}{f'-{number}' if len(texts) > 1 else ''}{name.suffix}": text
        for name, texts in variants.items()
        for number, text in enumerate(texts, 1)
    }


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
