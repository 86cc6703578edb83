"""Keep a history folder on a git branch of its own, for CI runners that keep no files.

The branch has one commit. A push replaces only the commit that was fetched, so a history that could
not be fetched, or that has moved since, is never overwritten.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import files
from harness.errors import InfrastructureError, InputError

BRANCH = "cann-matrix-history"
_REF = f"refs/heads/{BRANCH}"
_AUTHOR = ("-c", "user.name=cann-matrix", "-c", "user.email=cann-matrix@localhost")


def fetch_history(folder: Path, remote: str) -> bool:
    """Fill an empty folder. Returns whether the remote has a history yet."""
    note = _note()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, and was left as it is; name a new one")
    note.unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    commit = ""
    if _git("ls-remote", "--", remote, _REF):
        _git("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", remote, _REF)
        commit = _git("rev-parse", "FETCH_HEAD")
        _in_folder(folder, ("read-tree", commit), ("checkout-index", "--all"))
    files.write_text(note, json.dumps({str(folder.resolve()): commit}))
    return bool(commit)


def push_history(folder: Path, remote: str) -> None:
    note, key = _note(), str(folder.resolve())
    fetched = json.loads(note.read_bytes()) if note.exists() else {}
    if key not in fetched:
        raise InputError(
            f"{folder} was not fetched, so the branch {BRANCH} is left as it is; "
            "run `cann-matrix history fetch` before the run that you want to record"
        )
    if not (folder / "results.json").is_file():
        raise InputError(f"{folder} holds no history, so the branch {BRANCH} is left as it is")
    tree = _in_folder(folder, ("add", "--all", "--force"), ("write-tree",))
    commit = _git("commit-tree", "-m", "Record a run", tree, options=_AUTHOR)
    lease = f"--force-with-lease={_REF}:{fetched[key]}"
    _git("push", "--quiet", lease, "--", remote, f"{commit}:{_REF}")
    files.write_text(note, json.dumps({key: commit}))


def _note() -> Path:
    """The file that says which commit was fetched into which folder."""
    if not shutil.which("git"):
        raise InfrastructureError("the history branch needs git; install it")
    try:
        return Path(_git("rev-parse", "--absolute-git-dir"), f"{BRANCH}.json")
    except InfrastructureError as error:
        raise InputError(f"{error}\nRun this command in a clone of your repository.") from None


def _in_folder(folder: Path, *commands: tuple[str, ...]) -> str:
    """Run commands with an index of their own, and return what the last one printed."""
    options = (f"--work-tree={folder.resolve()}",)
    with tempfile.TemporaryDirectory() as place:
        printed = [_git(*c, options=options, GIT_INDEX_FILE=f"{place}/index") for c in commands]
    return printed[-1]


def _git(*arguments: str, options: tuple[str, ...] = (), **variables: str) -> str:
    command = ["git", *options, *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise InfrastructureError(f"git {arguments[0]} failed: {said}")
    return os.fsdecode(done.stdout).strip()
