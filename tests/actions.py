"""Run the steps of a GitHub workflow on this host, each job in a fresh clone of a repository.

`run` steps are run by bash as they are written. The actions that our workflows use are imitated, and
any other is an error. Artifacts, releases and the page are folders. Nothing reaches GitHub.

    python tests/actions.py REPOSITORY WORKFLOW FOLDER [--ref TAG] [--var NAME=VALUE]... [--lose SHARD]...

WORKFLOW is a path in REPOSITORY, and must be committed. FOLDER gets a copy of the repository, and all
that the jobs leave. With no `--var CANN_MATRIX_PACKAGE=WHEEL`, the cann-matrix on the path is used.
"""

import argparse
import glob
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

INSTALL = "Install cann-matrix"
_TOKEN = re.compile(r"'(?:[^']|'')*'|[A-Za-z_][\w.-]*\(?|&&|\|\||[=!]=|!")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "==": "==", "!=": "!="}
_GH = """#!/bin/bash
set -eu
test "$1" = release -a -n "$GH_TOKEN" -a -n "$GH_REPO"
action=$2 release=$RELEASES/$3
shift 3
case $action in
view) exec test -d "$release" ;;
create) mkdir "$release" ;;
upload) test -d "$release" ;;
*) exit 2 ;;
esac
for file; do
    [[ $file == --* ]] && continue
    test ! -e "$release/${file##*/}"
    cp "$file" "$release"
done
"""


def evaluate(expression, context, is_sound=True):
    """`is_sound` is what success() gives."""

    def python(match):
        word = match[0]
        if word.startswith("'"):
            return repr(word[1:-1].replace("''", "'"))
        if word in _OPERATORS or word.endswith("("):
            return _OPERATORS.get(word, word)
        value = context[word.partition(".")[0]]
        for key in word.split(".")[1:]:
            value = value.get(key, "") if value else ""
        return repr(value)

    functions = {
        "always": lambda: True,
        "cancelled": lambda: False,
        "success": lambda: is_sound,
        "contains": lambda text, part: part in text,
        "fromJSON": json.loads,
    }
    return eval(_TOKEN.sub(python, expression).strip(), {"__builtins__": {}}, functions)


def expand(value, context):
    if isinstance(value, dict):
        return {key: expand(inner, context) for key, inner in value.items()}
    if whole := re.fullmatch(r"\$\{\{([^}]*)\}\}", value):
        return evaluate(whole[1], context)
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: str(evaluate(match[1], context)), value)


def is_due(part, context, is_sound):
    condition = part.get("if", "success()").removeprefix("${{").removesuffix("}}")
    names_a_status = re.search(r"(always|cancelled|success)\(", condition)
    return (is_sound or names_a_status) and evaluate(condition, context, is_sound)


@dataclass
class Run:
    """One run of a workflow, with all its attempts."""

    workflow: dict
    ref: str
    artifacts: Path
    attempt: int = 1
    jobs: dict = field(default_factory=dict)
    logs: dict = field(default_factory=dict)
    runners: list = field(default_factory=list)

    @property
    def results(self):
        return {name: job["result"] for name, job in self.jobs.items()}


class GitHub:
    def __init__(self, repository, folder, variables=(), env=(), say=lambda text: None):
        self.repository, self.folder = Path(repository).resolve(), Path(folder).resolve()
        self.variables, self.say = dict(variables), say
        self.remote, self.releases, self.page, tools = (
            self.folder / name for name in ("remote.git", "releases", "page", "bin")
        )
        for made in (self.releases, tools):
            made.mkdir(parents=True, exist_ok=True)
        # A step that frees a hosted runner's disk must never run here.
        for name, text in {"gh": _GH, "sudo": "#!/bin/sh\nexit 1\n"}.items():
            (tools / name).write_text(text)
            (tools / name).chmod(0o755)
        self.env = {**os.environ, **dict(env), "RELEASES": str(self.releases)}
        self.env["PATH"] = f"{tools}{os.pathsep}{self.env['PATH']}"
        _git("init", "-q", "--bare", self.remote)

    def run(self, workflow, ref="main", lose=()):
        """Push the repository, and run a workflow. The shards in `lose` never report back."""
        _git(
            "-C", self.repository, "push", "-q", "--tags", self.remote, "+refs/heads/*:refs/heads/*"
        )
        text = _git("-C", self.remote, "show", f"{ref}:{workflow}")
        run = Run(yaml.load(text, yaml.BaseLoader), ref, self._new("artifacts"))
        self._jobs(run, run.workflow["jobs"], lose)
        return run

    def rerun(self, run, *names):
        run.attempt += 1
        self._jobs(run, names, ())

    def _new(self, name):
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))

    def _jobs(self, run, names, lose):
        for name in names:
            job, run.logs[name] = run.workflow["jobs"][name], ""
            needs = job.get("needs", [])
            needs = {n: run.jobs[n] for n in ([needs] if isinstance(needs, str) else needs)}
            github = {"run_attempt": run.attempt, "ref_name": run.ref}
            github |= {"token": "none", "repository": "someone/project"}
            context = {"needs": needs, "github": github, "vars": self.variables}
            run.jobs[name] = {"result": "skipped", "outputs": {}}
            if not is_due(job, context, all(n["result"] == "success" for n in needs.values())):
                continue
            matrix = expand(job["strategy"]["matrix"], context) if "strategy" in job else None
            passed = [
                entry.get("shard") not in lose and self._job(run, name, context | {"matrix": entry})
                for entry in (matrix["include"] if matrix else [{}])
            ]
            run.jobs[name]["result"] = "success" if all(passed) else "failure"

    def _job(self, run, name, context):
        job, place, is_sound = run.workflow["jobs"][name], self._new(name), True
        workspace, temp = place / "workspace", place / "temp"
        workspace.mkdir(), temp.mkdir()
        context |= {"steps": {}, "runner": {"temp": str(temp), "environment": "self-hosted"}}
        run.runners.append(expand(job["runs-on"], context))
        env = self.env | expand(run.workflow.get("env", {}), context) | {"RUNNER_TEMP": str(temp)}
        env |= {f"GITHUB_{n}": str(place / n) for n in ("OUTPUT", "PATH", "STEP_SUMMARY")}
        for step in job["steps"]:
            skips_install = step.get("name") == INSTALL and not env.get("CANN_MATRIX_PACKAGE")
            if skips_install or not is_due(step, context, is_sound):
                continue
            for file in ("OUTPUT", "PATH"):
                (place / file).write_text("")
            if "uses" in step:
                action = getattr(
                    self, re.match(r"actions/([\w-]+)@", step["uses"])[1].replace("-", "_")
                )
                said = action(run, workspace, expand(step.get("with", {}), context)) or ""
                passed = not said
            else:
                done = subprocess.run(
                    ["bash", "-e", "-c", expand(step["run"], context)],
                    cwd=workspace / step.get("working-directory", ""),
                    env=env | expand(step.get("env", {}), context),
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                )
                said, passed = done.stdout, not done.returncode
            outcome = "success" if passed else "failure"
            title = step.get("name") or step.get("uses") or step["run"]
            text = f"== {context['matrix'].get('shard', name)}: {title}: {outcome}\n{said}"
            run.logs[name] += text
            self.say(text)
            outputs = dict(
                line.split("=", 1) for line in (place / "OUTPUT").read_text().splitlines()
            )
            context["steps"][step.get("id")] = {"outcome": outcome, "outputs": outputs}
            env["PATH"] = os.pathsep.join([*(place / "PATH").read_text().splitlines(), env["PATH"]])
            is_sound &= passed or step.get("continue-on-error") == "true"
        run.jobs[name]["outputs"] = expand(job.get("outputs", {}), context)
        return is_sound

    # The actions. Each returns why it failed, or nothing.

    def checkout(self, run, workspace, inputs):
        depth = [] if inputs.get("fetch-depth") == "0" else ["--depth=1", "--no-tags"]
        _git("clone", "-q", *depth, "--branch", run.ref, self.remote.as_uri(), workspace)

    def upload_artifact(self, run, workspace, inputs):
        """Paths are kept from their common folder on, and hidden files are left out."""
        found, roots, target = set(), [], run.artifacts / inputs["name"]
        for line in inputs["path"].splitlines():
            pattern = str(workspace / line.removeprefix("!"))
            paths = {*glob.glob(pattern), *glob.glob(f"{pattern}/**", recursive=True)}
            found = found - paths if line.startswith("!") else found | paths
            roots += [] if line.startswith("!") else [pattern.partition("/*")[0]]
        if not (found := list(filter(os.path.isfile, found))):
            return "no files" if inputs.get("if-no-files-found") == "error" else None
        if target.exists() and inputs.get("overwrite") != "true":
            return f"the artifact {target.name} exists"
        shutil.rmtree(target, ignore_errors=True)
        for path in found:
            copy = target / os.path.relpath(path, os.path.commonpath(roots))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        return None

    def download_artifact(self, run, workspace, inputs):
        """A lone artifact gets no folder of its own."""
        found = list(run.artifacts.glob(inputs.get("name") or inputs["pattern"]))
        for artifact in found:
            target = workspace / inputs["path"] / (artifact.name if found[1:] else "")
            shutil.copytree(artifact, target, dirs_exist_ok=True)
        return "no such artifact" if "name" in inputs and not found else None

    def upload_pages_artifact(self, run, workspace, inputs):
        return self.upload_artifact(run, workspace, inputs | {"if-no-files-found": "error"})

    def deploy_pages(self, run, workspace, inputs):
        shutil.rmtree(self.page, ignore_errors=True)
        inputs = {"name": inputs["artifact_name"], "path": self.page}
        return self.download_artifact(run, workspace, inputs)


def _git(*arguments):
    command = ["git", "-c", "advice.detachedHead=false", *map(str, arguments)]
    return subprocess.check_output(command, text=True)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    for name in ("repository", "workflow", "folder"):
        parser.add_argument(name)
    parser.add_argument("--ref", default="main")
    for name in ("--var", "--lose"):
        parser.add_argument(name, action="append", default=[])
    given = parser.parse_args()
    variables = (text.split("=", 1) for text in given.var)
    github = GitHub(given.repository, given.folder, variables, say=lambda t: print(t, flush=True))
    results = github.run(given.workflow, given.ref, given.lose).results
    print(results)
    return "failure" in results.values()


if __name__ == "__main__":
    sys.exit(main())
