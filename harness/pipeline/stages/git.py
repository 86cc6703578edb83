"""Fetch one ref of a git repository with the history that `git describe` needs, or list commits."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InfrastructureError, InputError, suggest
from harness.executor.process import run_process
from harness.executor.runner import StageRunner
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.files import digest
from harness.messages import listed, message
from harness.plan.file_lists import submodule_paths, unwanted_submodules
from harness.plan.recipe import SourceLocation
from harness.stops import UnavailableError
from harness.text import printable

# Given a tree, its files and the submodules that are left out, it writes an archive. It returns the
# links that leave the archive.
Pack = Callable[[Path, Sequence[str], Sequence[str], Path], dict[str, str]]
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
        raise InfrastructureError(
            message("stages.no_ref", ref=repr(ref), suggestion=suggest(ref, known))
        )
    ambiguous = message("stages.tag_and_branch", ref=ref)
    return RemoteRef(
        revision=refs[names[0]],
        name=names[0],
        state=digest({name: commit for name, commit in refs.items() if "/tags/" in name}),
        warning=ambiguous if len(names) > 1 else None,
    )


def resolve_ref(runner: StageRunner, url: str, ref: str) -> RemoteRef:
    if not shutil.which("git"):
        raise UnavailableError(message("stages.no_git"))
    if re.fullmatch(_COMMIT, ref):
        return RemoteRef(revision=ref)

    def work(step: StageContext) -> Outcome:
        # A pattern matches the end of any name, so `main` also lists refs/heads/backport/main.
        _git(step, url, "ls-remote", "--", url, ref, "refs/heads/*", "refs/tags/*")
        lines = map(str.split, step.log.matching(rf"^{_COMMIT}\s+\S+$"))
        try:
            chosen = choose_ref(ref, {name: commit for commit, name in lines})
        except InfrastructureError as error:
            raise InfrastructureError(
                message("stages.in_repository", url=url, error=error)
            ) from None
        return Outcome(data=vars(chosen), reusable=False)

    return RemoteRef(**runner.run("git ref", "download", [url, ref], work, lookup=True).data)


def fetch_ref(runner: StageRunner, source: SourceLocation, ref: RemoteRef, pack: Pack) -> Outcome:
    url = source.git

    def work(step: StageContext) -> Outcome:
        tree, archive = step.scratch / "tree", step.scratch / "source.tar"
        _clone(step, url)
        if not _ask(tree, "rev-parse", "--quiet", "--verify", f"{ref.revision}^{{commit}}"):
            _git(step, url, "-C", "tree", "fetch", "origin", ref.name or ref.revision)
        _git(step, url, "-C", "tree", "checkout", "--quiet", "--detach", ref.revision, "--")
        left_out = _fetch_submodules(runner, step, source)
        data = {
            "commit": _ask(tree, "rev-parse", "HEAD"),
            "tags": digest(_ask(tree, "tag", "--merged", "HEAD")),
            "links": pack(tree, list(whole_tree(tree)), left_out, archive),
        }
        return Outcome(files={"source.tar": runner.store.add(archive)}, data=data)

    return runner.run(
        "git source", "download", [url, ref.revision, ref.state, source.submodules], work
    )


def _clone(step: StageContext, url: str) -> None:
    """Into `tree`: every commit and tag, but no file yet."""
    options = ["--no-checkout", "--no-local", "--filter=blob:none", "--origin=origin"]
    _git(step, url, "clone", *options, "--", url, "tree")


def _fetch_submodules(runner: StageRunner, step: StageContext, source: SourceLocation) -> list[str]:
    """Returns those that are left out."""
    try:
        left_out = unwanted_submodules(step.scratch / "tree", source.submodules)
    except ValueError as error:
        raise InfrastructureError(
            message("stages.in_repository", url=source.git, error=error)
        ) from None
    if not (wanted := [p for p in submodule_paths(step.scratch / "tree") if p not in left_out]):
        return left_out
    remedy = message("stages.choose_submodules")
    notice = f"Fetching the submodules of {source.git}: {listed(wanted, 5)}. {remedy}"
    step.log.say(notice)
    runner.executor.once(("said", notice), lambda: runner.executor.listener.say(printable(notice)))
    command = ["--literal-pathspecs", "-C", "tree", "submodule", "update", "--init", "--recursive"]
    # .gitmodules may still list one that the tree has lost, which git would refuse by name.
    paths = ["--", *wanted] if source.submodules else []
    if run_process(step, ["git", *command, *paths], step.scratch, _environment()):
        raise InfrastructureError(
            message("stages.submodule_failed", error=step.error_line(), remedy=remedy)
        )
    return left_out


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    title: str
    """Its date, author and subject."""


def commits_between(runner: StageRunner, url: str, good: str, bad: str) -> list[Commit]:
    """`good`, then each commit that `bad` has and `good` lacks. Parents come before children."""
    if not shutil.which("git"):
        raise InfrastructureError(message("stages.no_git_to_bisect"))

    def work(step: StageContext) -> Outcome:
        tree = step.scratch / "tree"
        _clone(step, url)
        first, last = (_find_commit(step, name) for name in (good, bad))
        for option, name, found in (("--good", good, first), ("--bad", bad, last)):
            if not found:
                known = _ask(tree, "for-each-ref", "--format=%(refname:lstrip=-1)").split()
                mistake = f"{option}: {url} has no commit, branch or tag {name!r}"
                return Outcome(
                    data={"mistake": f"{mistake}; {suggest(name, known)}"}, reusable=False
                )
        if disorder := _order_mistake(tree, first, last):
            return Outcome(data={"mistake": disorder}, reusable=False)
        log = ["log", "-z", "--no-show-signature", "--format=%H %P%n%as, %an: %s"]
        later = _ask(tree, *log, "--topo-order", "--reverse", f"{first}..{last}")
        return Outcome(data={"log": _ask(tree, *log, "-1", first) + later}, reusable=False)

    data = runner.run("git commits", "download", [url, good, bad], work, lookup=True).data
    if "mistake" in data:
        raise InputError(data["mistake"])
    entries = (entry.partition("\n") for entry in data["log"].split("\0") if entry)
    return [Commit(ids.split()[0], tuple(ids.split()[1:]), title) for ids, _, title in entries]


def _find_commit(step: StageContext, name: str) -> str:
    """Empty if there is none. A clone lacks some refs, such as refs/pull/1/head."""

    def parse(revision: str) -> str:
        options = ["--quiet", "--verify", "--end-of-options"]
        return _ask(step.scratch / "tree", "rev-parse", *options, f"{revision}^{{commit}}")

    if found := parse(name) or parse(f"origin/{name}"):
        return found
    command = ["git", "-C", "tree", "fetch", "--", "origin", name]
    return "" if run_process(step, command, step.scratch, _environment()) else parse("FETCH_HEAD")


def _order_mistake(tree: Path, good: str, bad: str) -> str | None:
    base = _ask(tree, "merge-base", good, bad)
    if good == bad:
        return f"--good and --bad are the same commit, {good[:12]}; give an earlier one as --good"
    if base == bad:
        return "--bad is older than --good; give the older commit as --good"
    if base != good:
        remedy = f"try their last common commit, --good {base[:12]}" if base else "give one that is"
        return f"--good is not among the ancestors of --bad; {remedy}"
    return None


def whole_tree(root: Path) -> Iterator[str]:
    """Everything in a checkout. Empty folders count, since git needs .git/refs."""
    for place, folders, names in os.walk(root):
        yield from (os.path.relpath(os.path.join(place, n), root) for n in (*folders, *names))


def _environment() -> dict[str, str]:
    return {**os.environ, "GIT_TERMINAL_PROMPT": "0"}


def _git(step: StageContext, url: str, *arguments: str) -> None:
    if run_process(step, ["git", *arguments], step.scratch, _environment()):
        raise InfrastructureError(message("stages.fetch_failed", url=url, error=step.error_line()))


def _ask(tree: Path, *arguments: str) -> str:
    """What git prints about a local repository; nothing if it fails."""
    env = {**_environment(), "GIT_NO_LAZY_FETCH": "1"}
    done = subprocess.run(["git", *arguments], cwd=tree, env=env, capture_output=True, check=False)
    return "" if done.returncode else os.fsdecode(done.stdout).strip()
