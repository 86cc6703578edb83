"""Read a rendered Dockerfile: its stages, what each uses, and syntax that we cannot build."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\(\(.*?\)\)""")
_FROM = re.compile(r"(FROM\s+(?:--\S+\s+)*)(\S+)(?:\s+AS\s+(\S+))?\s*", re.IGNORECASE)
_COPY_FROM = re.compile(r"(?i)^(COPY\s+(?:--\S+\s+)*?--from=)(\S+)")
# The SDK drives the classic builder, which rejects these or, for a heredoc, writes an empty file.
_NEEDS_BUILDKIT = (
    (r"(?i)^(RUN|COPY|ADD)\s.*(?<!<)<<(?!<)", "a heredoc", "use printf, or a template file"),
    (r"(?i)^RUN\s+--\w", "a RUN flag", "remove it"),
    (r"(?i)^(COPY|ADD)\s+(--\S+\s+)*--(?!from=|chown=)", "this COPY flag", "use a RUN step"),
    (r"\$\{?(TARGET|BUILD)(ARCH|PLATFORM|OS|VARIANT)\b", "a platform argument", "use build.arch"),
)


@dataclass(frozen=True)
class BuildStage:
    """Its instructions, one line each and without comments, starting with FROM."""

    instructions: tuple[str, ...]

    @property
    def inputs(self) -> list[str]:
        """The stages or images that it starts from and copies from."""
        found = [_FROM.fullmatch(self.instructions[0]), *map(_COPY_FROM.match, self.instructions)]
        return [match[2] for match in found if match]

    @property
    def sources(self) -> list[str]:
        """The patterns of the context files that it copies."""
        patterns = []
        for instruction in self.instructions:
            match = re.fullmatch(r"(?i)(?:COPY|ADD)\s+(?:--\S+\s+)*(.*)", instruction)
            if match and not _COPY_FROM.match(instruction):
                try:
                    patterns += list(json.loads(match[1]))[:-1]
                except (ValueError, TypeError):
                    patterns += match[1].split()[:-1]
        return patterns

    def lines(self, images: Mapping[str, str]) -> list[str]:
        """Its instructions, with these inputs replaced by image ids."""

        def replace(match: re.Match[str]) -> str:
            return match[1] + images.get(match[2], match[2]) + match[0][match.end(2) :]

        first, *rest = self.instructions
        return [_FROM.sub(replace, first), *(_COPY_FROM.sub(replace, line) for line in rest)]


@dataclass(frozen=True)
class Part:
    """One stage, with the helper stages that it only copies from and that are not kept."""

    preamble: tuple[str, ...]
    helpers: dict[str, BuildStage]
    stage: BuildStage

    @property
    def inputs(self) -> list[str]:
        every = (name for stage in (self.stage, *self.helpers.values()) for name in stage.inputs)
        return [name for name in dict.fromkeys(every) if name.lower() not in self.helpers]

    @property
    def sources(self) -> list[str]:
        return [form for stage in (self.stage, *self.helpers.values()) for form in stage.sources]

    def text(self, images: Mapping[str, str], label: str) -> str:
        """A Dockerfile of its own, in which the helpers carry `label`."""
        lines = list(self.preamble)
        for helper in self.helpers.values():
            first, *rest = helper.lines(images)
            lines += [first, f"LABEL {label}", *rest]
        return "\n".join([*lines, *self.stage.lines(images), ""])


@dataclass(frozen=True)
class Dockerfile:
    preamble: tuple[str, ...]
    stages: dict[str, BuildStage]

    def precedes(self, reference: str, name: str) -> bool:
        """Whether a reference in stage `name` means another stage, and not an image."""
        names = list(self.stages)
        return reference.lower() in names[: names.index(name)]

    def part(self, name: str) -> Part:
        bases = {stage.inputs[0].lower() for stage in self.stages.values()}
        copied = {reference.lower() for reference in self.stages[name].inputs[1:]}
        helpers = {
            n: s
            for n, s in self.stages.items()
            if n in copied - bases and self.precedes(n, name) and not n.isdecimal()
        }
        return Part(self.preamble, helpers, self.stages[name])

    def image_name(self, reference: str) -> str:
        """What a FROM means, given the defaults of the global arguments."""
        defaults = dict(
            re.findall(r"""(?im)^ARG\s+(\w+)=["']?([^\s"']*)""", "\n".join(self.preamble))
        )
        return re.sub(r"\$\{?(\w+)\}?", lambda match: defaults.get(match[1], ""), reference)


def parse_dockerfile(text: str) -> Dockerfile:
    """Raises ValueError, naming the line, for what the engine's builder would mishandle."""
    preamble: list[str] = []
    stages: dict[str, list[str]] = {}
    current = preamble
    for number, instruction in _instructions(text):
        for form, what, remedy in _NEEDS_BUILDKIT:
            # Quoted text is data, except that double quotes still expand a variable.
            keeps = '"' if "TARGET" in form and instruction[:3].upper() != "ENV" else "\0"
            bare = _QUOTED.sub(lambda m, k=keeps: m[0] if m[0][0] == k else "x", instruction)  # type: ignore[misc]
            if re.search(form, bare):
                raise ValueError(
                    f"line {number} of the result, {instruction[:60]!r}: {what} needs BuildKit, "
                    f"which the Docker SDK does not use; {remedy}"
                )
        if match := _FROM.fullmatch(instruction):
            current = stages[(match[3] or str(len(stages))).lower()] = []
        current.append(instruction)
    return Dockerfile(
        tuple(preamble), {name: BuildStage(tuple(lines)) for name, lines in stages.items()}
    )


def _instructions(text: str) -> Iterator[tuple[int, str]]:
    pending, start = "", 0
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        start = start if pending else number
        if line.rstrip().endswith("\\"):
            pending += line.rstrip()[:-1]
        else:
            yield start, (pending + line).strip()
            pending = ""
    if pending:  # Docker also keeps a last instruction that ends in a backslash.
        yield start, pending.strip()
