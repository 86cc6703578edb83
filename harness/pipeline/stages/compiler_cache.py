"""Carry ccache's files from one build of a flag set to the next, by way of the store."""

from __future__ import annotations

from collections.abc import Sequence

from harness import files
from harness.engines.protocol import Environment, Sandbox
from harness.executor.store import Outcome
from harness.pipeline.stages.context import CellContext

_SCRIPT = "with-ccache.sh"
_ARCHIVE = "compiled.tar"


class CompilerCache:
    """ccache goes by content, so a stale or foreign archive costs time and never changes a wheel."""

    def __init__(self, cell: CellContext, builder: Environment) -> None:
        self._store = cell.runner.store
        self._fresh = cell.services.executor.fresh
        self._key = files.digest(["compiled", builder.id, cell.job.build_name])

    def wrap(self, sandbox: Sandbox, command: Sequence[str]) -> list[str]:
        kept = None if self._fresh else self._store.get(self._key)
        earlier = {_ARCHIVE: self._store.blob(kept.files[_ARCHIVE])} if kept else {}
        sandbox.put({_SCRIPT: files.PACKAGE / "payload/scripts" / _SCRIPT, **earlier})
        return ["bash", _SCRIPT, *command]

    def keep(self, sandbox: Sandbox) -> None:
        """Also after a failed build: the next try then starts where this one stopped."""
        for path in sandbox.fetch("compiled"):
            self._store.put(self._key, Outcome(files={_ARCHIVE: self._store.add(path)}))
