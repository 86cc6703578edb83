"""A new git repository for the copy of a checkout, so that its build can ask for its version.

It has the commits, their tags and the files of the last commit. Nothing else of the user's .git is
copied, since its configuration may hold a token.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InfrastructureError
from harness.files import digest
from harness.messages import message

_BUILD_FILE = re.compile(
    r"(?:[^.][^/]*/)*(?:[^/]*\.(?:toml|cfg|py|cmake|sh|mk)|CMakeLists\.txt|Makefile|meson\.build)"
)
_ASKS_GIT = re.compile(
    rb"setuptools[-_]scm|use_scm_version|hatch[-_]vcs|version(?:eer|ingit)|dunamai|vcs_tag"
    rb"|(?:git|dynamic|vcs)[-_]versioning|source *= *.scm\b|git_describe"
    rb"|\b(?:git|Git|GIT)(?![A-Za-z])(?s:.{0,80}?)\b(?:describe|rev-parse|rev-list)\b"
    rb"|\bgit\W{1,6}(?:log|tag|show)\b"
)
_SUBMODULE = "160000"


@dataclass(frozen=True)
class History:
    state: str
    """Changes with the commit, its branch and its tags, and with what is edited."""
    lacks_tags: bool
    """The clone is shallow, and no tag is within its reach."""


def asks_git(root: Path, names: Iterable[str], scripts: Iterable[str]) -> bool:
    """Whether a build's scripts or files name a way to get a version from git."""
    paths = (root / name for name in names if _BUILD_FILE.fullmatch(name))
    texts = (path.read_bytes() for path in paths if path.is_file())
    return any(map(_ASKS_GIT.search, map(str.encode, scripts))) or any(map(_ASKS_GIT.search, texts))


def copy_history(top: Path, copied: Collection[str], place: Path) -> History:
    """Make `place`/.git for the checkout `top`, of whose files the build gets those in `copied`."""

    def old(*arguments: str, given: str = "") -> str:
        return _git(top, {**os.environ, "GIT_NO_LAZY_FETCH": "1"}, arguments, given)

    def new(*arguments: str, given: str = "") -> str:
        """Run git as the sandbox will, with none of the user's settings."""
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(folder)}
        return _git(top, {**env, "GIT_WORK_TREE": str(top)}, arguments, given)

    def path_of(name: str) -> Path:
        return top / old("rev-parse", "--git-path", name).removesuffix("\n")

    folder = place / ".git"
    head, branch = old("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
    tags = old("for-each-ref", "--merged=HEAD", "--format=%(objectname) %(refname)", "refs/tags")
    boundary = path_of("shallow")
    texts = {
        "HEAD": f"{head}\n" if branch == "HEAD" else f"ref: {branch}\n",
        "packed-refs": tags if branch == "HEAD" else f"{head} {branch}\n{tags}",
        "config": "[core]\nrepositoryformatversion = 0\n"
        if len(head) == 40
        else "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        **({"shallow": boundary.read_text()} if boundary.exists() else {}),
    }
    for name in ("refs", "objects/pack", "objects/info"):
        (folder / name).mkdir(parents=True)
    for name, text in texts.items():
        (folder / name).write_bytes(os.fsencode(text))

    # A partial clone lacks some objects, and so may the copy.
    listing = ["rev-list", "--objects", "--missing=allow-any"]
    starts = "".join(f"{line.split()[0]}\n" for line in (head, *tags.splitlines()))
    objects = old(*listing, "--filter=blob:none", "--stdin", given=starts)
    objects += old(*listing, "--no-walk", head)
    index = old("ls-files", "-z", "--stage")
    entries = {e.partition("\t")[2]: e.split()[:2] for e in index.split("\0") if e}
    staged = _names(old("diff-index", "-z", "--cached", "--name-only", "--diff-filter=AMT", head))
    objects += "".join(f"{entries[n][1]}\n" for n in staged if entries[n][0] != _SUBMODULE)
    # The new repository borrows the objects while it packs them, so nothing is written to the user's.
    borrowed = folder / "objects/info/alternates"
    borrowed.write_bytes(os.fsencode(path_of("objects")))
    new("pack-objects", "--quiet", "--window=0", str(folder / "objects/pack/pack"), given=objects)
    borrowed.unlink()
    new("update-index", "-z", "--index-info", given=index)

    inner = {}
    for name in (name for name, (mode, _) in entries.items() if mode == _SUBMODULE):
        files = {n.removeprefix(f"{name}/") for n in copied if n.startswith(f"{name}/")}
        if files and (top / name / ".git").exists():
            inner[name] = copy_history(top / name, files, place / name).state
    # An unchanged file must not look edited because it was left out, or because a filter converts it.
    edited = _names(old("ls-files", "-z", "--modified"))
    differing = _names(new("ls-files", "-z", "--modified")) | (entries.keys() - {*copied, *inner})
    new("update-index", "-z", "--skip-worktree", "--stdin", given="\0".join(differing - edited))
    state = digest([texts, index, sorted(edited), inner])
    return History(state, lacks_tags=boundary.exists() and not tags)


def _names(listing: str) -> set[str]:
    return set(filter(None, listing.split("\0")))


def _git(top: Path, env: dict[str, str], arguments: Iterable[str], given: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(
        command, cwd=top, env=env, input=os.fsencode(given), capture_output=True, check=False
    )
    if done.returncode:
        error = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InfrastructureError(message("build.history_not_read", path=top, error=error))
    return os.fsdecode(done.stdout)
