"""What a cell takes along to another host, which has neither the user's files nor its earlier stages."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from harness.executor.runner import StageRun
from harness.plan.render import Rendered
from harness.run.sources import Snapshot


@dataclass(frozen=True, kw_only=True)
class Built:
    """A wheel that one host built for another to probe."""

    stages: dict[str, StageRun]
    packages: dict[str, str]
    """The versions that it was built against, and so must be probed with."""
    source_tree: dict[str, str | None] | None
    attempts: list[dict[str, str]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Parcel:
    """Files are named by their hashes."""

    rendered: Rendered
    probes: dict[str, dict[str, Any]]
    probe_files: dict[str, str]
    wheel: str | None = None
    source: Snapshot | None = None
    """Its archive is in the sender's store."""
    source_stages: dict[str, StageRun] = field(default_factory=dict)
    built: Built | None = None

    @property
    def hashes(self) -> set[str]:
        if self.built:
            logs = [done.outcome.log for done in self.built.stages.values()]
            own = [*logs, *self.built.stages["build"].outcome.files.values()]
        else:
            logs = [done.outcome.log for done in self.source_stages.values()]
            own = [*logs, self.wheel, self.source.archive.name if self.source else None]
        return {name for name in (*own, *self.probe_files.values()) if name}
