"""Write the workflows for GitHub Actions. They need only the installed package."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

import jinja2

from harness.errors import InputError
from harness.files import DATA, write_text
from harness.messages import listed
from harness.plan.file_lists import repository_of
from harness.plan.plan import Plan, make_plan
from harness.redaction.patterns import hide_secrets

KINDS = ("pull-request", "nightly", "release")
_VARIABLE = "CANN_MATRIX_PACKAGE"


def render_workflow(kind: str, matrix: str, package: str = "", install: str = "") -> str:
    """`install` is a script to run in place of the one that installs `package`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(DATA / "workflows"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        # GitHub's own expressions use the usual braces.
        variable_start_string="<<",
        variable_end_string=">>",
    )
    literal = package.replace("'", "''")
    chosen = f"vars.{_VARIABLE} || '{literal}'" if package else f"vars.{_VARIABLE}"
    return environment.get_template(f"{kind}.yml.j2").render(
        matrix=json.dumps(matrix, ensure_ascii=False),
        package=json.dumps(f"${{{{ {chosen} }}}}", ensure_ascii=False),
        own_install=install,
    )


def write_workflows(
    matrix: Path,
    folder: Path,
    package: str | None,
    say: Callable[[str], None],
    warn: Callable[[str], None],
) -> None:
    """Write them at the top of the git repository that holds `folder`, or else in `folder`."""
    root = (folder.is_dir() and repository_of(folder)) or folder.resolve()
    if not matrix.resolve().is_relative_to(root):
        raise InputError(f"-f {matrix}: a workflow can read only files in {root}; move it there")
    relative = matrix.resolve().relative_to(root).as_posix()
    package = (origin() if package is None else package).strip()
    for option, value in (("-f", relative), ("--package", package)):
        if "${{" in value or "}}" in value or not value.isprintable():
            raise InputError(
                f"{option} {value!r}: a workflow cannot hold this text; "
                "remove its double braces and control characters"
            )
    if hide_secrets(package) != package:
        raise InputError("--package holds a secret, and a workflow is public; give a URL with none")
    plan, kept = make_plan(matrix), []
    for kind in KINDS:
        path = Path(os.path.relpath(root / ".github/workflows" / f"cann-matrix-{kind}.yml"))
        text = render_workflow(kind, relative, package)
        if not os.path.lexists(path):
            write_text(path, text)
            say(f"Wrote {path}")
        elif path.is_file() and path.read_bytes() == text.encode():
            say(f"{path} is up to date")
        else:
            kept.append(str(path))
    if kept:
        raise InputError(
            f"these files differ from what would be written, and were left as they are: "
            f"{', '.join(kept)}; to get a new one, move it away and run this again"
        )
    if package:
        say(f"They install {package}. The repository variable {_VARIABLE} overrides that.")
    say("For the nightly page, choose GitHub Actions as the source in the settings of Pages.")
    for warning in _warnings(plan, package):
        warn(f"warning: {warning}")


def origin() -> str:
    """What pip can install this copy from on another host, if its installer recorded that."""
    with contextlib.suppress(metadata.PackageNotFoundError, ValueError, KeyError):
        found = json.loads(metadata.distribution("cann-matrix").read_text("direct_url.json") or "")
        url: str = found["url"]
        if url.startswith("https://") and hide_secrets(url) == url:
            if vcs := found.get("vcs_info"):
                url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
            return f"{url}#subdirectory={found['subdirectory']}" if "subdirectory" in found else url
    return ""


def _warnings(plan: Plan, package: str) -> Iterator[str]:
    """What would make a workflow fail on its first run."""
    jobs = [job for job in plan.jobs if not job.recipe.unsupported]
    if not package:
        yield (
            "this copy of cann-matrix was not installed from a URL, so the workflows do not know "
            f"where to get it. Set the repository variable {_VARIABLE} to what `pip install` "
            "takes, such as git+https://HOST/OWNER/cann-matrix@COMMIT"
        )
    if not any(job.build.source for job in jobs):
        yield "no cell is built from source, so a release would have no wheel"
    if names := [job.id for job in jobs if job.build.is_on_recording]:
        yield (
            f"pull requests and releases require `built`, which these cells cannot reach with no "
            f"real CANN: {listed(names, 3)}"
        )
    from_installers = (job for job in jobs if job.build.cann and job.build.cann.installers)
    if names := [job.id for job in from_installers if not job.definition.cann.accept_licence]:
        yield (
            f"these cells install CANN, so they run only if you set `cann.accept_licence`: "
            f"{listed(names, 3)}"
        )
    if passed := sorted({str(name) for job in jobs for name in job.build.pass_env}):
        yield f"give the step that runs a shard what `pass_env` names: {listed(passed, 5)}"
