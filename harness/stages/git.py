"""Fetch exactly one ref of a git repository, with the history that `git describe` needs."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InfrastructureError, suggest
from harness.executor.process import run_process
from harness.executor.runner import StageRunner
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.files import digest
from harness.stops import UnavailableError

_COMMIT = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
# A short commit id, or an expression such as v1.0~2. Only a clone can resolve these.
_REVISION = re.compile(r"[0-9a-fA-F]{4,64}|origin/.+|.+[~^].*")


@dataclass(frozen=True, kw_only=True)
class RemoteRef:
    revision: str
    """What to check out: the ref's object id, if the remote lists it."""
    name: str | None = None
    """Its full name."""
    state: str = ""
    """Changes when any other ref changes that the checkout depends on."""
    warning: str | None = None


def choose_ref(ref: str, refs: Mapping[str, str]) -> RemoteRef:
    """Pick among a remote's refs as git does. Raises InfrastructureError if there is no such ref."""
    forms = (ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}")
    names = [name for name in forms if name in refs]
    if not names and _REVISION.fullmatch(ref):
        return RemoteRef(revision=ref, state=digest(refs))
    if not names:
        known = [name.split("/", 2)[-1] for name in refs if not name.endswith("^{}")]
        raise InfrastructureError(f"there is no branch or tag {ref!r}; {suggest(ref, known)}")
    ambiguous = (
        f"{ref} is both a tag and a branch; the tag was built, and refs/heads/{ref} is the branch"
    )
    return RemoteRef(
        revision=refs[names[0]],
        name=names[0],
        state=digest({name: commit for name, commit in refs.items() if "/tags/" in name}),
        warning=ambiguous if len(names) > 1 else None,
    )


def resolve_ref(runner: StageRunner, url: str, ref: str) -> RemoteRef:
    if not shutil.which("git"):
        raise UnavailableError("a git source needs git on this host; install it")
    if re.fullmatch(_COMMIT, ref):
        return RemoteRef(revision=ref)

    def work(step: StageContext) -> Outcome:
        # A pattern matches the end of any name, so `main` also lists refs/heads/backport/main.
        _git(step, url, "ls-remote", "--", url, ref, "refs/heads/*", "refs/tags/*")
        lines = map(str.split, step.log.matching(rf"^{_COMMIT}\s+\S+$"))
        try:
            chosen = choose_ref(ref, {name: commit for commit, name in lines})
        except InfrastructureError as error:
            raise InfrastructureError(f"in {url}, {error}") from None
        return Outcome(data=vars(chosen), reusable=False)

    return RemoteRef(**runner.run("git ref", "download", [url, ref], work, lookup=True).data)


def fetch_ref(
    runner: StageRunner, url: str, ref: RemoteRef, pack: Callable[[Path, Path], dict[str, str]]
) -> Outcome:
    """`pack(tree, archive)` writes the archive, and returns the links that leave the tree."""

    def work(step: StageContext) -> Outcome:
        tree, archive = step.scratch / "tree", step.scratch / "source.tar"
        # Every commit and tag, but the files of one commit only.
        options = ["--no-checkout", "--no-local", "--filter=blob:none", "--origin=origin"]
        _git(step, url, "clone", *options, "--", url, "tree")
        if not _ask(tree, "rev-parse", "--quiet", "--verify", f"{ref.revision}^{{commit}}"):
            _git(step, url, "-C", "tree", "fetch", "origin", ref.name or ref.revision)
        _git(step, url, "-C", "tree", "checkout", "--quiet", "--detach", ref.revision, "--")
        _git(step, url, "-C", "tree", "submodule", "update", "--init", "--recursive")
        data = {
            "commit": _ask(tree, "rev-parse", "HEAD"),
            "tags": digest(_ask(tree, "tag", "--merged", "HEAD")),
            "links": pack(tree, archive),
        }
        return Outcome(files={"source.tar": runner.store.add(archive)}, data=data)

    return runner.run("git source", "download", [url, ref.revision, ref.state], work)


def whole_tree(root: Path) -> Iterator[str]:
    """Everything in a checkout. Empty folders count, since git needs .git/refs."""
    for place, folders, names in os.walk(root):
        yield from (os.path.relpath(os.path.join(place, n), root) for n in (*folders, *names))


def _environment() -> dict[str, str]:
    return {**os.environ, "GIT_TERMINAL_PROMPT": "0"}


def _git(step: StageContext, url: str, *arguments: str) -> None:
    if run_process(step, ["git", *arguments], step.scratch, _environment()):
        raise InfrastructureError(f"git could not fetch from {url}: {step.error_line()}")


def _ask(tree: Path, *arguments: str) -> str:
    """What git prints about a local repository; nothing if it fails."""
    env = {**_environment(), "GIT_NO_LAZY_FETCH": "1"}
    done = subprocess.run(["git", *arguments], cwd=tree, env=env, capture_output=True, check=False)
    return "" if done.returncode else os.fsdecode(done.stdout).strip()
