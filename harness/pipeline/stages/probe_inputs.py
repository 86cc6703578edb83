"""Each probe's options, and the user's files that they name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from harness.config.document import locate
from harness.matrix.probe_options import FILE_OPTIONS, ChosenProbe
from harness.messages import listed, message
from harness.pipeline.stages.context import Caveat, CellContext, Findings
from harness.plan.file_lists import suite_files


@dataclass(frozen=True)
class ProbeInputs:
    probe: ChosenProbe
    """Its options name files as the sandbox has them."""
    files: dict[str, str]
    """By those names, the hashes in the store."""


def read_probe_inputs(cell: CellContext, found: Findings) -> Iterator[ProbeInputs | Caveat]:
    for probe in cell.job.definition.probes.chosen():
        options = dict(probe.options)
        files: dict[str, str] = {}
        for key in (key for key in FILE_OPTIONS if options.get(key)):
            path = locate(options[key], options[key])
            folder = f"user/{probe.name}"
            options[key] = f"{folder}/{path.name}"
            hashes, broken = _store(cell, path)
            files |= {f"{folder}/{name}": sha256 for name, sha256 in hashes.items()}
            if broken:
                yield Caveat(
                    message("stages.broken_links", probe=probe.name, names=listed(broken, 3))
                )
        yield ProbeInputs(replace(probe, options=options), files)


def _store(cell: CellContext, path: Path) -> tuple[dict[str, str], list[str]]:
    """The hashes of a file or of a folder's files, and its broken links, by name from its parent."""
    executor = cell.services.executor

    def store() -> tuple[dict[str, str], list[str]]:
        if not path.is_dir():
            return {path.name: executor.store.add(path, move=False)}, []
        inside = suite_files(path, cell.services.own_files)
        paths = {f"{path.name}/{name}": path / name for name in inside}
        hashes = {n: executor.store.add(p, move=False) for n, p in paths.items() if p.is_file()}
        return hashes, [name for name, link in paths.items() if not link.exists()]

    return executor.once(("probe files", path), store)
