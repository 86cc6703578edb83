"""Make a plain Dockerfile stage in one container, with one commit.

Docker's classic builder commits after every instruction, which takes seconds on some storage drivers
and keeps copied wheels in a layer for good. Whatever is not plainly understood here is left to it.
"""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.engines.archive import pack
from harness.engines.docker.daemon import LABEL, Daemon, RefusedError
from harness.engines.protocol import Content
from harness.executor.step import StageContext

_VARIABLE = re.compile(r"\$(\w+)")
_PLAIN = re.compile(
    r"ARG \w+|USER root|LABEL [\w.-]+=[\w.-]+|ENV \w+=([\w./:-]|\$[A-Za-z_])+"
    r"|COPY (\w[\w.\[\]-]* )+/[\w./-]+/|RUN [^\[\s].*"
)


@dataclass(frozen=True)
class Assembly:
    parent: str
    config: dict[str, Any]
    """The parent image's."""
    instructions: Sequence[str]

    @property
    def is_plain(self) -> bool:
        first = next((i for i in self.instructions if i.startswith(("USER", "RUN"))), "")
        user = "root" if first == "USER root" else self.config.get("User")
        return (
            all(map(_PLAIN.fullmatch, self.instructions))
            and user in (None, "", "root")
            and not (self.config.get("OnBuild") or self.config.get("Volumes"))
        )

    def make(
        self,
        daemon: Daemon,
        step: StageContext,
        files: Mapping[str, Content],
        tag: str,
        arch: str,
        *,
        network: str,
        arguments: Mapping[str, str],
    ) -> str:
        """As `Daemon.build`."""
        env = dict(item.partition("=")[::2] for item in self.config.get("Env") or ())
        labels = {**(self.config.get("Labels") or {}), LABEL: "image"}
        given = {name: v for name, v in arguments.items() if name.lower().endswith("_proxy")}
        shell = self.config.get("Shell") or ["/bin/sh", "-c"]
        with daemon.container(step, self.parent, arch, network=network, workdir=None) as name:
            for instruction in self.instructions:
                step.log.say(instruction)
                word, _, rest = instruction.partition(" ")
                key, _, value = rest.partition("=")
                if word == "ARG" and rest in arguments:
                    given[rest] = arguments[rest]
                elif word == "LABEL":
                    labels[key] = value
                elif word == "ENV":
                    env[key] = _VARIABLE.sub(lambda found: (given | env).get(found[1], ""), value)
                elif word == "COPY":
                    daemon.put(name, "/", pack(_copies(rest, files), step.scratch / "in.tar"))
                elif word == "RUN" and (
                    code := daemon.execute(step, name, [*shell, rest], given | env, step.log.write)
                ):
                    raise RefusedError(f"{rest} returned a non-zero code: {code}")
            settings = {"Env": [f"{key}={value}" for key, value in env.items()], "Labels": labels}
            comment = "\n".join(self.instructions)
            return daemon.commit(step, name, tag, self.config | settings, comment)


def _copies(text: str, files: Mapping[str, Content]) -> dict[str, Content]:
    """As COPY does it: a file goes into the folder, and so does a folder's content."""
    *patterns, folder = text.split()
    copies: dict[str, Content] = {}
    for pattern in patterns:
        found = {
            f"{folder[1:]}{inside or top}": content
            for name, content in files.items()
            for top, _, inside in [name.partition("/")]
            if fnmatch.fnmatchcase(top, pattern)
        }
        if not found and "[" not in pattern:
            raise RefusedError(
                f"COPY {pattern}: there is no such file; add a template {pattern}.j2"
            )
        copies |= found
    return copies
