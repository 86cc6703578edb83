"""Python packages: ask the index whether they exist, then resolve and download them as wheels."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NoReturn

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.network.download import download as download_file
from harness.network.index import IndexFile, Listing, find_releases, list_project
from harness.redaction import hide_userinfo
from harness.results.status import Status, Stop
from harness.run.context import CellRun

NETWORK_TROUBLE = (
    r"Could not resolve host|Temporary failure (in name resolution|resolving)|Name or service not known"
    r"|Connection (refused|reset|timed out|broken)|Network is unreachable|Failed to connect to"
    r"|Couldn't (resolve host|connect to server)|Could not (connect to server|resolve hostname)"
    r"|(Read|Connect)Timeout|ProxyError|SSLError|certificate verify failed|SSL certificate problem"
    r"|too many 5\d\d error|HTTP error (5\d\d|40[137]|429)|returned error: (5\d\d|429)|IncompleteRead"
)


def versions(files: Mapping[str, str]) -> dict[str, str]:
    return {str(parts[0]): str(parts[1]) for parts in map(parse_wheel_filename, sorted(files))}


def releases(cell: CellRun, requirement: Requirement, python: str) -> list[IndexFile]:
    network, shared, build = cell.run.network, cell.run.shared, cell.job.build

    def ask(index: str, project: str) -> Listing:
        return shared.once(
            ("listing", index, project), lambda: list_project(network, index, project)
        )

    return find_releases(requirement, build.arch, python, network, build.indexes, ask)


def _origins(cell: CellRun) -> list[object]:
    """Where packages come from, for a key: without credentials, which change and must not be kept."""
    network = cell.run.network
    urls = (*network.indexes, *cell.job.build.indexes, *network.links)
    local = [
        (path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in network.local_packages
    ]
    return [*map(hide_userinfo, urls), *local]


def check_index(cell: CellRun, texts: Sequence[str], name: str = "index") -> None:
    """Settle `unsupported` before anything large is fetched, on a host of any architecture."""
    build = cell.job.build

    def work(step: StageContext) -> Outcome:
        for requirement in map(Requirement, texts):
            step.check()
            if not requirement.url and not requirement.marker:
                found = releases(cell, requirement, build.python)
                step.log.say(f"{requirement}: {len(found)} files for {build.arch}")
        return Outcome()

    inputs = [texts, build.arch, build.python, _origins(cell)]
    cell.stages.run(name, "download", inputs, work, slot=False)


def fetch_published(cell: CellRun, text: str) -> dict[str, str] | None:
    """A wheel straight from the index, on any host. None where only pip can choose it."""
    requirement, build = Requirement(text), cell.job.build
    if requirement.url or not build.python:
        return None

    def choose(step: StageContext) -> Outcome:
        pinned = any(clause.operator == "==" for clause in requirement.specifier)
        found = [
            r
            for r in releases(cell, requirement, build.python)
            if r.tags and (pinned or not r.yanked)
        ]
        best = max(
            found, key=lambda r: (not r.version.is_prerelease, r.version, r.filename), default=None
        )
        step.log.say(f"{requirement}: {best.filename if best else 'left to pip'}")
        url = best and re.sub(r"(?<=://)[^/]*@", "", best.url)
        return Outcome(
            data={"name": best.filename, "url": url, "sha256": best.sha256} if best else {}
        )

    inputs = [text, build.arch, build.python, _origins(cell)]
    chosen = cell.stages.run("wheel index", "download", inputs, choose, slot=False).data
    if not chosen:
        return None

    def work(step: StageContext) -> Outcome:
        stored = download_file(
            step, cell.run.network, cell.stages.store, chosen["url"], chosen["sha256"]
        )
        return Outcome(files={chosen["name"]: stored})

    return cell.stages.run("wheel", "download", chosen, work).files


def download(
    cell: CellRun,
    name: str,
    requirements: Sequence[str],
    *,
    installed: Mapping[str, str],
    dependencies: bool = True,
) -> dict[str, str]:
    """Wheels for the requirements, by file name and hash, leaving out those `installed`.

    They are resolved by pip in the cell's own Python, and keep their versions until --fresh.
    """
    if not requirements:
        return {}
    system = cell.environment("system")
    store = cell.stages.store

    def work(step: StageContext) -> Outcome:
        with cell.run.engine.sandbox(step, system, online=True) as sandbox:
            env = cell.go_online(sandbox)
            pins = "".join(
                f"{project}=={version}\n" for project, version in versions(installed).items()
            )
            sandbox.put({"pins.txt": pins.encode()})
            sandbox.run(["python", "-V"])
            options = [
                "--prefer-binary",
                "--constraint=pins.txt",
                *([] if dependencies else ["--no-deps"]),
            ]
            if sandbox.run(
                ["python", "-m", "pip", "wheel", "-w", "out", *options, *requirements], env
            ):
                _explain(cell, step)
            found = [path for path in sandbox.fetch("out") if path.suffix == ".whl"]
            return Outcome(files={path.name: store.add(path) for path in found})

    inputs = [system.id, requirements, installed, dependencies, _origins(cell)]
    files = cell.stages.run(name, "download", inputs, work).files
    have = versions(installed)
    return {file: sha for file, sha in files.items() if parse_wheel_filename(file)[0] not in have}


def _explain(cell: CellRun, step: StageContext) -> NoReturn:
    """pip says "No matching distribution" for a broken network too, so ask the index ourselves."""
    if line := step.log.search(NETWORK_TROUBLE):
        cause = re.sub(r".*?\bbroken by '|<[^>]*>[:,] ", "", line)
        raise InfrastructureError(
            f"packages could not be downloaded ({cause}); check the proxy, "
            "pip's index-url and `settings.network`"
        )
    if line := step.log.search("No matching distribution found for "):
        python = re.search(r"\d+\.\d+", step.log.search(r"^Python \d") or "")
        releases(cell, Requirement(line.rpartition(" found for ")[2]), python[0] if python else "")
        raise InfrastructureError(
            f"pip could not use what the index lists ({line}); the image's glibc, "
            "pip or Python may be too old"
        )
    if step.log.search("ResolutionImpossible"):
        raise Stop(Status.FAILED, f"the requirements conflict: {step.error_line()}")
    raise InfrastructureError(f"packages could not be downloaded: {step.error_line()}")


def unmet(requires: Sequence[str], installed: Mapping[str, str]) -> list[str]:
    """The requirements of a wheel that the installed wheels may not satisfy."""
    have = versions(installed)
    missing = []
    for text in requires:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            raise Stop(
                Status.FAILED, f"the wheel requires {text!r}, which is not a requirement"
            ) from None
        version = have.get(canonicalize_name(requirement.name))
        met = (
            version
            and not requirement.extras
            and requirement.specifier.contains(version, prereleases=True)
        )
        if not met and not re.search(r"\bextra\b", str(requirement.marker)):
            missing.append(text)
    return missing
