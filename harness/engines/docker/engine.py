"""The docker engine. Files go in and out through the API, so the daemon may be remote."""

from __future__ import annotations

import contextlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.ascend.cards import Lease
from harness.engines.archive import extract_files, pack
from harness.engines.docker.daemon import Daemon, RefusedError
from harness.engines.docker.images import Images, no_emulator
from harness.engines.protocol import Abilities, Content, Downloads, Environment
from harness.errors import InfrastructureError
from harness.executor.runner import StageRunner
from harness.executor.step import StageContext
from harness.plan.plan import Job
from harness.plan.render import Rendered
from harness.stops import UnavailableError

_OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")
_ROOT = "/cann-matrix"


class DockerEngine:
    name = "docker"
    abilities = Abilities(images=True, isolation=True)

    def __init__(self, images: Images, emulate: bool) -> None:
        self.machine = images.daemon.machine
        self._daemon = images.daemon
        self._images = images
        self._emulate = emulate

    def admit(self, job: Job) -> None:
        if job.build.arch != self.machine.arch and not self._emulate:
            raise UnavailableError(
                f"this host is {self.machine.arch}; use an {job.build.arch} host, "
                "or pass --emulate",
            )

    def require_space(self, size: int) -> None:
        self._images.require_space(size)

    def sweep(self) -> int:
        return self._daemon.sweep()

    def build_tools(self) -> tuple[str, ...]:
        return ()

    def environment(
        self, runner: StageRunner, job: Job, rendered: Rendered, role: str, downloads: Downloads
    ) -> Environment:
        cann = job.build.cann
        room = job.definition.cann.min_free if cann and cann.version and not cann.installers else 0
        image = self._images.stage(runner, rendered, role, job.build.arch, downloads, room)
        if role != "runtime":
            return image
        tag = f"cann-matrix/runtime:{job.build_name}"
        runner.executor.once(("tag", tag, image.id), lambda: self._daemon.tag(image.id, tag))
        return replace(image, evidence={"id": image.id, "tag": tag, **image.evidence})

    @contextlib.contextmanager
    def sandbox(
        self,
        step: StageContext,
        environment: Environment,
        *,
        online: bool,
        lease: Lease | None = None,
    ) -> Iterator[Container]:
        network = self._images.network_mode if online else "none"
        arch = environment.arch
        with self._daemon.container(
            step, environment.id, arch, network=network, workdir=_ROOT, lease=lease
        ) as name:
            if arch != self.machine.arch:
                try:
                    runs = self._daemon.execute(step, name, ["true"], {}, step.log.write) == 0
                except RefusedError:
                    runs = False
                if not runs:
                    raise no_emulator(arch)
            yield Container(self._daemon, step, name)


@dataclass
class Container:
    daemon: Daemon
    step: StageContext
    name: str
    root: str = _ROOT
    _unsent: dict[str, Content] = field(default_factory=dict)

    def put(self, files: Mapping[str, Content]) -> None:
        """Each copy starts a process in the daemon, so they go together, before the next command."""
        self._unsent |= files

    def _send(self) -> None:
        if self._unsent:
            self.unpack(pack(self._unsent, self.step.scratch / "in.tar"))
            self._unsent = {}

    def unpack(self, archive: Path) -> None:
        self.daemon.put(self.name, self.root, archive)

    def run(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> int:
        self._send()
        code = self.daemon.execute(self.step, self.name, command, env or {}, self.step.log.write)
        if code:
            self.check_memory()
        return code

    def check_memory(self) -> None:
        # While a container lives, older engines tell of a kill only through its cgroup.
        counters = bytearray()
        with contextlib.suppress(RefusedError):
            self.daemon.execute(self.step, self.name, ["cat", *_OOM_COUNTERS], {}, counters.extend)
        state = self.daemon.state(self.name)
        if state["OOMKilled"] or re.search(rb"(?m)^oom_kill [1-9]", counters):
            raise self.step.out_of_memory()
        if not state["Running"] or not counters:
            raise InfrastructureError(
                f"the container of the {self.step.name} stage was stopped from outside"
            )

    def fetch(self, folder: str) -> list[Path]:
        archive = self.step.scratch / "out.tar"
        if not self.daemon.get(self.step, self.name, f"{self.root}/{folder}", archive):
            return []
        return extract_files(archive, Path(tempfile.mkdtemp(dir=self.step.scratch)))

    def interact(self, command: Sequence[str], env: Mapping[str, str]) -> int:
        self._send()
        client = shutil.which("docker")
        if not client:
            raise InfrastructureError("a shell needs the `docker` command; install it")
        variables = [f"--env={name}={value}" for name, value in env.items()]
        mode = "-it" if sys.stdin.isatty() and sys.stdout.isatty() else "-i"
        return subprocess.run(
            [client, "exec", mode, *variables, self.name, *command], check=False
        ).returncode
